#pragma once

#include <list>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "state/attempt.h"

namespace orrery::server {

// Remembers the outcomes of recent writes by their request ids, so that a repeat is answered and
// not applied. It is not thread-safe.
class RequestWindow {
 public:
  static constexpr std::size_t kMaxIdBytes = 128;

  struct Request {
    std::string id;
    std::uint64_t fingerprint = 0;
    Clock::time_point time = {};
    OutcomePtr outcome = std::make_shared<const Outcome>();
  };
  using RequestPtr = std::shared_ptr<const Request>;

  explicit RequestWindow(std::size_t max_bytes = WindowBytes()) : max_bytes_(max_bytes) {}

  // Returns a repeat's original outcome, or null if the write should be applied. Fails if neither
  // is possible.
  OutcomePtr Recall(const Attempt& attempt);
  // Call it in time order. If memory runs out, it advances the horizon instead.
  void Remember(Request request) noexcept;

  // OK unless it remembers that the request failed.
  absl::Status FailureOf(const std::string& request_id) const;

  std::vector<RequestPtr> Requests() const;  // Oldest first.
  Horizon& horizon() { return horizon_; }
  const Horizon& horizon() const { return horizon_; }

 private:
  struct Entry {
    RequestPtr request;
    std::size_t bytes = 0;
  };

  void Forget(std::list<Entry>::iterator entry);
  void Trim(Clock::time_point now);

  std::size_t max_bytes_;
  std::list<Entry> entries_;  // Oldest first.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_id_;
  std::size_t bytes_ = 0;
  Horizon horizon_;
};

}  // namespace orrery::server

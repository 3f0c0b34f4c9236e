#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

#include "orrery/batch.h"
#include "orrery/limits.h"

namespace orrery::server {

// One sending of a write.
struct Attempt {
  std::string request_id;  // If empty, nothing is remembered.
  // For a repeat: a time at or before which the first attempt was sent.
  std::optional<std::chrono::steady_clock::time_point> first_sent = {};
  std::uint64_t fingerprint = 0;  // Of what it asks for.
};

// What came of a write.
struct Outcome {
  BatchResult result;
  std::uint64_t epoch = 0;
  absl::Status error = {};  // A tick's SELECT failed, or the rows were not kept.
};

// For an error that came before the window was asked. A repeat then can't say that nothing was
// done.
absl::Status Unanswered(const Attempt& attempt, const absl::Status& error);

// Remembers the outcomes of recent writes, so that a repeat is answered and not applied. Its caller
// lets one thread in at a time.
class RequestWindow {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::size_t kMaxIdBytes = 128;

  static constexpr auto kKeepFor = std::chrono::minutes(5);

  struct Request {
    std::string id;
    std::uint64_t fingerprint = 0;
    Clock::time_point time = {};
    Outcome outcome = {};
    absl::Status failure = {};  // If it left no trace.
  };

  struct Contents {
    Clock::time_point horizon;
    std::vector<std::shared_ptr<const Request>> requests;  // Oldest first.
  };

  // Whether an error says something about the write, so that a repeat should get it too.
  static bool IsVerdict(const absl::Status& error);

  explicit RequestWindow(Clock::duration keep_for = kKeepFor,
                         std::size_t max_bytes = std::min<std::size_t>(64 << 20,
                                                                       MemoryLimit() / 16))
      : keep_for_(keep_for), max_bytes_(max_bytes) {}

  // Calls `write`, which fails by throwing, unless the request has been here before.
  std::shared_ptr<const Outcome> Once(const Attempt& attempt, absl::FunctionRef<Outcome()> write);

  // The error that it remembers for a request, or OK.
  absl::Status ErrorOf(const std::string& request_id) const;

  Contents contents() const;

  // These two bring a window back, oldest first.
  void set_horizon(Clock::time_point horizon) { horizon_ = horizon; }
  void Remember(Request request);

 private:
  struct Entry {
    std::shared_ptr<Request> request;
    std::size_t bytes = 0;
  };

  void Forget(std::list<Entry>::iterator entry);
  void Trim(Clock::time_point now);

  Clock::duration keep_for_;
  std::size_t max_bytes_;
  std::list<Entry> entries_;  // Oldest first.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_id_;
  std::size_t bytes_ = 0;
  // Whatever came after this is still here.
  Clock::time_point horizon_ = Clock::now();
};

// Fingerprints. The first leaves out what two clients might encode differently.
std::uint64_t Fingerprint(const internal::Program& program);
std::uint64_t Fingerprint(std::string_view text, const Parameters& parameters = {});

}  // namespace orrery::server

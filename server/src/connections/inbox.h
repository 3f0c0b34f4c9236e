#pragma once

#include <list>

#include "calls/request.h"

namespace orrery::server {

// The requests of one lane that have not begun. It joins those that come in parts. It is not
// thread-safe.
class Inbox {
 public:
  // What is known of a part besides its message.
  struct Arrival {
    const Caller& caller;
    const std::shared_ptr<internal::MemoryAccount>& account;
    std::size_t bytes;
    absl::Status refusal = {};
  };

  void Add(v1::Call& part, const Arrival& arrival);
  // Null unless a complete request is waiting.
  std::unique_ptr<Request> Take();
  const Request* next() const { return whole_.empty() ? nullptr : whole_.front().first.get(); }
  void PutBack(std::unique_ptr<Request> request) { whole_.emplace_front(std::move(request), 0); }
  // For when the remaining parts will never come. Returns whether any were expected.
  bool DropPartial() { return std::exchange(partial_, nullptr) != nullptr; }

  bool expects_part() const { return partial_ != nullptr; }
  bool empty() const { return whole_.empty() && partial_ == nullptr; }
  // The size of the complete requests.
  std::size_t bytes() const { return bytes_; }

 private:
  void Keep(v1::Call& part, const Arrival& arrival);

  std::unique_ptr<Request> partial_;
  std::size_t partial_bytes_ = 0;
  std::list<std::pair<std::unique_ptr<Request>, std::size_t>> whole_;
  std::size_t bytes_ = 0;
};

}  // namespace orrery::server

#pragma once

#include <algorithm>
#include <cstddef>

namespace orrery::server {

// Estimates how many callers keep a log busy. Making a group durable costs as much CPU as several
// calls, so a group waits for most of those callers, while the rest keep the server busy. A lone
// caller never waits, and each wait that times out halves the estimate. It is not thread-safe.
class GroupSizer {
 public:
  bool is_gathered(std::size_t waiters) const { return waiters >= size_ * 3 / 4; }
  void NoteGroup(std::size_t waiters) { size_ = std::max(waiters, size_ - (size_ + 31) / 32); }
  void NoteWaitInVain() { size_ /= 2; }

 private:
  std::size_t size_ = 0;  // The most waiters that a recent group had.
};

}  // namespace orrery::server

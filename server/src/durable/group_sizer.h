#pragma once

#include <algorithm>
#include <cstddef>

namespace orrery::server {

// About how many callers keep a log busy. Making a group durable takes as much of a core as several
// calls do, so a group waits for most of them, while the rest keep the server busy. A lone caller
// never waits, and each wait in vain halves the next. Its user lets one thread in at a time.
class GroupSizer {
 public:
  bool is_gathered(std::size_t waiters) const { return waiters >= size_ * 3 / 4; }
  void NoteGroup(std::size_t waiters) { size_ = std::max(waiters, size_ - (size_ + 31) / 32); }
  void NoteWaitInVain() { size_ /= 2; }

 private:
  std::size_t size_ = 0;  // The most waiters that a recent group had.
};

}  // namespace orrery::server

#pragma once

#include <chrono>
#include <cstddef>

namespace orrery::daemon {

// Hands freed memory back to the system. The allocator keeps it in per-thread arenas, so the
// process would otherwise grow to several times its limit.
class HeapTrimmer {
 public:
  // Make it before any thread starts.
  HeapTrimmer();

  // Call it several times a second.
  void Maintain();

 private:
  std::size_t kept_ = 0;  // The lowest resident but unused memory since the last trim.
  std::chrono::steady_clock::time_point trimmed_;
};

}  // namespace orrery::daemon

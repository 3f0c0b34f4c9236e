#include "eval/call_clock.h"

#include <algorithm>
#include <atomic>
#include <chrono>

namespace orrery::internal {
namespace {

// Never goes backwards within a process. A read-only call doesn't record its time in the world, so
// a later call could otherwise see an earlier time.
std::int64_t MillisecondsSince1970() {
  static std::atomic<std::int64_t> latest = 0;
  const std::int64_t now = std::chrono::duration_cast<std::chrono::milliseconds>(
                               std::chrono::system_clock::now().time_since_epoch())
                               .count();
  std::int64_t seen = latest;
  while (seen < now && !latest.compare_exchange_weak(seen, now)) continue;
  return std::max(seen, now);
}

}  // namespace

std::int64_t CallClock::Read(const Progress& progress) {
  was_read_ = true;
  now_ = std::max(now_.has_value() ? *now_ : MillisecondsSince1970(), progress.latest_now);
  return *now_;
}

}  // namespace orrery::internal

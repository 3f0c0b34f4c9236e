#include "scheduling/fair_mutex.h"

#include <algorithm>

#include "orrery/internal/failure.h"

namespace orrery::server {

void FairMutex::Acquire(const Stop& stop) {
  constexpr auto kBetweenChecks = std::chrono::milliseconds(20);
  std::unique_lock lock(mutex_);
  if (!std::exchange(held_, true)) return;
  Waiter waiter;
  const auto place = waiters_.insert(waiters_.end(), &waiter);
  const auto deadline = stop.deadline.value_or(Stop::Clock::time_point::max());
  while (!waiter.woken.wait_until(lock, std::min(deadline, Stop::Clock::now() + kBetweenChecks),
                                  [&] { return waiter.granted; })) {
    const bool late = Stop::Clock::now() >= deadline;
    if (!late && !(stop.cancelled && stop.cancelled())) continue;
    waiters_.erase(place);
    internal::Fail(late ? Reason::kDeadlineExceeded : Reason::kCancelled,
                   late ? "the deadline passed" : "the call was cancelled",
                   " while the world was busy, so this attempt changed nothing");
  }
}

void FairMutex::Release() {
  const std::scoped_lock lock(mutex_);
  held_ = !waiters_.empty();
  if (!held_) return;
  waiters_.front()->granted = true;
  waiters_.front()->woken.notify_one();
  waiters_.pop_front();
}

}  // namespace orrery::server

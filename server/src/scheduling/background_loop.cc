#include "scheduling/background_loop.h"

#include "orrery/internal/failure.h"

namespace orrery::server {

void BackgroundLoop::Wake() {
  const MutexLock lock(mutex_);
  is_woken_ = true;
  woken_.NotifyOne();
}

void BackgroundLoop::End() {
  ended_ = true;
  Wake();
  if (thread_.joinable()) thread_.join();
}

void BackgroundLoop::Run() {
  const Stop stop{.cancelled = [this] { return ended_.load(); }};
  while (!ended_) {
    internal::CatchAnything([&] { work_(stop); }).IgnoreError();
    const Clock::time_point until = Clock::now() + pause_;
    const MutexLock lock(mutex_);
    while (!is_woken_ && woken_.Wait(mutex_, until)) continue;
    is_woken_ = false;
  }
}

}  // namespace orrery::server

#pragma once

#include "orrery/stop.h"
#include "scheduling/pool.h"

namespace orrery::server {

// Calls a function on a thread of its own: when it is woken, and otherwise after each pause. It is
// for work that must not wait for the pool. The function may wait; if it throws, the next call
// tries again. It is safe to use from many threads.
class BackgroundLoop {
 public:
  // The Stop is cancelled by End.
  BackgroundLoop(Clock::duration pause, std::function<void(const Stop&)> work)
      : pause_(pause), work_(std::move(work)) {}
  BackgroundLoop(const BackgroundLoop&) = delete;
  BackgroundLoop& operator=(const BackgroundLoop&) = delete;
  ~BackgroundLoop() { End(); }

  void Start() {
    thread_ = std::thread([this] { Run(); });
  }
  void Wake();
  // Stops the loop, and waits for a running call of the function.
  void End();

 private:
  void Run();

  const Clock::duration pause_;
  const std::function<void(const Stop&)> work_;
  std::atomic<bool> ended_ = false;
  Mutex mutex_;
  Condition woken_;
  bool is_woken_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace orrery::server

#pragma once

#include <atomic>
#include <mutex>

#include "orrery/stop.h"

namespace orrery::internal {

// Watches a Stop for the threads that work on one call.
class Interrupt {
 public:
  explicit Interrupt(const Stop& stop) : stop_(stop) {}

  // Fails with kDeadlineExceeded or kCancelled if it is time. It costs a reading of the clock.
  void Check() {
    if (stop_.deadline.has_value() || stop_.cancelled) CheckClock();
  }

 private:
  void CheckClock();

  const Stop& stop_;
  std::atomic<bool> cancelled_ = false;
  std::mutex mutex_;  // Guards next_question_, and calls of stop_.cancelled.
  Stop::Clock::time_point next_question_;
};

}  // namespace orrery::internal

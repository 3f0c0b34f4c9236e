#pragma once

#include <atomic>
#include <chrono>

#include "absl/status/status.h"

#include "orrery/stop.h"

namespace orrery::server {

// The server's own limit on the time of some statements, counted from when they began.
class TimeLimit {
 public:
  enum class Pausing { kNever, kAllowed };

  // A `limit` of zero means no limit. `outer` must outlive this. With Pausing::kNever, the limit
  // also sets the stop's deadline, so that work which can't be interrupted knows it in advance.
  TimeLimit(const Stop& outer, std::chrono::milliseconds limit, Pausing pausing = Pausing::kNever,
            Stop::Clock::time_point began = Stop::Clock::now(),
            const char* flag = "--statement-timeout");
  TimeLimit(const TimeLimit&) = delete;
  TimeLimit& operator=(const TimeLimit&) = delete;

  // Triggers whenever `outer` does. Once the time is up, checking it throws kLimitExceeded, so give
  // it only to a world, which undoes its work on any error.
  const Stop& stop() const { return stop_; }

  static bool IsItsError(const absl::Status& error);

  // The time between Pause and Resume doesn't count, whichever thread checks the stop.
  void Pause() { paused_ = true; }
  void Resume(Stop::Clock::duration after) {
    began_ = began_.load() + after;
    paused_ = false;
  }

 private:
  const Stop& outer_;
  const std::chrono::milliseconds limit_;
  const char* const flag_;  // The flag that set the limit, for the error message.
  std::atomic<Stop::Clock::time_point> began_;
  std::atomic<bool> paused_ = false;
  Stop stop_;
};

}  // namespace orrery::server

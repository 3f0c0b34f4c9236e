#pragma once

#include <chrono>
#include <functional>
#include <optional>

namespace orrery {

// When a long call should give up. A write that is stopped leaves no trace.
struct Stop {
  using Clock = std::chrono::steady_clock;

  static Stop After(Clock::duration timeout) { return {.deadline = Clock::now() + timeout}; }

  // Past this, the call fails with kDeadlineExceeded.
  std::optional<Clock::time_point> deadline = {};

  // Once this returns true, the call fails with kCancelled. It is polled periodically, from any
  // thread but never concurrently, and must not use the world.
  std::function<bool()> cancelled = {};
};

}  // namespace orrery

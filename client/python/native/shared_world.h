#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "call.h"
#include "orrery/world.h"

namespace orrery::python {

// A World that Python's threads use one at a time, in order of arrival.
class SharedWorld {
 public:
  explicit SharedWorld(World world) : world_(std::move(world)) {}

  // Call this without the GIL. The call's stop also ends the wait for the turn.
  template <class F>
  auto Use(Call& call, F fn) {
    const Turn turn(*this, call);
    return fn(world_);
  }

  // Runs a Python system. `code` may use the world, although its thread already holds the turn.
  absl::Status CallBack(absl::FunctionRef<void()> code);

 private:
  class Turn {
   public:
    Turn(SharedWorld& world, Call& call);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    SharedWorld& world_;
    std::unique_lock<std::timed_mutex> lock_;  // Empty for a turn inside a system.
  };

  // How many forks have led to this process. This is cheaper to check than the process id.
  static int Forks();

  std::unique_lock<std::timed_mutex> Await(std::timed_mutex& mutex, Call& call) const;

  // Held while waiting for `turn_`, so that a run of ticks can't starve other threads.
  std::timed_mutex next_;
  std::timed_mutex turn_;  // Guards in_system_ and world_.
  std::atomic<std::thread::id> owner_;
  std::atomic<int> forks_ = Forks();  // Forks() when the turn was last taken.
  bool in_system_ = false;
  World world_;
};

}  // namespace orrery::python

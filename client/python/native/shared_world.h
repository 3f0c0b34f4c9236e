#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "call.h"
#include "orrery/world.h"

namespace orrery::python {

// A World that Python's threads take turns at, in the order in which they came.
class SharedWorld {
 public:
  explicit SharedWorld(World world) : world_(std::move(world)) {}

  // Without the GIL. The call's stop also ends the wait.
  template <class F>
  auto Use(Call& call, F fn) {
    const Turn turn(*this, call);
    return fn(world_);
  }

  // For a system: while `code` runs, it may use the world, though its thread has the turn already.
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

  // How many forks have led to this process. It is cheaper to ask than its id.
  static int Forks();

  std::unique_lock<std::timed_mutex> Await(std::timed_mutex& mutex, Call& call) const;

  std::timed_mutex next_;  // Held while waiting for `turn_`, so that a run of ticks lets others in.
  std::timed_mutex turn_;  // Guards the last two.
  std::atomic<std::thread::id> owner_;
  std::atomic<int> forks_ = Forks();  // As its last owner counted them.
  bool in_system_ = false;
  World world_;
};

}  // namespace orrery::python

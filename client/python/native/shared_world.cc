#include "shared_world.h"

#include <pthread.h>

namespace orrery::python {

int SharedWorld::Forks() {
  static int forks = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

SharedWorld::Turn::Turn(SharedWorld& world, Call& call) : world_(world) {
  if (world.owner_ == std::this_thread::get_id()) {
    if (std::exchange(world.in_system_, false)) return;
    internal::Fail(Reason::kLocked,
                   "a signal handler can't use a world that is in the middle of a call");
  }
  const auto next = world.Await(world.next_, call);
  lock_ = world.Await(world.turn_, call);
  world.owner_ = std::this_thread::get_id();
  world.forks_.store(Forks(), std::memory_order_relaxed);
}

SharedWorld::Turn::~Turn() {
  if (lock_.owns_lock()) {
    world_.owner_ = std::thread::id();
  } else {
    world_.in_system_ = true;
  }
}

std::unique_lock<std::timed_mutex> SharedWorld::Await(std::timed_mutex& mutex, Call& call) const {
  std::unique_lock lock(mutex, std::try_to_lock);
  while (!lock.owns_lock() && !lock.try_lock_for(std::chrono::milliseconds(20))) {
    if (forks_ != Forks()) {
      internal::Fail(Reason::kLocked,
                     "another thread was using this world when the process was forked, so the copy "
                     "can't be used");
    }
    call.Check();
  }
  return lock;
}

absl::Status SharedWorld::CallBack(absl::FunctionRef<void()> code) {
  in_system_ = true;
  const std::optional<std::string> failure = Call::Current().WithGil(code);
  in_system_ = false;
  return failure.has_value() ? internal::MakeError(Reason::kInvalidRequest, *failure)
                             : absl::OkStatus();
}

}  // namespace orrery::python

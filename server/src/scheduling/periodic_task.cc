#include "scheduling/periodic_task.h"

#include <atomic>

namespace orrery::server {

struct PeriodicTask::State {
  Pool& pool;
  const Clock::duration pause;
  const std::function<void(const Stop&)> work;
  std::atomic<bool> ended = false;
  Mutex working = {};
};

PeriodicTask::PeriodicTask(Pool& pool, Clock::duration pause, std::function<void(const Stop&)> work)
    : state_(new State{pool, pause, std::move(work)}) {
  Schedule(state_);
}

PeriodicTask::~PeriodicTask() {
  state_->ended = true;
  const MutexLock lock(state_->working);
}

void PeriodicTask::Schedule(std::shared_ptr<State> state) {
  Pool& pool = state->pool;
  const Clock::time_point next = Clock::now() + state->pause;
  pool.At(next, Pool::Kind::kDisk, [state = std::move(state)] {
    const MutexLock lock(state->working);
    if (state->ended) return;
    state->work({.cancelled = [&] { return state->ended.load(); }});
    Schedule(state);
  });
}

}  // namespace orrery::server

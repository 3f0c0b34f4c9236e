#pragma once

#include <functional>
#include <memory>

#include "orrery/stop.h"
#include "scheduling/pool.h"

namespace orrery::server {

// Calls a function on a pool's threads, again and again with a pause between, for as long as this
// lives. The function may take long, or wait. It must not throw.
class PeriodicTask {
 public:
  // The Stop is cancelled when this is being destroyed.
  PeriodicTask(Pool& pool, Clock::duration pause, std::function<void(const Stop&)> work);
  PeriodicTask(const PeriodicTask&) = delete;
  PeriodicTask& operator=(const PeriodicTask&) = delete;
  // Waits for a running call of the function.
  ~PeriodicTask();

 private:
  struct State;

  static void Schedule(std::shared_ptr<State> state);

  const std::shared_ptr<State> state_;
};

}  // namespace orrery::server

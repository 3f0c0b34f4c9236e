#pragma once

#include <chrono>
#include <condition_variable>
#include <list>

#include "orrery/stop.h"

namespace orrery::server {

// Leave to work out a watch's step, for as long as this lives. All but one of the cores do that at
// a time, so that hundreds of watches can't crowd out the writers. A step that takes long stops
// counting, so that it holds up no other. Slots are given in order of arrival.
class StepSlot {
 public:
  // Waits for one. If `stop` says so, it goes on without.
  explicit StepSlot(const Stop& stop);
  StepSlot(const StepSlot&) = delete;
  StepSlot& operator=(const StepSlot&) = delete;
  ~StepSlot();

 private:
  struct Queue;
  static Queue& queue();

  std::condition_variable turn_;
  std::list<StepSlot*>::iterator place_;
  Stop::Clock::time_point began_;
};

}  // namespace orrery::server

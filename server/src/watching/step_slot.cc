#include "watching/step_slot.h"

#include <algorithm>
#include <mutex>
#include <thread>

namespace orrery::server {

using Clock = Stop::Clock;

struct StepSlot::Queue {
  void WakeFirst() {
    if (!waiting.empty()) waiting.front()->turn_.notify_one();
  }

  const std::size_t slots = std::max(2U, std::thread::hardware_concurrency()) - 1;
  std::mutex mutex;  // Guards the rest.
  std::list<StepSlot*> waiting;
  std::list<StepSlot*> working;  // Oldest first.
};

StepSlot::Queue& StepSlot::queue() {
  static auto* const queue = new Queue();  // Never destroyed, since a server may be a static.
  return *queue;
}

StepSlot::StepSlot(const Stop& stop) {
  constexpr auto kCountsFor = std::chrono::milliseconds(10);
  constexpr auto kBetweenChecks = std::chrono::milliseconds(250);
  Queue& all = queue();
  std::unique_lock lock(all.mutex);
  place_ = all.waiting.insert(all.waiting.end(), this);
  while (true) {
    Clock::time_point until = Clock::now() + kBetweenChecks;
    if (all.waiting.front() == this) {
      if (all.working.size() < all.slots) break;
      until = (*std::prev(all.working.end(), static_cast<int>(all.slots)))->began_ + kCountsFor;
      if (Clock::now() >= until) break;
    }
    if (turn_.wait_until(lock, until) == std::cv_status::timeout && stop.cancelled &&
        stop.cancelled())
      break;
  }
  began_ = Clock::now();
  all.working.splice(all.working.end(), all.waiting, place_);
  all.WakeFirst();
}

StepSlot::~StepSlot() {
  Queue& all = queue();
  const std::scoped_lock lock(all.mutex);
  all.working.erase(place_);
  all.WakeFirst();
}

}  // namespace orrery::server

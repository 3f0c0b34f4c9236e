#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "orrery/event.h"
#include "storage/write/store.h"

namespace orrery::internal {

// Has a store record the events that someone listens for, and delivers them after each commit.
class Listeners {
 public:
  explicit Listeners(Store& store) : store_(store) {}

  ListenerId Add(Interest interest, ValueListener listener);
  bool Remove(ListenerId id);

  // From inside a listener this does nothing: the outer call delivers the new events.
  void Deliver();

 private:
  Store& store_;
  std::map<ListenerId, std::shared_ptr<const ValueListener>> listeners_;
  std::uint64_t last_id_ = 0;
  bool delivering_ = false;
};

}  // namespace orrery::internal

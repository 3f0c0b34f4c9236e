#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <vector>

#include "orrery/event.h"
#include "storage/store.h"

namespace orrery::internal {

// Has a store record events while anyone listens, and passes them on after each commit.
class Listeners {
 public:
  explicit Listeners(Store& store) : store_(store) {}

  ListenerId Add(Listener listener);
  bool Remove(ListenerId id);

  // From inside a listener this does nothing: the outer call goes on to the new events.
  void Deliver() {
    if (!events_.empty() && !delivering_) DeliverAll();
  }

 private:
  void DeliverAll();

  Store& store_;
  std::map<ListenerId, std::shared_ptr<Listener>> listeners_;
  std::uint64_t last_id_ = 0;
  std::vector<Event> events_;
  bool delivering_ = false;
};

}  // namespace orrery::internal

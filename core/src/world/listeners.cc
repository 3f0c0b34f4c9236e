#include "world/listeners.h"

#include "absl/cleanup/cleanup.h"

namespace orrery::internal {

ListenerId Listeners::Add(Listener listener) {
  const ListenerId id{++last_id_};
  listeners_.emplace(id, std::make_shared<Listener>(std::move(listener)));
  store_.set_events(&events_);
  return id;
}

bool Listeners::Remove(ListenerId id) {
  const bool removed = listeners_.erase(id) > 0;
  if (listeners_.empty()) store_.set_events(nullptr);
  return removed;
}

void Listeners::DeliverAll() {
  delivering_ = true;
  std::ptrdiff_t taken = 0;
  // If a listener throws, the later events wait for the next commit.
  const absl::Cleanup done = [&] {
    events_.erase(events_.begin(), events_.begin() + taken);
    delivering_ = false;
  };
  while (taken < std::ssize(events_)) {
    const Event event = std::move(*(events_.begin() + taken++));
    // A listener may add and remove listeners, itself too.
    const ListenerId newest{last_id_};
    for (auto next = listeners_.begin(); next != listeners_.end() && next->first <= newest;) {
      const auto [id, listener] = *next;
      (*listener)(event);
      next = listeners_.upper_bound(id);
    }
  }
}

}  // namespace orrery::internal

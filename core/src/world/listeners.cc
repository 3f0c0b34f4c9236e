#include "world/listeners.h"

#include "absl/cleanup/cleanup.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"

namespace orrery {
namespace internal {

ListenerId Listeners::Add(Interest interest, ValueListener listener) {
  const ListenerId id{++last_id_};
  listeners_.emplace(id, std::make_shared<const ValueListener>(std::move(listener)));
  absl::Cleanup undo = [&] { listeners_.erase(id); };
  store_.events.Subscribe(id, std::move(interest));
  std::move(undo).Cancel();
  store_.ForgetRoutes();
  return id;
}

bool Listeners::Remove(ListenerId id) {
  store_.events.Unsubscribe(id);
  store_.ForgetRoutes();
  return listeners_.erase(id) > 0;
}

void Listeners::Deliver() {
  if (std::exchange(delivering_, true)) return;
  // If a listener throws, the later events wait for the next commit.
  const absl::Cleanup done = [&] { delivering_ = false; };
  while (const std::optional<RecordedEvent> recorded = store_.events.Take()) {
    // A listener may add and remove listeners, including itself.
    const ListenerId newest{last_id_};
    for (auto next = listeners_.begin(); next != listeners_.end() && next->first <= newest;) {
      const auto [id, listener] = *next;
      const Interest& interest = store_.events.InterestOf(id);
      if (interest.Matches(*store_.state.catalog, recorded->event)) {
        // The event holds the values that any listener wants, so pick out this listener's.
        RecordedEvent own;
        for (const RecordedEvent::Value& value : recorded->removed) {
          if (interest.wants_values && interest.Names(*store_.state.catalog, value.type->id))
            own.removed.push_back(value);
        }
        (*listener)(recorded->event, RemovedValues(own));
      }
      next = listeners_.upper_bound(id);
    }
  }
}

}  // namespace internal

ListenerFilter ListenTo(const std::vector<ComponentId>& ids,
                        std::initializer_list<Event::Kind> kinds) {
  return ListenerFilter({internal::KeysOf(ids), kinds});
}

absl::Status RemovedValues::Visit(const internal::ComponentKey& key,
                                  absl::FunctionRef<void(const void*)> visit) const {
  const internal::Layout& cpp = *key.type;
  const std::string name = key.Spelling();
  for (const auto& [type, value] : event_.removed) {
    if (type->name() != name) continue;
    if (type->BoundTo(cpp)) {
      visit(value.data());
      return absl::OkStatus();
    }
    // The world's type was not yet bound to this struct, so convert the value to the struct's
    // layout.
    const absl::StatusOr<internal::Page> converted =
        internal::Catch([&, &type = type, &value = value] {
          const internal::ComponentType bound = internal::MakeBinding(*type, cpp);
          internal::Page page = bound.prototype.Clone(bound.layout, 1, 1);
          internal::CopyAllFields(*type->layout, value.data(), *bound.layout, page.data(), 1);
          return page;
        });
    if (converted.ok()) visit(converted->data());
    return converted.status();
  }
  return internal::MakeError(Reason::kComponentNotFound,
                             "this event removed no " + name + " that its listener asked for");
}

absl::StatusOr<Record> RemovedValues::Get(ComponentId id) const {
  for (const auto& [type, value] : event_.removed) {
    if (type->id == id) return internal::LoadRecord(id, *type->layout, value.data());
  }
  return internal::MakeError(
      Reason::kComponentNotFound,
      internal::Cat("this event removed no component with the id ", static_cast<std::uint32_t>(id),
                    " that its listener asked for"));
}

}  // namespace orrery

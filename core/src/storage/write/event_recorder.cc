#include "storage/write/event_recorder.h"

#include <algorithm>

namespace orrery::internal {

bool Interest::Names(const Catalog& catalog, ComponentId id) const {
  const ComponentId family = catalog[id].family;
  const ComponentType& declared = catalog[family == ComponentId::kNone ? id : family];
  const auto names = [&](const ComponentKey& key) {
    if (key.type == nullptr) return key.id == id || key.id == declared.id;
    return declared.bound != nullptr ? declared.BoundTo(*key.type)
                                     : declared.name() == key.type->schema.name;
  };
  return selection.types.empty() ||
         std::any_of(selection.types.begin(), selection.types.end(), names);
}

bool Interest::Matches(const Catalog& catalog, const Event& event) const {
  using enum Event::Kind;
  const auto any_named = [&](const std::vector<ComponentId>& ids) {
    Spend(16 * ids.size() * selection.types.size());
    return selection.types.empty() ||
           std::any_of(ids.begin(), ids.end(), [&](ComponentId id) { return Names(catalog, id); });
  };
  if (event.kind == kSet) return selection.Has(kSet) && Names(catalog, event.set);
  const bool exchange = event.kind == kExchange;
  return ((selection.Has(event.kind) || (exchange && selection.Has(kAdd))) &&
          any_named(event.added)) ||
         ((selection.Has(event.kind) || (exchange && selection.Has(kRemove))) &&
          any_named(event.removed));
}

void EventRecorder::Subscribe(ListenerId id, Interest interest) {
  interests_.emplace(id, std::move(interest));
  state_.epoch.End();  // An inline Set makes no event.
}

void EventRecorder::Unsubscribe(ListenerId id) noexcept { interests_.erase(id); }

bool EventRecorder::Wants(const Event& event) const {
  return std::any_of(interests_.begin(), interests_.end(), [&](const auto& entry) {
    return entry.second.Matches(*state_.catalog, event);
  });
}

bool EventRecorder::AskAboutSet(ComponentId component) {
  const auto at = static_cast<std::size_t>(component);
  if (at >= sets_.size()) sets_.resize(at + 1);
  std::optional<bool>& answer = sets_[at];
  if (!answer.has_value())
    answer = Wants({.kind = Event::Kind::kSet, .entity = {}, .set = component});
  return *answer;
}

bool EventRecorder::AskAboutDestroy(ArchetypeId archetype) {
  if (archetype >= destroys_.size()) destroys_.resize(archetype + 1);
  const ArchetypeGraph::Set set = state_.graph.Components(archetype);
  return destroys_[archetype].emplace(
      Wants({.kind = Event::Kind::kDestroy, .entity = {}, .removed = {set.begin(), set.end()}}));
}

void EventRecorder::Forget() noexcept {
  sets_.clear();
  destroys_.clear();
}

void EventRecorder::Record(Event event, Entity entity) {
  const Catalog& catalog = *state_.catalog;
  event.entity = entity;
  RecordedEvent recorded{std::move(event)};
  for (const ComponentId id : recorded.event.removed) {
    const auto wants = [&](const auto& entry) {
      const Interest& interest = entry.second;
      return interest.wants_values && interest.Names(catalog, id) &&
             interest.Matches(catalog, recorded.event);
    };
    if (std::none_of(interests_.begin(), interests_.end(), wants)) continue;
    const LayoutPtr& layout = catalog[id].layout;
    Page copy = Page::ForRows(layout, 1);
    copy.CopyIn(*layout, 0, state_.ValueAt(state_.Locate(entity), id), 1);
    recorded.removed.push_back({catalog.Share(id), std::move(copy)});
  }
  events_.push_back(std::move(recorded));
}

void EventRecorder::RecordDestroy(Entity entity) {
  if (!any()) return;
  Event event{.kind = Event::Kind::kDestroy,
              .entity = entity,
              .removed = state_.ComponentsAt(state_.Locate(entity))};
  std::sort(event.removed.begin(), event.removed.end());
  if (Wants(event)) Record(std::move(event), entity);
}

void EventRecorder::RollbackTo(std::size_t recorded) noexcept {
  events_.erase(events_.begin() + static_cast<std::ptrdiff_t>(recorded), events_.end());
}

std::optional<RecordedEvent> EventRecorder::Take() noexcept {
  if (committed_ == 0) return std::nullopt;
  RecordedEvent event = std::move(events_[taken_++]);
  if (taken_ == committed_) {
    events_.clear();
    taken_ = committed_ = 0;
  }
  return event;
}

}  // namespace orrery::internal

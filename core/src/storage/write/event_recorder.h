#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "orrery/event.h"
#include "storage/state.h"

namespace orrery::internal {

// Which events a listener receives.
struct Interest {
  bool Matches(const Catalog& catalog, const Event& event) const;
  bool Names(const Catalog& catalog, ComponentId id) const;

  EventSelection selection;
  bool wants_values = false;
};

struct RecordedEvent {
  struct Value {
    std::shared_ptr<const ComponentType> type;  // As it was when the event was recorded.
    Page value;
  };

  Event event;
  std::vector<Value> removed = {};  // Only the values that some listener wants.
};

// Keeps the events that some listener wants, until they are delivered.
class EventRecorder {
 public:
  explicit EventRecorder(const State& state) : state_(state) {}

  // The routes must be cleared after Subscribe or Unsubscribe.
  void Subscribe(ListenerId id, Interest interest);
  void Unsubscribe(ListenerId id) noexcept;
  const Interest& InterestOf(ListenerId id) const { return interests_.at(id); }

  bool any() const { return !interests_.empty(); }
  bool Wants(const Event& event) const;
  // These two cache their answers until Forget. WantsDestroy is only for an entity without sparse
  // or indexed components.
  bool WantsSet(ComponentId component) { return any() && !silenced_ && AskAboutSet(component); }
  bool WantsDestroy(ArchetypeId archetype) {
    if (!any()) return false;
    const bool known = archetype < destroys_.size() && destroys_[archetype].has_value();
    return known ? *destroys_[archetype] : AskAboutDestroy(archetype);
  }
  void Forget() noexcept;

  // The entity must still have what the event removes, and the undo log must be open.
  void Record(Event event, Entity entity);
  // Records a kDestroy event, if a listener wants it. Call it before the entity is destroyed.
  void RecordDestroy(Entity entity);

  void Commit() noexcept { committed_ = events_.size(); }
  void Rollback() noexcept { RollbackTo(committed_); }
  std::size_t recorded() const { return events_.size(); }
  void RollbackTo(std::size_t recorded) noexcept;

  // Between transactions: the events, oldest first.
  bool has_events() const { return committed_ > 0; }
  std::optional<RecordedEvent> Take() noexcept;

  // While one exists, overwrites make no events.
  class Silence {
   public:
    explicit Silence(EventRecorder& events) : events_(events) { events_.silenced_ = true; }
    Silence(const Silence&) = delete;
    Silence& operator=(const Silence&) = delete;
    ~Silence() { events_.silenced_ = false; }

   private:
    EventRecorder& events_;
  };

 private:
  bool AskAboutSet(ComponentId component);
  bool AskAboutDestroy(ArchetypeId archetype);

  std::size_t committed_ = 0;
  std::map<ListenerId, Interest> interests_;
  std::vector<std::optional<bool>> sets_;      // By ComponentId.
  std::vector<std::optional<bool>> destroys_;  // By ArchetypeId.
  bool silenced_ = false;

  const State& state_;
  std::vector<RecordedEvent> events_;
  std::size_t taken_ = 0;
};

}  // namespace orrery::internal

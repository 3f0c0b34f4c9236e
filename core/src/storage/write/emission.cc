#include "storage/write/emission.h"

#include <algorithm>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "storage/query/event_ranges.h"

namespace orrery::internal {
namespace {

void ExpectRoomForEvents(const Store& store, const ComponentType& type, std::size_t count) {
  const EventQueue& queue = *store.state.event_queues.at(type.id);
  const std::uint64_t end = queue.kept().end + count;
  if (end - queue.kept().begin <= kMaxEventsPerCommit) return;
  if (end - queue.FirstFrom(StampOf(RevisionOf(store.Now()), 0)) > kMaxEventsPerCommit) {
    Fail(Reason::kLimitExceeded, "a commit can emit at most ", kMaxEventsPerCommit, " of ",
         type.name());
  }
  for (const StoredSystem& system : *store.state.systems) {
    if (end - FirstUnread(store.state, system, type.id) <= kMaxEventsPerCommit) continue;
    Fail(Reason::kLimitExceeded, "system ", system.info.name, " would have more than ",
         kMaxEventsPerCommit, " of ", type.name(),
         " to read; tick the world, or disable the system");
  }
}

// The first event that must stay.
std::uint64_t FirstNeeded(const Store& store, ComponentId type, const EventQueue& queue) {
  const std::uint64_t end = queue.kept().end;
  std::uint64_t first = end - queue.keep;
  for (const StoredSystem& system : *store.state.systems)
    first = std::min(first, FirstUnread(store.state, system, type));
  if (store.events_held_from.has_value()) {
    first = std::min(first, std::max(queue.FirstFrom(*store.events_held_from),
                                     end - std::min(end, kMaxEventsPerCommit)));
  }
  return queue.FirstFrom(StampOf(RevisionOf(queue.StampOfEvent(first)), 0));
}

}  // namespace

void Emit(Transaction& transaction, const ComponentType& type, const std::byte* values,
          std::size_t count) {
  Store& store = transaction.store();
  const Layout& layout = *type.layout;
  ExpectRoomForEvents(store, type, count);
  if (layout.lifecycle != nullptr) CheckTextFields(layout, values, count);
  EventQueue& queue = store.state.event_queues.at(type.id).Mutable();
  if (store.undo.recording()) {
    store.undo.Reserve();
    store.undo.Add(UndoLog::EventsAppended{type.id, queue.kept().end});
  }
  transaction.TrimEventsAtCommit();
  Spend(count * (16 + layout.size / 8));
  for (std::size_t i = 0; i < count; ++i) queue.Append(values + i * layout.size, store.Now());
}

void StartReadingEvents(const State& state, StoredSystem& system) {
  system.event_starts.clear();
  for (const auto& [type, queue] : state.event_queues)
    system.event_starts[type] = queue->kept().end;
}

void TrimEvents(Store& store) noexcept {
  for (auto& [type, queue] : store.state.event_queues) {
    if (queue->kept().size() <= queue->keep) continue;
    const std::uint64_t first = FirstNeeded(store, type, *queue);
    if (first == queue->kept().begin) continue;
    try {
      queue.Mutable().ForgetBefore(first);
    } catch (const std::bad_alloc&) {
      // A later commit will trim the queue.
    }
  }
}

}  // namespace orrery::internal

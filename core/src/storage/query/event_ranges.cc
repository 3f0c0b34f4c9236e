#include "storage/query/event_ranges.h"

#include <algorithm>

namespace orrery::internal {
namespace {

std::uint64_t StartOf(const StoredSystem& system, ComponentId type) {
  const auto found = system.event_starts.find(type);
  return found == system.event_starts.end() ? 0 : found->second;
}

}  // namespace

EventQueue::Range CoveredEvents(const State& state, ComponentId type,
                                std::optional<std::uint64_t> after) {
  const EventQueue& queue = *state.event_queues.at(type);
  const Progress& progress = state.progress;
  if (after.has_value() || progress.phase == 0) {
    return {queue.FirstFrom(StampOf(after.has_value() ? *after + 1 : progress.revision, 0)),
            queue.kept().end};
  }
  std::uint64_t begin = std::max(queue.floor, queue.FirstFrom(progress.events_from));
  const auto system =
      std::ranges::find(*state.systems, progress.system_place, &StoredSystem::place);
  if (system != state.systems->end()) begin = std::max(begin, StartOf(*system, type));
  return {begin, std::max(begin, queue.FirstFrom(progress.events_until))};
}

std::uint64_t FirstUnread(const State& state, const StoredSystem& system, ComponentId type) {
  const EventQueue& queue = *state.event_queues.at(type);
  if (!system.info.options.enabled || !system.events_read.contains(type)) return queue.kept().end;
  return std::max(
      {queue.floor, StartOf(system, type), queue.FirstFrom(state.last_runs[system.place])});
}

}  // namespace orrery::internal

#include <algorithm>
#include <numeric>

#include "absl/container/flat_hash_map.h"

#include "orrery/reader.h"
#include "world/engine.h"

namespace orrery {

WorldStats Reader::Stats() const {
  const internal::State& state = engine().state();
  WorldStats stats;
  stats.revision = state.progress.revision;
  stats.tick = state.progress.tick;
  stats.seed = state.progress.seed;
  stats.bytes = state.entities.bytes();
  stats.locked = engine().locks.locked();
  stats.entities = {state.entities.alive(), state.entities.recycled(), state.entities.capacity()};
  stats.systems = engine().schedule.Stats(state);
  stats.failure = engine().schedule.failure;

  std::vector<internal::ArchetypeId> ids(state.graph.size());
  std::iota(ids.begin(), ids.end(), 0);
  std::sort(ids.begin(), ids.end(),
            [&](auto a, auto b) { return state[a].order < state[b].order; });
  absl::flat_hash_map<ComponentId, std::uint64_t> holders;
  for (const internal::ArchetypeId id : ids) {
    const internal::Archetype& archetype = state[id];
    if (archetype.capacity == 0) continue;  // No entity was ever in it.
    ArchetypeStats& entry = stats.archetypes.emplace_back();
    for (const ComponentId component : state.graph.Components(id)) {
      entry.components.push_back((*state.catalog)[component].name());
      holders[component] += archetype.size;
    }
    std::sort(entry.components.begin(), entry.components.end());
    entry.entities = archetype.size;
    entry.capacity = archetype.capacity;
    for (const auto& column : archetype.columns) entry.bytes_per_entity += column.stride;
    entry.bytes = entry.capacity * entry.bytes_per_entity;
    stats.bytes += entry.bytes;
  }
  for (const internal::ComponentType* type : state.catalog->Sorted()) {
    if (type->resource) {
      stats.bytes += type->layout->size;
    } else {
      stats.components.push_back({type->name(), holders[type->id], type->layout->size});
    }
  }
  return stats;
}

}  // namespace orrery

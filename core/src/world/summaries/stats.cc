#include <algorithm>
#include <numeric>

#include "orrery/internal/brief_stats.h"
#include "orrery/internal/interrupt.h"
#include "orrery/reader.h"
#include "world/engine.h"

namespace orrery {
namespace {

using internal::ComponentType;
using internal::State;

// What the archetypes hold of one component.
struct InTables {
  std::uint64_t entities = 0;
  std::uint64_t capacity = 0;
};

// Also fills in `tables`, by ComponentId.
std::vector<ArchetypeStats> ArchetypesOf(const State& state, std::vector<InTables>& tables) {
  std::vector<internal::ArchetypeId> ids(state.graph.size());
  std::iota(ids.begin(), ids.end(), 0);
  std::sort(ids.begin(), ids.end(), [&](auto a, auto b) {
    internal::Spend(16);
    return state[a].order < state[b].order;
  });
  std::vector<ArchetypeStats> all;
  for (const internal::ArchetypeId id : ids) {
    const internal::Archetype& archetype = state[id];
    if (archetype.capacity == 0) continue;  // No entity was ever in it.
    internal::Spend(64 * state.graph.Components(id).size());
    ArchetypeStats& entry = all.emplace_back();
    for (const ComponentId component : state.graph.Components(id)) {
      entry.components.push_back((*state.catalog)[component].name());
      tables[static_cast<std::size_t>(component)].entities += archetype.size;
      tables[static_cast<std::size_t>(component)].capacity += archetype.capacity;
    }
    std::sort(entry.components.begin(), entry.components.end());
    entry.entities = archetype.size;
    entry.capacity = archetype.capacity;
    for (const auto& column : archetype.columns) entry.bytes_per_entity += column.stride;
    entry.bytes = entry.capacity * entry.bytes_per_entity;
  }
  return all;
}

void AddComponent(const State& state, const ComponentType& type,
                  const std::vector<InTables>& tables, WorldStats& stats) {
  ComponentStats sum{type.name(), 0, type.layout->size, type.options()};
  for (const IndexDeclaration& index : type.schema().indexes)
    sum.indexes.push_back({index.name, index.unique});
  for (const CheckDeclaration& check : type.schema().checks) sum.checks.push_back(check.name);
  for (const ComponentId id : state.catalog->Expand(type)) {
    const InTables& held = tables[static_cast<std::size_t>(id)];
    const std::uint64_t entities = type.side() ? state.SideTableOf(id)->size() : held.entities;
    sum.entities += entities;
    sum.isotopes += type.is_family() && entities > 0 ? 1 : 0;
    sum.bytes += held.capacity * type.layout->size;
    if (!type.has_side_storage()) continue;
    const internal::SideStorage& side = state.SideStorageOf(id);
    sum.bytes += side.bytes();
    for (const internal::RefIndex& index : side.references) sum.references += index.size();
    for (std::size_t i = 0; i < side.indexes.size(); ++i) {
      sum.indexes[i].entities += side.indexes[i].entities();
      sum.indexes[i].keys += side.indexes[i].codes();
      sum.indexes[i].bytes += side.indexes[i].BytesApart({});
    }
  }
  stats.components.push_back(std::move(sum));
}

}  // namespace

internal::WorldCounts internal::CountsOf(const Reader& world) {
  const Engine& engine = Engine::Of(world);
  const State& state = engine.state();
  return {state.progress.revision,
          state.progress.tick,
          state.progress.seed,
          state.entities.alive(),
          engine.schedule.failure.has_value(),
          engine.schedule.skips};
}

const std::optional<TickFailure>& internal::FailureOf(const Reader& world) {
  return Engine::Of(world).schedule.failure;
}

WorldStats internal::BriefStats(const Reader& world) {
  const Engine& engine = Engine::Of(world);
  const State& state = engine.state();
  WorldStats stats;
  stats.revision = state.progress.revision;
  stats.tick = state.progress.tick;
  stats.seed = state.progress.seed;
  stats.bytes = state.entities.bytes();
  stats.locked = engine.locks.locked();
  stats.entities = {state.entities.alive(), state.entities.recycled(), state.entities.capacity()};
  stats.systems = engine.schedule.Stats(state);
  stats.failure = engine.schedule.failure;
  for (const Cow<Archetype>& archetype : state.archetypes) {
    for (const auto& column : archetype->columns)
      stats.bytes += std::uint64_t{archetype->capacity} * column.stride;
  }
  for (const auto& [type, queue] : state.event_queues) stats.bytes += queue->bytes();
  for (const auto& resource : state.resources)
    stats.bytes += (*state.catalog)[resource.first].layout->size;
  for (const ComponentType* type : state.catalog->with_side_storage()) {
    if (!type->resource && !type->is_kind()) stats.bytes += state.SideStorageOf(type->id).bytes();
  }
  return stats;
}

WorldStats Reader::Stats() const {
  const State& state = engine().state();
  WorldStats stats = internal::BriefStats(*this);
  std::vector<InTables> tables(state.catalog->size());
  stats.archetypes = ArchetypesOf(state, tables);
  for (const ComponentType* type : state.catalog->Sorted()) {
    const std::uint64_t entities = tables[static_cast<std::size_t>(type->id)].entities;
    if (type->resource || type->event) continue;
    if (type->id == internal::kTerminating) {
      stats.entities.terminating = entities;
    } else if (type->is_kind()) {
      stats.kinds.push_back({type->name(), entities});
    } else if (type->family == ComponentId::kNone) {
      AddComponent(state, *type, tables, stats);
    }
  }
  return stats;
}

}  // namespace orrery

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"

#include "orrery/internal/write_shape.h"
#include "storage/state.h"
#include "storage/write/event_recorder.h"
#include "storage/write/undo_log.h"

namespace orrery::internal {

// The plan of a spawn or an exchange for the entities of one archetype: everything that depends
// only on the schema, checked and looked up once. The write supplies a value for each component
// that it adds, in the order in which it named them.
struct Route {
  // One of the write's values, and where it goes.
  struct Cell {
    std::uint32_t column;
    std::uint32_t value;
  };
  struct Part {
    const ComponentType* type;
    ComponentId id;
    std::uint32_t value;  // For an added type, the index of its value.
  };

  // In `kept`, marks a dropped column. Column 0 holds the entities' indices, so no value goes
  // there.
  static constexpr std::uint32_t kDropped = 0;

  using Bare = BareStep;
  Bare bare = Bare::kNo;
  // The route needs undo records, because a step may fail after an earlier step has written.
  bool needs_records = false;

  // The row.
  bool moves = false;
  bool move_may_throw = false;
  ArchetypeId to = 0;
  std::vector<std::uint32_t> kept;  // For each source column after the first, its column in `to`.
  std::vector<Cell> cells;

  // The types that are sparse or indexed, and those that have hooks. By id.
  std::vector<Part> side_removed;
  std::vector<Part> side_added;
  std::vector<Part> hooked_removed;
  std::vector<Part> hooked_added;
  bool loses_finalizer = false;

  // A spawn of a kind. The values of its AUTO components follow those that were given.
  const ComponentType* kind = nullptr;
  std::uint32_t given = 0;
  std::vector<const ComponentType*> defaults;
  std::vector<const ComponentType::Member*> initializers;

  Event event;  // Without the entity.
  bool heard = false;
};

// The routes that writes have taken. They are cached until Clear, which must be called when a type
// is replaced or forgotten, when archetypes are renumbered, and when the listeners change.
class Routes {
 public:
  using Ids = std::span<const ComponentId>;

  // Where a spawn comes from.
  static constexpr ArchetypeId kNowhere = -1;

  Routes(State& state, UndoLog& undo, const EventRecorder& events)
      : state_(state), undo_(undo), events_(events) {}

  // These fail if the write is invalid. Otherwise they create the target archetype if it is new.
  const Route& ForSpawn(Ids added);
  // A family among `removed` stands for the isotopes that the entity has.
  const Route& ForExchange(Entity entity, Ids removed, Ids added);
  // For the world's own moves, which kinds don't restrict.
  const Route& Unchecked(ArchetypeId from, Ids removed, Ids added);

  // Finds a typed write's route without looking up its types. Null until Remember has stored it.
  const Route* Find(const WriteShape& shape, ArchetypeId from) {
    if (&shape == last_shape_ && from == last_from_) [[likely]] {
      return last_route_;
    }
    return Search(shape, from);
  }
  void Remember(const WriteShape& shape, ArchetypeId from, const Route& route);

  // The archetype of a sorted set, which is added if it is new.
  ArchetypeId ArchetypeOf(ArchetypeGraph::Set set);

  // No route may be in use during Clear or Trim.
  void Clear() noexcept;
  void Trim() noexcept {
    constexpr std::size_t kMostRoutes = 16'384;
    if (by_ids_.size() > kMostRoutes) Clear();
  }

 private:
  // The archetype, the number of removed ids and whether it was checked; then the ids.
  using Key = absl::InlinedVector<std::uint32_t, 10>;

  template <class Check>
  const Route& Get(ArchetypeId from, Ids removed, Ids added, bool checked, Check check);
  void Plan(Route& route, ArchetypeId from, Ids removed, Ids added);
  void PlanRow(Route& route, ArchetypeId from, Ids removed, std::span<const Route::Part> added);
  const Route* Search(const WriteShape& shape, ArchetypeId from);

  // Caches the last route found, since a loop asks for the same route repeatedly.
  const WriteShape* last_shape_ = nullptr;
  ArchetypeId last_from_ = 0;
  const Route* last_route_ = nullptr;

  State& state_;
  UndoLog& undo_;
  const EventRecorder& events_;
  absl::flat_hash_map<Key, std::unique_ptr<const Route>> by_ids_;
  absl::flat_hash_map<std::pair<const WriteShape*, ArchetypeId>, const Route*> by_shape_;
};

}  // namespace orrery::internal

#include "storage/write/schema/housekeeping.h"

#include <array>
#include <bit>
#include <map>

#include "orrery/internal/failure.h"
#include "storage/query/selection.h"
#include "storage/write/schema/schema_changes.h"

namespace orrery::internal {
namespace {

void BeginHousekeeping(Store& store, const char* action) {
  if (store.state.progress.phase > 0) Fail(Reason::kLocked, "can't ", action, " during a tick");
  store.undo.CopyState();
}

// Permutes the given rows among themselves: the values of `rows[i]` move to the i-th lowest of
// them.
void Permute(Store& store, ArchetypeId id, const std::vector<std::uint32_t>& rows) {
  State& state = store.state;
  const Archetype old = state[id];
  std::vector<bool> taken(old.size);
  for (const std::uint32_t row : rows) taken[row] = true;
  auto next = rows.begin();
  std::array<std::uint32_t, kPageRows> sources;
  for (std::uint32_t page = 0; page < old.pages_in_use(); ++page) {
    const std::uint32_t first = page * kPageRows;
    const std::uint32_t count = old.RowsIn(page);
    bool moved = false;
    for (std::uint32_t i = 0; i < count; ++i) {
      sources[i] = taken[first + i] ? *next++ : first + i;
      moved |= sources[i] != first + i;
    }
    if (!moved) continue;
    for (const PagedColumn& column : old.columns) {
      Spend(std::size_t{count} * (32 + column.stride));
      Page fresh = Page::ForRows(column.layout, old.page_capacity());
      for (std::uint32_t i = 0; i < count; ++i)
        fresh.CopyIn(*column.layout, i, column.Cell(sources[i]), 1);
      store.tables().ReplacePage(id, column.component, page, std::move(fresh));
    }
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::uint32_t index = state[id].IndexAt(first + i);
      state.entities.PrepareMove(index);
      state.entities.Move(index, old.LocationOf(first + i));
    }
  }
}

}  // namespace

void Rearrange(Transaction& transaction, std::span<const Entity> order) {
  Store& store = transaction.store();
  State& state = store.state;
  BeginHousekeeping(store, "rearrange");
  std::vector<bool> seen(state.entities.slots());
  std::map<ArchetypeId, std::vector<std::uint32_t>> rows;
  for (const Entity entity : order) {
    Spend(32);
    const RowAddress at = state.Locate(entity);
    if (seen[entity.index()]) {
      Fail(Reason::kInvalidRequest, "the order has entity ", state.Describe(entity),
           " twice, so it is not a permutation");
    }
    seen[entity.index()] = true;
    rows[at.archetype].push_back(at.row);
  }
  for (const auto& [id, its_rows] : rows) Permute(store, id, its_rows);
}

void Shrink(Transaction& transaction) {
  const UseMemoryReserve reserve;
  Store& store = transaction.store();
  State& state = store.state;
  BeginHousekeeping(store, "shrink");
  transaction.ReturnMemoryAtCommit();
  RemoveArchetypes(store, [&](ArchetypeId id) { return state[id].size == 0; });
  for (Cow<Archetype>& shared : state.archetypes) {
    Spend(128 * shared->columns.size());
    Archetype& archetype = shared.Mutable();
    while (archetype.chunks.size() > archetype.pages_in_use())
      store.pages.ReleaseLastChunk(archetype);
    const std::uint32_t enough = std::bit_ceil(archetype.size);
    if (archetype.chunks.size() != 1 || enough == archetype.capacity) continue;
    for (PagedColumn& column : archetype.columns) {
      store.pages.SwapPage(archetype, column, 0,
                           column.pages[0].Clone(column.layout, archetype.size, enough));
    }
    archetype.capacity = enough;
  }
  state.derived->Clear();
  state.archetypes.shrink_to_fit();
  state.entities.Shrink();
  state.attachments.Shrink();
  for (const ComponentType* type : state.catalog->with_side_storage()) {
    if (!type->resource) store.pages.OwnSide(type->id).Shrink();
  }
}

void Reset(Transaction& transaction) {
  const UseMemoryReserve reserve;
  Store& store = transaction.store();
  State& state = store.state;
  BeginHousekeeping(store, "reset");
  transaction.ReturnMemoryAtCommit();
  if (store.events.any()) {
    for (const Entity entity : SelectEntities(state, {})) store.events.RecordDestroy(entity);
  }

  State empty;
  empty.progress = state.progress;
  empty.progress.tick = 0;
  empty.progress.dt.reset();
  empty.entities = state.entities.Emptied();
  empty.catalog = state.catalog;
  empty.occupancy = state.occupancy + 1;
  empty.systems = state.systems;
  // Watchers still get the events so far, and systems don't.
  empty.event_queues = state.event_queues;
  for (auto& [type, queue] : empty.event_queues) queue.Mutable().floor = queue->kept().end;
  for (const auto& entry : state.resources) {
    const ComponentType& type = (*state.catalog)[entry.first];
    // A C++ type without a default constructor has no value to go back to.
    const Page& value = empty.resources[type.id] =
        type.prototype ? type.prototype : entry.second.Clone(type.layout, 1, 1);
    for (std::size_t slot = 0; !type.prototype && slot < type.references.size(); ++slot) {
      *reinterpret_cast<Entity*>(value.data() + type.references[slot].offset) = Entity();
    }
  }
  empty.side_storage.resize(state.side_storage.size());
  for (const ComponentType* type : state.catalog->with_side_storage()) {
    if (type->resource) continue;
    empty.side_storage[static_cast<std::size_t>(type->id)]
        .emplace(SideStorage(*type))
        .Mutable()
        .marks.set_horizon(store.Now());
  }
  state = std::move(empty);
  store.pages.directory().RefreshAll(state);
  store.ForgetRoutes();
  store.cascade.ForgetTargets();
}

}  // namespace orrery::internal

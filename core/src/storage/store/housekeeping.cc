// Rearrange, Shrink and Reset. Each is undone by a snapshot.

#include <bit>
#include <map>

#include "orrery/internal/interrupt.h"
#include "orrery/internal/memory.h"
#include "storage/query/selection.h"
#include "storage/store.h"

namespace orrery::internal {

void Store::BeginHousekeeping(const char* action) {
  if (state_.progress.phase > 0) Fail(Reason::kLocked, "can't ", action, " during a tick");
  Snapshot();
}

void Store::Rearrange(std::span<const Entity> order) {
  BeginHousekeeping("rearrange");
  std::vector<bool> seen(state_.entities.slots());
  std::map<ArchetypeId, std::vector<std::uint32_t>> rows;
  for (const Entity entity : order) {
    Spend(32);
    const RowAddress at = state_.Locate(entity);
    if (seen[entity.index()]) {
      Fail(Reason::kInvalidRequest, "the order has entity ", state_.Describe(entity),
           " twice, so it is not a permutation");
    }
    seen[entity.index()] = true;
    rows[at.archetype].push_back(at.row);
  }
  for (const auto& [id, its_rows] : rows) Permute(id, its_rows);
}

// Puts the values of `rows`, in that order, into the same rows in theirs.
void Store::Permute(ArchetypeId id, const std::vector<std::uint32_t>& rows) {
  const Archetype old = state_[id];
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
      ReplacePage(id, column.component, page, std::move(fresh));
    }
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::uint32_t index = state_[id].IndexAt(first + i);
      state_.entities.PrepareMove(index);
      state_.entities.Move(index, LocationOf(old, first + i));
    }
  }
}

void Store::Shrink() {
  const UseMemoryReserve reserve;
  BeginHousekeeping("shrink");
  shrunk_ = true;
  RemoveArchetypes([&](ArchetypeId id) { return state_[id].size == 0; });
  for (Cow<Archetype>& shared : state_.archetypes) {
    Spend(128 * shared->columns.size());
    Archetype& archetype = shared.Mutable();
    while (archetype.chunks.size() > archetype.pages_in_use()) ReleaseLastChunk(archetype);
    const std::uint32_t enough = std::bit_ceil(archetype.size);
    if (archetype.chunks.size() != 1 || enough == archetype.capacity) continue;
    for (PagedColumn& column : archetype.columns) {
      SwapPage(archetype, column, 0, column.pages[0].Clone(column.layout, archetype.size, enough));
    }
    archetype.capacity = enough;
  }
  state_.archetypes.shrink_to_fit();
  state_.entities.Shrink();
  for (const ComponentType* type : state_.catalog->with_side_storage()) {
    if (!type->resource) WritableAnnex(type->id).Shrink();
  }
}

void Store::Reset() {
  const UseMemoryReserve reserve;
  BeginHousekeeping("reset");
  shrunk_ = true;
  if (events_ != nullptr) {
    for (const Entity entity : SelectEntities(state_, {})) {
      std::vector<ComponentId> components = state_.ComponentsAt(state_.Locate(entity));
      std::sort(components.begin(), components.end());
      Announce(Event::Kind::kDestroy, entity, components, {});
    }
  }
  State empty;
  empty.progress = state_.progress;
  empty.progress.tick = 0;
  empty.progress.dt.reset();
  empty.entities = state_.entities.Emptied();
  empty.catalog = state_.catalog;
  empty.occupancy = state_.occupancy + 1;
  empty.systems = state_.systems;
  for (const auto& entry : state_.resources) {
    const ComponentType& type = (*state_.catalog)[entry.first];
    // A C++ type without a default constructor has no value to go back to.
    const Page& value = empty.resources[type.id] =
        type.prototype ? type.prototype : entry.second.Clone(type.layout, 1, 1);
    for (std::size_t slot = 0; !type.prototype && slot < type.references.size(); ++slot) {
      *reinterpret_cast<Entity*>(value.data() + type.references[slot].offset) = Entity();
    }
  }
  empty.side_storage.resize(state_.side_storage.size());
  for (const ComponentType* type : state_.catalog->with_side_storage()) {
    if (type->resource) continue;
    empty.side_storage[static_cast<std::size_t>(type->id)]
        .emplace(SideStorage(*type))
        .Mutable()
        .marks.set_horizon(Now());
  }
  state_ = std::move(empty);
  routes_.Clear();
  missed_.clear();
}

}  // namespace orrery::internal

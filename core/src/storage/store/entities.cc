// The Store's writes to entities, and to the rows of archetypes.

#include <algorithm>

#include "absl/container/inlined_vector.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/memory.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "storage/store.h"

namespace orrery::internal {
namespace {

using Kind = Journal::Kind;

// Moves `next` past the tags to the value for a column.
std::byte* ValueFor(const PagedColumn& column, const Incoming*& next) {
  while (next->component != column.component) ++next;
  return next->value;
}

void CheckRoomForEntities(const State& state, std::size_t count) {
  if (count > kMaxEntities - state.entities.alive()) {
    Fail(Reason::kLimitExceeded, "a world can have at most ", kMaxEntities, " entities");
  }
}

}  // namespace

Entity Store::Spawn(std::span<Incoming> values) {
  if (!NeedsRules(values)) [[likely]] {
    return SpawnRow(values);
  }
  Entity entity;
  SpawnByRules(1, values, &entity, true);
  return entity;
}

void Store::SpawnMany(std::size_t count, std::span<Incoming> values, Entity* spawned) {
  NeedsRules(values) ? SpawnByRules(count, values, spawned, false)
                     : SpawnRows(count, values, spawned);
}

void Store::Destroy(Entity entity) {
  const RowAddress from = state_.Locate(entity);
  const UseMemoryReserve reserve;
  state_.catalog->ruled() ? DestroyByRules(entity) : DestroyRow(entity, from);
}

void Store::Exchange(Entity entity, std::span<ComponentId> removed, std::span<Incoming> values) {
  const RowAddress from = state_.Locate(entity);
  const Catalog& catalog = *state_.catalog;
  if (NeedsRules(values) ||
      (catalog.ruled() && (state_[from.archetype].ruled() ||
                           std::any_of(removed.begin(), removed.end(),
                                       [&](ComponentId id) { return catalog[id].ruled(); })))) {
    return ExchangeByRules(entity, from, removed, values);
  }
  CheckExchange(entity, from, removed, values);
  MoveRow(entity, from, removed, values);
}

Entity Store::SpawnRow(std::span<Incoming> values) {
  SortUnique(*state_.catalog, values);
  CheckRoomForEntities(state_, 1);
  const ArchetypeId id = Target(ArchetypeGraph::kEmpty, {}, values);
  if (state_[id].move_may_throw) Snapshot();
  Archetype& archetype = PrepareAppend(id);
  state_.entities.PrepareCreate();
  if (journaling_) journal_.Prepare();
  if (events_ != nullptr) Announce(Event::Kind::kSpawn, {}, {}, values);

  const std::uint32_t row = archetype.size;
  const Entity entity = state_.entities.Create(LocationOf(archetype, row));
  *reinterpret_cast<std::uint32_t*>(archetype.columns.front().Cell(row)) = entity.index();
  const Incoming* next = values.data();
  for (PagedColumn& column : std::span(archetype.columns).subspan(1)) {
    column.PageOf(row).MoveIn(*column.layout, row % kPageRows, ValueFor(column, next));
  }
  Resize(archetype, row + 1);
  if (journaling_) journal_.Add({.kind = Kind::kSpawned, .to = id, .count = 1});
  if (events_ != nullptr) events_->back().entity = entity;
  return entity;
}

void Store::SpawnRows(std::size_t count, std::span<Incoming> values, Entity* spawned) {
  SortUnique(*state_.catalog, values);
  CheckRoomForEntities(state_, count);
  if (count == 0) return;
  const ArchetypeId id = Target(ArchetypeGraph::kEmpty, {}, values);
  for (std::size_t done = 0; done < count;) {
    const Archetype& archetype = PrepareAppend(id);
    const auto run = static_cast<std::uint32_t>(std::min<std::size_t>(
        count - done, archetype.page_capacity() - archetype.size % kPageRows));
    SpawnRun(id, done, run, values, spawned + done);
    done += run;
  }
}

// Appends rows to the last page, which is prepared and has room.
void Store::SpawnRun(ArchetypeId id, std::size_t first, std::uint32_t count,
                     std::span<const Incoming> values, Entity* spawned) {
  Archetype& archetype = state_.archetypes[id].Mutable();
  const std::uint32_t row = archetype.size;
  const Location start = LocationOf(archetype, row);
  auto* const indices = reinterpret_cast<std::uint32_t*>(archetype.columns.front().Cell(row));
  if (journaling_) journal_.Prepare();
  std::uint32_t created = 0;
  std::size_t filled = 1;
  try {
    for (; created < count; ++created) {
      state_.entities.PrepareCreate();
      const Entity entity = state_.entities.Create({start.chunk(), start.row() + created});
      indices[created] = entity.index();
      spawned[created] = entity;
    }
    for (const Incoming* next = values.data(); filled < archetype.columns.size(); ++filled) {
      PagedColumn& column = archetype.columns[filled];
      const std::byte* from = ValueFor(column, next) + first * column.stride;
      column.PageOf(row).CopyIn(*column.layout, start.row(), from, count);
    }
  } catch (...) {
    for (PagedColumn& column : std::span(archetype.columns).first(filled)) {
      for (std::uint32_t i = count; i-- > 0;)
        column.PageOf(row).Pop(*column.layout, start.row() + i);
    }
    while (created-- > 0) state_.entities.UndoCreate(state_.entities.At(indices[created]));
    throw;
  }
  Resize(archetype, row + count);
  if (journaling_) journal_.Add({.kind = Kind::kSpawned, .to = id, .count = count});
  for (std::uint32_t i = 0; events_ != nullptr && i < count; ++i) {
    Announce(Event::Kind::kSpawn, state_.entities.At(indices[i]), {}, values);
  }
}

void Store::DestroyRow(Entity entity, RowAddress from) {
  if (state_[from.archetype].move_may_throw) Snapshot();
  Archetype& archetype = PrepareDeparture(from);
  state_.entities.PrepareDestroy(entity);
  if (events_ != nullptr) {
    Announce(Event::Kind::kDestroy, entity, state_.graph.Components(from.archetype), {});
  }
  // This may fail, and only a journal can undo it. Without one, nothing after it fails.
  if (!state_.names.empty()) TakeName(entity);

  std::size_t first_saved = 0;
  if (journaling_) {
    first_saved = journal_.Prepare();
    for (const PagedColumn& column : archetype.columns) journal_.PrepareSave(*column.layout);
    std::size_t saved = first_saved;
    for (const PagedColumn& column : archetype.columns)
      journal_.Save(saved++, column.Cell(from.row));
  }
  CloseGap(archetype, from.row);
  const std::uint32_t overwritten = state_.entities.Destroy(entity);
  if (journaling_) {
    journal_.Add({.kind = Kind::kDestroyed,
                  .entity = entity,
                  .from = from,
                  .count = overwritten,
                  .first_saved = first_saved});
  }
}

void Store::CheckExchange(Entity entity, RowAddress from, std::span<ComponentId> removed,
                          std::span<Incoming> values) const {
  const Catalog& catalog = *state_.catalog;
  SortUnique(catalog, removed);
  SortUnique(catalog, values);
  const auto has = [&](ComponentId id) {
    const SideTable* side = catalog.ruled() ? state_.SideTableOf(id) : nullptr;
    return side != nullptr ? side->Has(entity.index()) : state_.graph.Contains(from.archetype, id);
  };
  for (const ComponentId id : removed) {
    if (!has(id)) Throw(state_.Lacks(entity, catalog[id].name()));
  }
  for (const Incoming& value : values) {
    if (!has(value.component)) continue;
    const std::string& name = catalog[value.component].name();
    if (std::binary_search(removed.begin(), removed.end(), value.component)) {
      Fail(Reason::kInvalidRequest, name, " is both removed and added; use Set to overwrite it");
    }
    Fail(Reason::kAlreadyExists, "entity ", state_.Describe(entity), " already has ", name,
         "; use Set to overwrite it");
  }
}

void Store::MoveRow(Entity entity, RowAddress from, std::span<const ComponentId> removed,
                    std::span<const Incoming> values) {
  if (removed.empty() && values.empty()) return;

  const ArchetypeId to = Target(from.archetype, removed, values);
  if (state_[from.archetype].move_may_throw || state_[to].move_may_throw) Snapshot();
  Archetype& target = PrepareAppend(to);  // First, as it may take a snapshot.
  Archetype& source = PrepareDeparture(from);
  state_.entities.PrepareMove(entity.index());
  if (events_ != nullptr) Announce(Event::Kind::kExchange, entity, removed, values);
  if (journaling_) {
    const std::size_t first_saved = journal_.Prepare();
    for (const ComponentId id : removed) {
      if (const PagedColumn* column = source.Find(id)) journal_.PrepareSave(*column->layout);
    }
    std::size_t saved = first_saved;
    for (const ComponentId id : removed) {
      if (const PagedColumn* column = source.Find(id))
        journal_.Save(saved++, column->Cell(from.row));
    }
    journal_.Add({.kind = Kind::kMoved,
                  .entity = entity,
                  .from = from,
                  .to = to,
                  .first_saved = first_saved});
  }

  // Both lists of columns are sorted, so one pass pairs them.
  const std::uint32_t row = target.size;
  const Incoming* next = values.data();
  auto old = source.columns.begin();
  for (PagedColumn& column : target.columns) {
    while (old != source.columns.end() && old->component < column.component) ++old;
    const bool kept = old != source.columns.end() && old->component == column.component;
    column.PageOf(row).MoveIn(*column.layout, row % kPageRows,
                              kept ? old->Cell(from.row) : ValueFor(column, next));
  }
  Resize(target, row + 1);
  CloseGap(source, from.row);
  state_.entities.Move(entity.index(), LocationOf(target, row));
}

void Store::OverwriteCell(RowAddress at, Incoming value) {
  if (state_[at.archetype].move_may_throw) GuardMoves((*state_.catalog)[value.component]);
  Archetype& archetype = state_.archetypes[at.archetype].Mutable();
  PagedColumn* column = archetype.Find(value.component);
  if (column == nullptr) return;  // A tag.
  PreparePage(archetype, *column, at.row >> kPageRowBits);
  std::byte* cell = column->Cell(at.row);
  if (journaling_) {
    const std::size_t saved = journal_.Prepare();
    journal_.PrepareSave(*column->layout);
    journal_.Save(saved, cell);
    journal_.Add({.kind = Kind::kOverwritten,
                  .from = at,
                  .component = value.component,
                  .first_saved = saved});
  }
  MoveAssign(*column->layout, cell, value.value);
}

void Store::SetName(Entity entity, std::string_view name) {
  state_.Locate(entity);
  if (name.empty()) return TakeName(entity);
  CheckName("entity", name);
  const Entity owner = state_.names.Find(name);
  if (owner == entity) return;
  if (owner) {
    Fail(Reason::kAlreadyExists, "entity ", owner.ToString(), " is already named ", name);
  }
  TakeName(entity);
  if (journaling_) journal_.Prepare();
  state_.names.Give(entity, name);
  if (journaling_) journal_.Add({.kind = Kind::kNamed, .entity = entity});
}

void Store::TakeName(Entity entity) {
  if (state_.names.Of(entity.index()).empty()) return;
  if (!journaling_) {
    state_.names.Take(entity.index());
    return;
  }
  journal_.Prepare();
  journal_.PrepareName();
  journal_.names().push_back(state_.names.Take(entity.index()));
  journal_.Add({.kind = Kind::kUnnamed});
}

ArchetypeId Store::Target(ArchetypeId from, std::span<const ComponentId> removed,
                          std::span<const Incoming> added) {
  ArchetypeGraph& graph = state_.graph;
  ArchetypeId to = 0;
  if (removed.size() + added.size() == 1) {
    to = added.empty() ? graph.Without(from, removed[0]) : graph.With(from, added[0].component);
  } else {
    // Going by edges would leave an empty archetype behind at each step.
    absl::InlinedVector<ComponentId, 24> set;
    const ArchetypeGraph::Set old = graph.Components(from);
    std::set_difference(old.begin(), old.end(), removed.begin(), removed.end(),
                        std::back_inserter(set));
    const bool in_order = set.empty();
    for (const Incoming& value : added) set.push_back(value.component);
    if (!in_order) std::sort(set.begin(), set.end());
    to = graph.Of(set);
  }
  if (to == state_.archetypes.size()) [[unlikely]] {
    state_.archetypes.emplace_back(state_.MakeArchetype(graph.Components(to)));
  }
  return to;
}

Archetype& Store::PrepareRow(ArchetypeId id, std::uint32_t row) {
  Archetype& archetype = state_.archetypes[id].Mutable();
  for (PagedColumn& column : archetype.columns) PreparePage(archetype, column, row >> kPageRowBits);
  return archetype;
}

Archetype& Store::PrepareAppend(ArchetypeId id) {
  const Archetype& archetype = state_[id];
  if (archetype.size == archetype.capacity) [[unlikely]] {
    // A page in the journal would be too small to go back into a column that has grown.
    if (archetype.capacity < kPageRows && !journal_.pages().empty()) Snapshot();
    Grow(id, state_.archetypes[id].Mutable());
  }
  return PrepareRow(id, state_[id].size);
}

// For a row that will leave, and the last row, which will take its place.
Archetype& Store::PrepareDeparture(RowAddress from) {
  Archetype& archetype = PrepareRow(from.archetype, from.row);
  const std::uint32_t last = archetype.size - 1;
  if (last >> kPageRowBits != from.row >> kPageRowBits) PrepareRow(from.archetype, last);
  state_.entities.PrepareMove(archetype.IndexAt(last));
  return archetype;
}

void Store::CloseGap(Archetype& archetype, std::uint32_t row) {
  const std::uint32_t last = archetype.size - 1;
  if (row != last) state_.entities.Move(archetype.IndexAt(last), LocationOf(archetype, row));
  for (PagedColumn& column : archetype.columns) {
    if (row != last) MoveAssign(*column.layout, column.Cell(row), column.Cell(last));
    column.PageOf(last).Pop(*column.layout, last % kPageRows);
  }
  Resize(archetype, last);
  if (last % kPageRows == 0 && !journaling_) ReleaseSpareChunks(archetype);
}

void Store::Announce(Event::Kind kind, Entity entity, std::span<const ComponentId> removed,
                     std::span<const Incoming> added) {
  if (kind == Event::Kind::kExchange && (removed.empty() || added.empty())) {
    kind = removed.empty() ? Event::Kind::kAdd : Event::Kind::kRemove;
  }
  Event event{.kind = kind, .entity = entity, .removed = {removed.begin(), removed.end()}};
  for (const Incoming& value : added) event.added.push_back(value.component);
  events_->push_back(std::move(event));
}

void Store::AnnounceSet(Entity entity, ComponentId component) {
  if (events_ == nullptr) return;
  events_->push_back({.kind = Event::Kind::kSet, .entity = entity, .set = component});
}

}  // namespace orrery::internal

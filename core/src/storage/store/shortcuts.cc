// The Store's short cuts for single writes. Where a route is known, the pages are the world's own
// and there is room in them, the first phase of a write only has to find addresses, and the second
// can't fail. Any other case is left to the long way, in entities.cc, which gives the same result.

#include <array>

#include "orrery/limits.h"
#include "storage/store.h"

namespace orrery::internal {
namespace {

// One row, in any column of its archetype.
class Row {
 public:
  explicit Row(std::uint32_t row) : page_(row >> kPageRowBits), row_(row % kPageRows) {}

  bool OwnedIn(const PagedColumn& column) const { return column.pages[page_].TryOwn(); }
  std::byte* In(const PagedColumn& column) const {
    return column.pages[page_].data() + row_ * column.stride;
  }
  std::uint32_t& IndexIn(const Archetype& archetype) const {
    return reinterpret_cast<std::uint32_t*>(archetype.columns.front().pages[page_].data())[row_];
  }

 private:
  std::size_t page_;
  std::size_t row_;
};

// Null unless it has room, and the page of indices there is its own.
[[gnu::always_inline]] inline Archetype* ForArrival(Cow<Archetype>& shared) {
  if (!shared.unique()) return nullptr;
  Archetype& archetype = shared.Owned();
  const bool ready =
      archetype.size < archetype.capacity && Row(archetype.size).OwnedIn(archetype.columns.front());
  return ready ? &archetype : nullptr;
}

[[gnu::always_inline]] inline bool FindAdded(const Route& route, const Archetype& target, Row row,
                                             std::byte** cells) {
  for (const Route::Place place : route.added) {
    const PagedColumn& column = target.columns[place];
    if (!row.OwnedIn(column)) return false;
    *cells++ = row.In(column);
  }
  return true;
}

// A row leaves its archetype, and the last fills the gap. That one is plain bytes and is only read,
// so its page may be shared.
class Departure {
 public:
  Departure(Archetype& archetype, std::uint32_t row)
      : archetype_(archetype), gap_(row), last_(archetype.size - 1) {}

  // Calls `visit(column, value)` for each value that leaves. False if that is, or a page is shared.
  template <class F>
  [[gnu::always_inline]] bool Prepare(const EntityIndex& entities, F visit) {
    if (!gap_.OwnedIn(archetype_.columns.front())) return false;
    filler_ = last_.IndexIn(archetype_);
    for (const PagedColumn& column : std::span(archetype_.columns).subspan(1)) {
      std::byte* const value = gap_.In(column);
      if (!gap_.OwnedIn(column) || !visit(column, value)) return false;
      copies_[count_++] = {value, last_.In(column), column.stride};
    }
    return entities.ReadyToMove(filler_);
  }

  // `location` is that of the gap. The archetype's size is left to the caller.
  [[gnu::always_inline]] void FillGap(EntityIndex& entities, Location location) const {
    if (std::exchange(gap_.IndexIn(archetype_), filler_) == filler_) return;
    entities.Move(filler_, location);
    for (const Copy& copy : std::span(copies_.data(), count_))
      CopyBytes(copy.to, copy.from, copy.bytes);
  }

 private:
  struct Copy {
    std::byte* to;
    const std::byte* from;
    std::size_t bytes;
  };

  Archetype& archetype_;
  const Row gap_;
  const Row last_;
  std::uint32_t filler_ = 0;
  std::size_t count_ = 0;
  std::array<Copy, Route::kMaxColumns> copies_;
};

}  // namespace

Entity Store::TrySpawn(const WriteShape& shape, std::byte** cells, std::uint64_t commits) {
  const Route* route = routes_.Find(state_, ArchetypeGraph::kEmpty, shape);
  if (route == nullptr || route->kind != Route::Kind::kRow) return {};
  Archetype* target = ForArrival(state_.archetypes[route->to]);
  EntityIndex& entities = state_.entities;
  if (target == nullptr || !entities.ReadyToCreate() || entities.alive() == kMaxEntities) return {};
  const std::uint32_t row = target->size;
  if (!FindAdded(*route, *target, Row(row), cells)) return {};

  std::uint32_t& index = Row(row).IndexIn(*target);
  const Entity entity = entities.Create(LocationOf(*target, row));
  index = entity.index();
  Resize(*target, row + 1);
  state_.progress.revision += commits;
  return entity;
}

bool Store::TryExchange(Entity entity, const WriteShape& shape, std::byte** cells,
                        std::uint64_t commits) {
  const Location location = state_.entities.Find(entity);
  if (!location) return false;
  const Route* route = routes_.Find(state_, state_.AddressOf(location).archetype, shape);
  if (route == nullptr || route->kind == Route::Kind::kClosed) return false;
  if (route->kind == Route::Kind::kRow) return TryMove(entity, location, *route, cells, commits);

  Cow<SideStorage>& annex = *state_.side_storage[static_cast<std::size_t>(route->side)];
  if (!annex.unique()) return false;
  SideTable& values = *annex.Owned().values;
  const bool done = route->kind == Route::Kind::kSideEntry
                        ? (*cells = values.TryInsert(entity.index())) != nullptr
                        : values.TryErase(entity.index());
  if (done) state_.progress.revision += commits;
  return done;
}

[[gnu::noinline]] bool Store::TryMove(Entity entity, Location location, const Route& route,
                                      std::byte** cells, std::uint64_t commits) {
  EntityIndex& entities = state_.entities;
  const RowAddress from = state_.AddressOf(location);
  Archetype* target = ForArrival(state_.archetypes[route.to]);
  Cow<Archetype>& source = state_.archetypes[from.archetype];
  if (target == nullptr || !source.unique() || !entities.ReadyToMove(entity.index())) return false;
  const std::uint32_t row = target->size;
  const Row arrival(row);
  const Location destination = LocationOf(*target, row);
  std::uint32_t& index = arrival.IndexIn(*target);
  // The new row doesn't count until the end, so it may be written before the rest is sure.
  const Route::Place* place = route.kept.data();
  const auto keep = [&](const PagedColumn& column, const std::byte* value) {
    if (*place++ == Route::kNowhere) return true;
    const PagedColumn& to = target->columns[place[-1]];
    if (!arrival.OwnedIn(to)) return false;
    CopyBytes(arrival.In(to), value, column.stride);
    return true;
  };
  Departure departure(source.Owned(), from.row);
  if (!FindAdded(route, *target, arrival, cells) || !departure.Prepare(entities, keep))
    return false;

  index = entity.index();
  departure.FillGap(entities, location);
  entities.Move(entity.index(), destination);
  Resize(*target, row + 1);
  DropLastRow(source.Owned());
  state_.progress.revision += commits;
  return true;
}

bool Store::TryDestroy(Entity entity, std::uint64_t commits) {
  EntityIndex& entities = state_.entities;
  const Location location = entities.Find(entity);
  if (!location || state_.catalog->ruled()) return false;
  if (!state_.names.empty() && !state_.names.Of(entity.index()).empty()) return false;
  const RowAddress from = state_.AddressOf(location);
  Cow<Archetype>& source = state_.archetypes[from.archetype];
  if (!source.unique() || !source->plain_bytes || source->columns.size() > Route::kMaxColumns + 1)
    return false;
  Departure departure(source.Owned(), from.row);
  if (!entities.ReadyToDestroy(entity) ||
      !departure.Prepare(entities, [](const PagedColumn&, const std::byte*) { return true; }))
    return false;

  departure.FillGap(entities, location);
  entities.Destroy(entity);
  DropLastRow(source.Owned());
  state_.progress.revision += commits;
  return true;
}

}  // namespace orrery::internal

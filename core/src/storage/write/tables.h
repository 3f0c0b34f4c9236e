#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "storage/state.h"
#include "storage/write/page_owner.h"
#include "storage/write/routes.h"
#include "storage/write/undo_log.h"

namespace orrery::internal {

// One pointer for each of a route's values.
using Values = std::byte* const*;

// Writes the rows of archetypes, and keeps the entity index in step. Each call first does all that
// may fail, and then only moves values, so it is atomic by itself. It has no state of its own.
//
// `kBare` promises that all values are plain bytes and that the undo log is not recording. It only
// lets the compiler leave those cases out.
class Tables {
 public:
  Tables(State& state, PageOwner& pages, UndoLog& undo)
      : state_(state), pages_(pages), undo_(undo) {}

  // These move from the values.
  template <bool kBare>
  Entity Append(const Route& route, Values values);
  template <bool kBare>
  void Move(Entity entity, Location location, const Route& route, Values values);
  template <bool kBare>
  void Erase(Entity entity, Location location);
  void Overwrite(RowAddress at, const ComponentType& type, std::byte* value);

  // Copies from arrays of values. The undo log must be recording, or have a snapshot.
  void AppendMany(const Route& route, Values values, std::span<Entity> spawned);

  // The new page must have the same rows and capacity.
  void ReplacePage(ArchetypeId id, ComponentId component, std::uint32_t page, Page fresh);

  void Undo(const UndoLog::RowsAppended& record) noexcept;
  void Undo(const UndoLog::RowLeft& record) noexcept;
  void Undo(const UndoLog::CellWritten& record) noexcept;
  void Undo(const UndoLog::PageReplaced& record) noexcept;

 private:
  // One row, in any column of its archetype.
  class Row {
   public:
    explicit Row(std::uint32_t row) : page_(row >> kPageRowBits), row_(row % kPageRows) {}

    std::byte* In(const PagedColumn& column) const {
      return column.pages[page_].data() + row_ * column.stride;
    }
    std::uint32_t& IndexIn(const Archetype& archetype) const {
      return reinterpret_cast<std::uint32_t*>(archetype.columns.front().pages[page_].data())[row_];
    }
    // Constructs the value of a row that is being appended.
    template <bool kBare>
    void Fill(PagedColumn& column, std::byte* value) const {
      if constexpr (kBare) return CopyBytes(In(column), value, column.stride);
      column.pages[page_].MoveIn(*column.layout, row_, value);
    }

   private:
    std::size_t page_;
    std::size_t row_;
  };

  void ExpectRoomForEntities(std::size_t count) const {
    if (count > kMaxEntities - state_.entities.alive()) RefuseEntities();
  }
  [[noreturn]] static void RefuseEntities();

  // An Arrival is a new row at the end of an archetype. A Departure is a row that will be removed,
  // and replaced by the last row. All pages that they write to are owned.
  struct Arrival {
    Archetype& archetype;
    std::uint32_t row;
    Location location;
  };
  struct Departure {
    Archetype& archetype;
    RowAddress from;
    Location location;
    std::uint32_t filler;
    Location& filler_location;
  };

  Arrival PrepareArrival(ArchetypeId id);
  template <bool kBare>
  Departure PrepareDeparture(Location location);
  template <bool kBare>
  void Arrive(const Arrival& arrival, Entity entity, const Route& route, Values values);
  template <bool kBare, class F>
  void Depart(const Departure& departure, F take);

  std::uint32_t SaveLostValues(const Departure& departure, const Route* route);
  void AppendRun(const Route& route, Values values, std::size_t first, std::span<Entity> spawned);
  void PopRow(Archetype& archetype) noexcept;

  State& state_;
  PageOwner& pages_;
  UndoLog& undo_;
};

[[gnu::always_inline]] inline Tables::Arrival Tables::PrepareArrival(ArchetypeId id) {
  Archetype* archetype = &state_.archetypes[id].Owned();
  const std::uint32_t end = archetype->size;
  if (end == archetype->capacity || !state_.Owns(archetype->LocationOf(end).chunk())) [[unlikely]] {
    archetype = &pages_.OwnEnd(id);
  }
  return {*archetype, end, archetype->LocationOf(end)};
}

template <bool kBare>
[[gnu::always_inline]] inline Tables::Departure Tables::PrepareDeparture(Location location) {
  if (!state_.Owns(location.chunk())) [[unlikely]] {
    pages_.OwnChunk(location.chunk());
  }
  const RowAddress from = state_.AddressOf(location);
  Archetype& archetype = state_.archetypes[from.archetype].Owned();
  const std::uint32_t last = archetype.size - 1;
  // A bare write only reads the last row.
  if (!kBare) pages_.OwnChunk(archetype.LocationOf(last).chunk());
  const std::uint32_t filler = Row(last).IndexIn(archetype);
  return {archetype, from, location, filler, state_.entities.PrepareMove(filler)};
}

template <bool kBare>
[[gnu::always_inline]] inline void Tables::Arrive(const Arrival& arrival, Entity entity,
                                                  const Route& route, Values values) {
  const Row row(arrival.row);
  row.IndexIn(arrival.archetype) = entity.index();
  state_.Resize(arrival.archetype, arrival.row + 1);
  PagedColumn* const columns = arrival.archetype.columns.data();
  for (const Route::Cell cell : route.cells)
    row.Fill<kBare>(columns[cell.column], values[cell.value]);
}

// Calls `take(value)` for each value that leaves, in the order of the columns.
template <bool kBare, class F>
[[gnu::always_inline]] inline void Tables::Depart(const Departure& departure, F take) {
  Archetype& archetype = departure.archetype;
  const std::uint32_t last = archetype.size - 1;
  const Row gap(departure.from.row);
  const Row filler(last);
  gap.IndexIn(archetype) = departure.filler;
  departure.filler_location = departure.location;
  state_.Resize(archetype, last);
  for (PagedColumn& column : std::span(archetype.columns).subspan(1)) {
    std::byte* const cell = gap.In(column);
    std::byte* const fill = filler.In(column);
    const std::uint32_t stride = column.stride;
    take(cell);
    if constexpr (kBare) {
      if (cell != fill) CopyBytes(cell, fill, stride);
    } else {
      if (cell != fill) MoveAssign(*column.layout, cell, fill);
      column.PageOf(last).Pop(*column.layout, last % kPageRows);
    }
  }
  // While recording, keep emptied chunks until the commit, since an undo needs them.
  if (last % kPageRows == 0 && (kBare || !undo_.recording())) pages_.ReleaseSpareChunks(archetype);
}

template <bool kBare>
[[gnu::always_inline]] inline Entity Tables::Append(const Route& route, Values values) {
  ExpectRoomForEntities(1);
  if (!kBare && route.move_may_throw) undo_.CopyState();
  const Arrival arrival = PrepareArrival(route.to);
  state_.entities.PrepareCreate();
  if (!kBare && undo_.recording()) {
    undo_.Reserve();
    undo_.Add(UndoLog::RowsAppended{route.to, 1});
  }

  const Entity entity = state_.entities.Create(arrival.location);
  Arrive<kBare>(arrival, entity, route, values);
  return entity;
}

template <bool kBare>
[[gnu::always_inline]] inline void Tables::Move(Entity entity, Location location,
                                                const Route& route, Values values) {
  if (!kBare && route.move_may_throw) undo_.CopyState();
  const Arrival arrival = PrepareArrival(route.to);  // First, as it may take a snapshot.
  const Departure departure = PrepareDeparture<kBare>(location);
  Location& own_location = state_.entities.PrepareMove(entity.index());
  if (!kBare && undo_.recording())
    undo_.Add(
        UndoLog::RowLeft{entity, departure.from, route.to, 0, SaveLostValues(departure, &route)});

  Arrive<kBare>(arrival, entity, route, values);
  Depart<kBare>(departure, [row = Row(arrival.row), columns = arrival.archetype.columns.data(),
                            kept = route.kept.data()](std::byte* value) mutable {
    if (const std::uint32_t column = *kept++; column != Route::kDropped)
      row.Fill<kBare>(columns[column], value);
  });
  own_location = arrival.location;
}

template <bool kBare>
[[gnu::always_inline]] inline void Tables::Erase(Entity entity, Location location) {
  if (!kBare && state_[state_.AddressOf(location).archetype].move_may_throw) undo_.CopyState();
  const Departure departure = PrepareDeparture<kBare>(location);
  const EntityIndex::PreparedDestroy prepared = state_.entities.PrepareDestroy(entity);
  const bool recording = !kBare && undo_.recording();
  const std::uint32_t first_saved = recording ? SaveLostValues(departure, nullptr) : 0;

  Depart<kBare>(departure, [](std::byte* /*value*/) {});
  const std::uint32_t overwritten = state_.entities.Destroy(entity, prepared);
  if (recording)
    undo_.Add(UndoLog::RowLeft{entity, departure.from, std::nullopt, overwritten, first_saved});
}

}  // namespace orrery::internal

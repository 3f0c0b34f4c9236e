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
// may fail, and then only moves values, so it is atomic by itself.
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

  template <bool kBare>
  Archetype& PrepareDeparture(RowAddress from, Location location);
  template <bool kBare, class F>
  void CloseGap(Archetype& archetype, std::uint32_t row, Location location, F take);
  std::uint32_t SaveLostValues(const Archetype& archetype, std::uint32_t row, const Route* route);
  void AppendRun(const Route& route, Values values, std::size_t first, std::span<Entity> spawned);
  void PopRow(Archetype& archetype) noexcept;

  State& state_;
  PageOwner& pages_;
  UndoLog& undo_;
};

template <bool kBare>
[[gnu::always_inline]] inline Entity Tables::Append(const Route& route, Values values) {
  ExpectRoomForEntities(1);
  if (!kBare && route.move_may_throw) undo_.Snapshot();
  Archetype& archetype = pages_.OwnEnd(route.to);
  state_.entities.PrepareCreate();
  if (!kBare && undo_.recording()) {
    undo_.Reserve();
    undo_.Add(UndoLog::RowsAppended{route.to, 1});
  }

  const std::uint32_t end = archetype.size;
  const Row row(end);
  const Entity entity = state_.entities.Create(archetype.LocationOf(end));
  row.IndexIn(archetype) = entity.index();
  state_.Resize(archetype, end + 1);
  PagedColumn* const columns = archetype.columns.data();
  for (const Route::Cell cell : route.cells)
    row.Fill<kBare>(columns[cell.column], values[cell.value]);
  return entity;
}

template <bool kBare>
[[gnu::always_inline]] inline void Tables::Move(Entity entity, Location location,
                                                const Route& route, Values values) {
  if (!kBare && route.move_may_throw) undo_.Snapshot();
  const RowAddress from = state_.AddressOf(location);
  Archetype& target = pages_.OwnEnd(route.to);  // First, as it may take a snapshot.
  Archetype& source = PrepareDeparture<kBare>(from, location);
  state_.entities.PrepareMove(entity.index());
  if (!kBare && undo_.recording())
    undo_.Add(
        UndoLog::RowLeft{entity, from, route.to, 0, SaveLostValues(source, from.row, &route)});

  const std::uint32_t end = target.size;
  const Row row(end);
  const Location destination = target.LocationOf(end);
  row.IndexIn(target) = entity.index();
  state_.Resize(target, end + 1);
  PagedColumn* const columns = target.columns.data();
  for (const Route::Cell cell : route.cells)
    row.Fill<kBare>(columns[cell.column], values[cell.value]);
  CloseGap<kBare>(source, from.row, location,
                  [&, kept = route.kept.data()](std::byte* value) mutable {
                    if (const std::uint32_t column = *kept++; column != Route::kDropped)
                      row.Fill<kBare>(columns[column], value);
                  });
  state_.entities.Move(entity.index(), destination);
}

template <bool kBare>
[[gnu::always_inline]] inline void Tables::Erase(Entity entity, Location location) {
  const RowAddress from = state_.AddressOf(location);
  if (!kBare && state_[from.archetype].move_may_throw) undo_.Snapshot();
  Archetype& archetype = PrepareDeparture<kBare>(from, location);
  state_.entities.PrepareDestroy(entity);
  const bool recording = !kBare && undo_.recording();
  const std::uint32_t first_saved = recording ? SaveLostValues(archetype, from.row, nullptr) : 0;

  CloseGap<kBare>(archetype, from.row, location, [](std::byte* /*value*/) {});
  const std::uint32_t overwritten = state_.entities.Destroy(entity);
  if (recording) undo_.Add(UndoLog::RowLeft{entity, from, std::nullopt, overwritten, first_saved});
}

// For a row that will leave, and the last row, which will take its place.
template <bool kBare>
[[gnu::always_inline]] inline Archetype& Tables::PrepareDeparture(RowAddress from,
                                                                  Location location) {
  Archetype& archetype = pages_.OwnChunk(from.archetype, location.chunk());
  const std::uint32_t last = archetype.size - 1;
  // A bare write only reads the last row.
  if (!kBare) pages_.OwnChunk(from.archetype, archetype.LocationOf(last).chunk());
  state_.entities.PrepareMove(Row(last).IndexIn(archetype));
  return archetype;
}

// Calls `take(value)` for each value that leaves, in the order of the columns.
template <bool kBare, class F>
[[gnu::always_inline]] inline void Tables::CloseGap(Archetype& archetype, std::uint32_t row,
                                                    Location location, F take) {
  const std::uint32_t last = archetype.size - 1;
  const Row gap(row);
  const Row filler(last);
  state_.entities.Move(gap.IndexIn(archetype) = filler.IndexIn(archetype), location);
  state_.Resize(archetype, last);
  for (PagedColumn& column : std::span(archetype.columns).subspan(1)) {
    std::byte* const cell = gap.In(column);
    take(cell);
    if constexpr (kBare) {
      if (row != last) CopyBytes(cell, filler.In(column), column.stride);
    } else {
      if (row != last) MoveAssign(*column.layout, cell, filler.In(column));
      column.PageOf(last).Pop(*column.layout, last % kPageRows);
    }
  }
  // An undo needs the chunks that rows left, so then they are kept until the commit.
  if (last % kPageRows == 0 && (kBare || !undo_.recording())) pages_.ReleaseSpareChunks(archetype);
}

}  // namespace orrery::internal

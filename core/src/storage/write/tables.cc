#include "storage/write/tables.h"

#include <algorithm>

#include "orrery/internal/failure.h"

namespace orrery::internal {

void Tables::RefuseEntities() {
  Fail(Reason::kLimitExceeded, "a world can have at most ", kMaxEntities, " entities");
}

// Saves in the undo log the values that the route drops, or all the row's values if there is no
// route. Also reserves room for the record.
std::uint32_t Tables::SaveLostValues(const Departure& departure, const Route* route) {
  const Archetype& archetype = departure.archetype;
  const auto for_each_lost = [&](auto visit) {
    for (std::size_t i = 1; i < archetype.columns.size(); ++i) {
      if (route == nullptr || route->kept[i - 1] == Route::kDropped) visit(archetype.columns[i]);
    }
  };
  const std::uint32_t first = undo_.Reserve();
  for_each_lost([&](const PagedColumn& column) { undo_.ReserveValue(*column.layout); });
  std::uint32_t next = first;
  for_each_lost(
      [&](const PagedColumn& column) { undo_.SaveValue(next++, column.Cell(departure.from.row)); });
  return first;
}

void Tables::Overwrite(RowAddress at, const ComponentType& type, std::byte* value) {
  std::byte* cell = pages_.OwnValue(at, type.id);
  if (undo_.recording()) {
    const std::uint32_t saved = undo_.Reserve();
    undo_.ReserveValue(*type.layout);
    undo_.SaveValue(saved, cell);
    undo_.Add(UndoLog::CellWritten{at, type.id, saved});
  }
  MoveAssign(*type.layout, cell, value);
}

void Tables::AppendMany(const Route& route, Values values, std::span<Entity> spawned) {
  ExpectRoomForEntities(spawned.size());
  for (std::size_t done = 0; done < spawned.size();) {
    const Archetype& archetype = pages_.OwnEnd(route.to);
    const std::size_t run = std::min<std::size_t>(
        spawned.size() - done, archetype.page_capacity() - archetype.size % kPageRows);
    AppendRun(route, values, done, spawned.subspan(done, run));
    done += run;
  }
}

// Appends rows to the last page, which is owned and has room.
void Tables::AppendRun(const Route& route, Values values, std::size_t first,
                       std::span<Entity> spawned) {
  Archetype& archetype = state_.archetypes[route.to].Owned();
  EntityIndex& entities = state_.entities;
  const auto count = static_cast<std::uint32_t>(spawned.size());
  const std::uint32_t row = archetype.size;
  const Location start = archetype.LocationOf(row);
  std::uint32_t* const indices = &Row(row).IndexIn(archetype);
  if (undo_.recording()) undo_.Reserve();

  std::uint32_t created = 0;
  std::size_t filled = 0;
  try {
    for (; created < count; ++created) {
      entities.PrepareCreate();
      const Entity entity = entities.Create({start.chunk(), start.row() + created});
      indices[created] = entity.index();
      spawned[created] = entity;
    }
    for (; filled < route.cells.size(); ++filled) {
      PagedColumn& column = archetype.columns[route.cells[filled].column];
      const std::byte* from = values[route.cells[filled].value] + first * column.stride;
      column.PageOf(row).CopyIn(*column.layout, start.row(), from, count);
    }
  } catch (...) {
    for (const Route::Cell cell : std::span(route.cells).first(filled)) {
      PagedColumn& column = archetype.columns[cell.column];
      for (std::uint32_t i = count; i-- > 0;)
        column.PageOf(row).Pop(*column.layout, start.row() + i);
    }
    while (created-- > 0) entities.UndoCreate(entities.At(indices[created]));
    throw;
  }
  state_.Resize(archetype, row + count);
  if (undo_.recording()) undo_.Add(UndoLog::RowsAppended{route.to, count});
}

void Tables::ReplacePage(ArchetypeId id, ComponentId component, std::uint32_t page, Page fresh) {
  Archetype& archetype = state_.archetypes[id].Mutable();
  if (undo_.recording()) undo_.Reserve();
  Page old = pages_.SwapPage(archetype, *archetype.Find(component), page, std::move(fresh));
  if (!undo_.recording()) return;
  undo_.pages().push_back(std::move(old));
  undo_.Add(UndoLog::PageReplaced{id, component, page});
}

void Tables::Undo(const UndoLog::RowsAppended& record) noexcept {
  Archetype& archetype = state_.archetypes[record.archetype].Mutable();
  for (std::uint32_t i = 0; i < record.count; ++i) {
    state_.entities.UndoCreate(state_.entities.At(archetype.IndexAt(archetype.size - 1)));
    PopRow(archetype);
  }
}

// Sends the row that filled the gap back to the end, and puts the entity where it was.
void Tables::Undo(const UndoLog::RowLeft& record) noexcept {
  Archetype& source = state_.archetypes[record.from.archetype].Mutable();
  Archetype* target = record.to.has_value() ? &state_.archetypes[*record.to].Mutable() : nullptr;
  const std::uint32_t row = record.from.row;
  const std::uint32_t end = source.size;
  Row(end).IndexIn(source) = Row(row).IndexIn(source);
  Row(row).IndexIn(source) = record.entity.index();
  std::uint32_t saved = record.first_saved;
  for (PagedColumn& column : std::span(source.columns).subspan(1)) {
    const PagedColumn* kept = target == nullptr ? nullptr : target->Find(column.component);
    std::byte* value = kept != nullptr ? kept->Cell(target->size - 1) : undo_.saved(saved++);
    column.PageOf(row).ForgetVersion();
    column.PageOf(end).ForgetVersion();
    Row(end).Fill<false>(column, row == end ? value : column.Cell(row));
    if (row != end) MoveAssign(*column.layout, column.Cell(row), value);
  }
  state_.Resize(source, end + 1);
  if (target != nullptr) {
    PopRow(*target);
  } else {
    state_.entities.UndoDestroy(record.entity, record.overwritten);
  }
  state_.entities.Move(source.IndexAt(end), source.LocationOf(end));
  state_.entities.Move(record.entity.index(), source.LocationOf(row));
}

void Tables::Undo(const UndoLog::CellWritten& record) noexcept {
  const PagedColumn& column = *state_[record.at.archetype].Find(record.component);
  column.PageOf(record.at.row).ForgetVersion();
  MoveAssign(*column.layout, column.Cell(record.at.row), undo_.saved(record.saved));
}

void Tables::Undo(const UndoLog::PageReplaced& record) noexcept {
  Archetype& archetype = state_.archetypes[record.archetype].Mutable();
  pages_.SwapPage(archetype, *archetype.Find(record.component), record.page,
                  std::move(undo_.pages().back()));
  undo_.pages().pop_back();
}

void Tables::PopRow(Archetype& archetype) noexcept {
  const std::uint32_t last = archetype.size - 1;
  for (PagedColumn& column : archetype.columns)
    column.PageOf(last).Pop(*column.layout, last % kPageRows);
  state_.Resize(archetype, last);
}

}  // namespace orrery::internal

// Moves all the entities of an archetype at once. They end in the rows that moving them one by one,
// from the first, would have given them.

#include <algorithm>

#include "storage/store.h"

namespace orrery::internal {

bool Store::CanMigrate(ArchetypeId from, std::span<const ComponentId> involved) const {
  // Fewer are quicker to move one by one than the snapshot is to take.
  constexpr std::uint32_t kLeastRows = 256;
  const auto ruled = [&](ComponentId id) {
    return id == kTerminating || (*state_.catalog)[id].ruled();
  };
  return events_ == nullptr && state_[from].size >= kLeastRows && !state_[from].ruled() &&
         std::none_of(involved.begin(), involved.end(), ruled);
}

void Store::Migrate(ArchetypeId from, std::span<ComponentId> removed,
                    std::vector<PagedColumn> added) {
  std::vector<Incoming> ids;
  ids.reserve(added.size());
  for (const PagedColumn& column : added) ids.push_back({column.component, nullptr});
  CheckExchange(state_.entities.At(state_[from].IndexAt(0)), {from, 0}, removed, ids);
  if (removed.empty() && added.empty()) return;
  Snapshot();
  const ArchetypeId to = Target(from, removed, ids);
  Archetype& source = state_.archetypes[from].Mutable();
  while (source.chunks.size() > source.pages_in_use()) ReleaseLastChunk(source);
  // As an archetype, for its Find.
  const Archetype fresh{.columns = std::move(added)};
  state_[to].size == 0 ? HandOverPages(source, fresh, to) : AppendRows(source, fresh, to);
}

// The chunks go along, so the entity index stays as it is.
void Store::HandOverPages(Archetype& source, const Archetype& fresh, ArchetypeId to) {
  Archetype& target = state_.archetypes[to].Mutable();
  while (!target.chunks.empty()) ReleaseLastChunk(target);
  std::swap(target.chunks, source.chunks);
  std::swap(target.capacity, source.capacity);
  Resize(target, source.size);
  Resize(source, 0);
  for (const std::uint32_t chunk : target.chunks) state_.chunks[chunk].archetype = to;
  for (PagedColumn& column : target.columns) {
    if (PagedColumn* kept = source.Find(column.component)) {
      std::swap(column.pages, kept->pages);
      continue;
    }
    column.pages.resize(target.chunks.size());
    for (std::uint32_t page = 0; page < target.chunks.size(); ++page) {
      const Page& values = fresh.Find(column.component)->pages[page];
      const std::uint32_t rows = target.RowsIn(page);
      const std::uint32_t room = target.page_capacity();
      SwapPage(target, column, page,
               rows == room ? values : values.Clone(column.layout, rows, room));
    }
  }
  for (PagedColumn& lost : source.columns) {
    for (std::uint32_t page = 0; page < lost.pages.size(); ++page)
      SwapPage(target, lost, page, Page());
    lost.pages.clear();
  }
}

void Store::AppendRows(Archetype& source, const Archetype& fresh, ArchetypeId to) {
  for (std::uint32_t done = 0; done < source.size;) {
    Archetype& target = PrepareAppend(to);
    const std::uint32_t row = target.size;
    const std::uint32_t count = std::min({source.size - done, kPageRows - done % kPageRows,
                                          target.page_capacity() - row % kPageRows});
    for (PagedColumn& column : target.columns) {
      const PagedColumn* kept = source.Find(column.component);
      const PagedColumn& values = kept != nullptr ? *kept : *fresh.Find(column.component);
      column.PageOf(row).CopyIn(*column.layout, row % kPageRows, values.Cell(done), count);
    }
    Resize(target, row + count);
    const Location start = LocationOf(target, row);
    const std::uint32_t* indices = target.IndicesIn(row / kPageRows) + start.row();
    for (std::uint32_t i = 0; i < count; ++i) {
      state_.entities.PrepareMove(indices[i]);
      state_.entities.Move(indices[i], {start.chunk(), start.row() + i});
    }
    done += count;
  }
  Resize(source, 0);
  while (!source.chunks.empty()) ReleaseLastChunk(source);
}

}  // namespace orrery::internal

#include "storage/write/schema/migration.h"

#include <algorithm>

#include "storage/write/type_hook.h"

namespace orrery::internal {
namespace {

// Moves the pages together with their chunks, so the entity index needs no change.
void HandOverPages(Store& store, Archetype& source, const Archetype& fresh, ArchetypeId to) {
  State& state = store.state;
  Archetype& target = state.archetypes[to].Mutable();
  while (!target.chunks.empty()) store.pages.ReleaseLastChunk(target);
  std::swap(target.chunks, source.chunks);
  std::swap(target.capacity, source.capacity);
  state.Resize(target, source.size);
  state.Resize(source, 0);
  for (const std::uint32_t chunk : target.chunks) state.chunks[chunk].archetype = to;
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
      store.pages.SwapPage(target, column, page,
                           rows == room ? values : values.Clone(column.layout, rows, room));
    }
  }
  for (PagedColumn& lost : source.columns) {
    for (std::uint32_t page = 0; page < lost.pages.size(); ++page)
      store.pages.SwapPage(target, lost, page, Page());
    lost.pages.clear();
  }
  state.epoch.End();
  for (const std::uint32_t chunk : target.chunks)
    store.pages.directory().RefreshChunk(state, chunk);
}

void CopyRowsOver(Store& store, Archetype& source, const Archetype& fresh, ArchetypeId to) {
  State& state = store.state;
  for (std::uint32_t done = 0; done < source.size;) {
    Archetype& target = store.pages.OwnEnd(to);
    const std::uint32_t row = target.size;
    const std::uint32_t count = std::min({source.size - done, kPageRows - done % kPageRows,
                                          target.page_capacity() - row % kPageRows});
    for (PagedColumn& column : target.columns) {
      const PagedColumn* kept = source.Find(column.component);
      const PagedColumn& values = kept != nullptr ? *kept : *fresh.Find(column.component);
      column.PageOf(row).CopyIn(*column.layout, row % kPageRows, values.Cell(done), count);
    }
    state.Resize(target, row + count);
    const Location start = target.LocationOf(row);
    const std::uint32_t* indices = target.IndicesIn(row / kPageRows) + start.row();
    for (std::uint32_t i = 0; i < count; ++i) {
      state.entities.PrepareMove(indices[i]);
      state.entities.Move(indices[i], {start.chunk(), start.row() + i});
    }
    done += count;
  }
  state.Resize(source, 0);
  while (!source.chunks.empty()) store.pages.ReleaseLastChunk(source);
}

}  // namespace

bool CanMigrate(const Transaction& transaction, ArchetypeId from, Routes::Ids removed,
                Routes::Ids added) {
  // With fewer rows, moving them one by one is faster than taking the snapshot.
  constexpr std::uint32_t kLeastRows = 256;
  const State& state = transaction.state();
  if (state[from].size < kLeastRows) return false;
  const auto is_plain = [&](ComponentId id) {
    const ComponentType& type = (*state.catalog)[id];
    return !type.side() && !HasHooks(type) && !type.options().finalizer;
  };
  const Event event{.kind = removed.empty() ? Event::Kind::kAdd
                            : added.empty() ? Event::Kind::kRemove
                                            : Event::Kind::kExchange,
                    .entity = {},
                    .added = {added.begin(), added.end()},
                    .removed = {removed.begin(), removed.end()}};
  return std::all_of(removed.begin(), removed.end(), is_plain) &&
         std::all_of(added.begin(), added.end(), is_plain) &&
         !transaction.store().events.Wants(event);
}

void Migrate(Transaction& transaction, ArchetypeId from, Routes::Ids removed,
             std::vector<PagedColumn> added) {
  Store& store = transaction.store();
  State& state = store.state;
  std::vector<ComponentId> ids;
  ids.reserve(added.size());
  for (const PagedColumn& column : added) ids.push_back(column.component);
  const Route& route =
      store.routes.ForExchange(state.entities.At(state[from].IndexAt(0)), removed, ids);
  if (!route.moves) return;
  store.undo.CopyState();
  Archetype& source = state.archetypes[from].Mutable();
  while (source.chunks.size() > source.pages_in_use()) store.pages.ReleaseLastChunk(source);
  // Wrap the columns in an Archetype, to use its Find.
  const Archetype fresh{.columns = std::move(added)};
  state[route.to].size == 0 ? HandOverPages(store, source, fresh, route.to)
                            : CopyRowsOver(store, source, fresh, route.to);
}

}  // namespace orrery::internal

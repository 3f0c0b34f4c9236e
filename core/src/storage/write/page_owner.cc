#include "storage/write/page_owner.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "orrery/internal/failure.h"

namespace orrery::internal {

Archetype& PageOwner::OwnEnd(ArchetypeId id) {
  if (state_[id].size == state_[id].capacity) Grow(id);
  OwnChunk(state_[id].LocationOf(state_[id].size).chunk());
  return state_.archetypes[id].Owned();
}

void PageOwner::OwnChunk(std::uint32_t chunk) {
  if (state_.Owns(chunk)) return;
  State::Chunk& place = state_.chunks[chunk];
  Archetype& archetype = state_.archetypes[place.archetype].Mutable();
  for (PagedColumn& column : archetype.columns) Own(archetype, column, place.page);
  place.owned_in = state_.epoch.number();
}

void PageOwner::Own(Archetype& archetype, PagedColumn& column, std::uint32_t page) {
  if (column.pages[page].TryOwn()) return;
  Page copy =
      column.pages[page].Clone(column.layout, archetype.RowsIn(page), archetype.page_capacity());
  if (observer_ != nullptr) observer_->OnPageCopied(column.pages[page]);
  SwapPage(archetype, column, page, std::move(copy));
}

std::byte* PageOwner::OwnPage(ArchetypeId id, ComponentId component, std::uint32_t page) {
  Archetype& archetype = state_.archetypes[id].Mutable();
  PagedColumn* column = archetype.Find(component);
  if (column == nullptr) return nullptr;
  Own(archetype, *column, page);
  return column->pages[page].data();
}

std::byte* PageOwner::OwnValue(RowAddress at, ComponentId component) {
  if (state_.SideTableOf(component) != nullptr)
    return OwnSide(component).values->Writable(state_.IndexAt(at), observer_);
  Archetype& archetype = state_.archetypes[at.archetype].Mutable();
  PagedColumn* column = archetype.Find(component);
  if (column == nullptr) return TagAddress();
  // Check the chunk first: it is likely in the cache, while a page's header costs another miss.
  if (!state_.Owns(archetype.chunks[at.row / kPageRows]))
    Own(archetype, *column, at.row / kPageRows);
  return column->Cell(at.row);
}

void PageOwner::CopySide(ComponentId id) {
  state_.side_storage[static_cast<std::size_t>(id)]->Mutable();
  directory_.SetSide(id, state_.SideTableOf(id));
}

Page PageOwner::SwapPage(const Archetype& archetype, PagedColumn& column, std::uint32_t page,
                         Page fresh) noexcept {
  state_.chunks[archetype.chunks[page]].owned_in = 0;
  directory_.SetPage(column.component, archetype.chunks[page], fresh.data());
  ++swaps_;
  std::swap(column.pages[page], fresh);
  return fresh;
}

void PageOwner::Grow(ArchetypeId id) {
  // Take a snapshot if the log holds old pages, which would be too small for the grown column.
  if (state_[id].capacity < kPageRows && !undo_.pages().empty()) undo_.CopyState();
  Archetype& archetype = state_.archetypes[id].Mutable();
  const bool small = archetype.capacity < kPageRows;
  const std::uint32_t rows = small ? std::max(1U, archetype.capacity * 2) : kPageRows;
  const bool new_chunk = !small || archetype.chunks.empty();
  const auto page = static_cast<std::uint32_t>(new_chunk ? archetype.chunks.size() : 0);

  std::vector<Page> fresh;
  for (PagedColumn& column : archetype.columns) {
    fresh.push_back(new_chunk ? Page::ForRows(column.layout, rows)
                              : column.pages[0].Clone(column.layout, archetype.size, rows));
    column.pages.reserve(std::bit_ceil(page + 1));
  }
  if (new_chunk) {
    archetype.chunks.reserve(std::bit_ceil(page + 1));
    if (state_.free_chunk == 0) {
      if (state_.chunks.size() == Location::kMaxChunks) {
        Fail(Reason::kLimitExceeded, "the world has run out of pages");
      }
      directory_.ReserveChunks(state_.chunks.size() + 1);
      state_.chunks.emplace_back();
      state_.free_chunk = static_cast<std::uint32_t>(state_.chunks.size() - 1);
    }
    const std::uint32_t chunk = state_.free_chunk;
    state_.free_chunk = std::exchange(state_.chunks[chunk], {id, page}).page;
    archetype.chunks.push_back(chunk);
    for (PagedColumn& column : archetype.columns) column.pages.emplace_back();
  }
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    SwapPage(archetype, archetype.columns[i], page, std::move(fresh[i]));
  }
  archetype.capacity = page * kPageRows + rows;
  if (new_chunk) directory_.RefreshChunk(state_, archetype.chunks.back());
}

void PageOwner::ReleaseLastChunk(Archetype& archetype) noexcept {
  const auto page = static_cast<std::uint32_t>(archetype.chunks.size() - 1);
  for (PagedColumn& column : archetype.columns) {
    SwapPage(archetype, column, page, Page());
    column.pages.pop_back();
  }
  const std::uint32_t chunk = archetype.chunks.back();
  archetype.chunks.pop_back();
  archetype.capacity = page * kPageRows;
  state_.chunks[chunk] = {.page = std::exchange(state_.free_chunk, chunk)};
}

void PageOwner::ReleaseSpareChunks(Archetype& archetype) noexcept {
  while (archetype.chunks.size() > archetype.pages_in_use() + 1) ReleaseLastChunk(archetype);
}

}  // namespace orrery::internal

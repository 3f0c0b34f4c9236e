// How the Store gets, copies and gives back pages.

#include <bit>

#include "orrery/internal/failure.h"
#include "storage/store.h"

namespace orrery::internal {

std::byte* Store::WritablePage(ArchetypeId archetype, ComponentId component, std::uint32_t page) {
  Archetype& writable = state_.archetypes[archetype].Mutable();
  PagedColumn& column = *writable.Find(component);
  PreparePage(writable, column, page);
  return column.pages[page].data();
}

std::byte* Store::WritableValue(RowAddress at, ComponentId component) {
  if (state_.SideTableOf(component) != nullptr) {
    return WritableAnnex(component).values->Writable(state_.IndexAt(at), observer_);
  }
  const PagedColumn* column = state_[at.archetype].Find(component);
  if (column == nullptr) return TagAddress();
  const std::size_t offset = std::size_t{at.row % kPageRows} * column->stride;
  return WritablePage(at.archetype, component, at.row / kPageRows) + offset;
}

void Store::ReplacePage(ArchetypeId archetype, ComponentId component, std::uint32_t page,
                        Page fresh) {
  Archetype& writable = state_.archetypes[archetype].Mutable();
  if (journaling_) {
    journal_.Prepare();
    journal_.PreparePage();
  }
  Page old = SwapPage(writable, *writable.Find(component), page, std::move(fresh));
  if (!journaling_) return;
  journal_.pages().push_back(std::move(old));
  journal_.Add({.kind = Journal::Kind::kPageReplaced,
                .from = {archetype, page * kPageRows},
                .component = component});
}

void Store::ReplaceResource(ComponentId resource, Page value) {
  Page& page = state_.resources.at(resource);
  CheckRefs(state_, (*state_.catalog)[resource], value.data(), page.data());
  if (journaling_) {
    journal_.Prepare();
    journal_.PreparePage();
    journal_.pages().push_back(std::move(page));
    journal_.Add({.kind = Journal::Kind::kResourceReplaced, .component = resource});
  }
  page = std::move(value);
}

void Store::SpeedUpFinds(const ComponentType& type) {
  const std::uint32_t index = type.layout->type_index;
  if (type.side()) return state_.locator.AddSide(index, state_.SideTableOf(type.id));
  if (!state_.locator.AddTable(index, state_.chunks.size())) return;
  for (const Cow<Archetype>& archetype : state_.archetypes) {
    const PagedColumn* column = archetype->Find(type.id);
    for (std::size_t page = 0; column != nullptr && page < column->pages.size(); ++page) {
      state_.locator.Set(index, archetype->chunks[page], column->pages[page].data());
    }
  }
}

void Store::CopyAnnex(ComponentId id) {
  state_.side_storage[static_cast<std::size_t>(id)]->Mutable();
  state_.locator.MoveSide((*state_.catalog)[id].layout->type_index, state_.SideTableOf(id));
}

void Store::CopyPage(Archetype& archetype, PagedColumn& column, std::uint32_t page) {
  Page copy =
      column.pages[page].Clone(column.layout, archetype.RowsIn(page), archetype.page_capacity());
  if (observer_ != nullptr) observer_->OnPageCopied(column.pages[page]);
  SwapPage(archetype, column, page, std::move(copy));
}

Page Store::SwapPage(const Archetype& archetype, PagedColumn& column, std::uint32_t page,
                     Page fresh) noexcept {
  state_.locator.Set(column.layout->type_index, archetype.chunks[page], fresh.data());
  std::swap(column.pages[page], fresh);
  return fresh;
}

void Store::Grow(ArchetypeId id, Archetype& archetype) {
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
      state_.locator.Reserve(state_.chunks.size() + 1);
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
}

void Store::ReleaseLastChunk(Archetype& archetype) noexcept {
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

// One empty chunk stays, or an entity that comes and goes at the edge would allocate each time.
void Store::ReleaseSpareChunks(Archetype& archetype) noexcept {
  while (archetype.chunks.size() > archetype.pages_in_use() + 1) ReleaseLastChunk(archetype);
}

}  // namespace orrery::internal

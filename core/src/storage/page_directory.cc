#include "orrery/internal/page_directory.h"

#include <algorithm>
#include <bit>

#include "storage/state.h"

namespace orrery::internal {
namespace {

std::byte* PageOrTag(const State& state, ArchetypeId id, std::uint32_t page,
                     ComponentId component) {
  if (component == ComponentId::kNone || !state.graph.Contains(id, component)) return nullptr;
  const PagedColumn* column = state[id].Find(component);
  return column == nullptr ? TagAddress() : column->pages[page].data();
}

}  // namespace

const PageDirectory::Entry& PageDirectory::List(const State& state, TypeKey key) {
  const std::scoped_lock lock(mutex_);
  if (const Entry* known = Find(key)) return *known;
  if (overflow_.pages != nullptr) return overflow_;

  std::size_t at = key % kSlots;
  while (entries_[at].key != kNoType) at = (at + 1) % kSlots;
  Entry& entry = listed_.size() == kMostTypes ? overflow_ : entries_[at];
  ReserveChunks(state.chunks.size());
  listed_.reserve(kMostTypes + 1);
  entry.pages = std::make_unique<PageSlot[]>(table_length_);
  listed_.push_back(&entry);
  if (&entry == &overflow_) return entry;
  Refresh(state, key, entry);
  entry.key.store(key, std::memory_order_release);
  return entry;
}

void PageDirectory::NoteMiss(const State& state, TypeKey key) noexcept {
  constexpr std::uint32_t kMissesForTable = 64;
  if (Find(key) != nullptr) return;
  // Not an atomic increment, since losing a count to another thread does no harm.
  const std::uint32_t misses = misses_.load(std::memory_order_relaxed) + 1;
  misses_.store(misses, std::memory_order_relaxed);
  if (misses % kMissesForTable != 0) return;
  try {
    List(state, key);
  } catch (const std::bad_alloc&) {
    // The call works without a table.
  }
}

void PageDirectory::ReserveChunks(std::size_t chunks) {
  if (chunks <= table_length_) return;
  for (Entry* entry : listed_) {
    auto longer = std::make_unique<PageSlot[]>(std::bit_ceil(chunks));
    std::copy_n(entry->pages.get(), table_length_, longer.get());
    entry->pages = std::move(longer);
  }
  table_length_ = std::bit_ceil(chunks);
}

void PageDirectory::RefreshChunk(const State& state, std::uint32_t chunk) noexcept {
  const State::Chunk& place = state.chunks[chunk];
  for (Entry* entry : listed_)
    entry->pages[chunk] = {PageOrTag(state, place.archetype, place.page, entry->id)};
}

void PageDirectory::SetPage(ComponentId component, std::uint32_t chunk, std::byte* data) noexcept {
  for (Entry* entry : listed_) {
    if (entry->id == component && entry->complete()) entry->pages[chunk] = {data};
  }
}

void PageDirectory::SetSide(ComponentId component, const SideTable* values) noexcept {
  for (Entry* entry : listed_) {
    if (entry->id == component) entry->side = values;
  }
}

void PageDirectory::RefreshType(const State& state, TypeKey key) noexcept {
  if (const Entry* entry = Find(key)) Refresh(state, key, const_cast<Entry&>(*entry));
}

void PageDirectory::RefreshAll(const State& state) noexcept {
  for (Entry* entry : listed_) Refresh(state, entry->key, *entry);
}

void PageDirectory::Refresh(const State& state, TypeKey key, Entry& entry) const noexcept {
  const ComponentType* type = state.catalog->FindBound(key);
  const bool listable = type != nullptr && !type->dropped && type->role() == TypeRole::kComponent &&
                        !type->is_family();
  entry.id = listable ? type->id : ComponentId::kNone;
  entry.side = listable ? state.SideTableOf(type->id) : nullptr;
  entry.indexed = listable && type->options().storage == Storage::kIndexed;
  std::fill_n(entry.pages.get(), table_length_, PageSlot());
  for (ArchetypeId id = 0; listable && id < state.archetypes.size(); ++id) {
    for (std::uint32_t page = 0; page < state[id].chunks.size(); ++page)
      entry.pages[state[id].chunks[page]] = {PageOrTag(state, id, page, entry.id)};
  }
}

void PageDirectory::AllowWrites(const State& state, TypeKey key, std::uint32_t chunk) noexcept {
  NoteMiss(state, key);
  const Entry* entry = Find(key);
  if (entry != nullptr && entry->complete()) entry->pages[chunk].writable_in = state.epoch.number();
}

}  // namespace orrery::internal

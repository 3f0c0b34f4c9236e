#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <type_traits>
#include <vector>

#include "orrery/internal/reflect.h"
#include "orrery/internal/side_table.h"
#include "orrery/internal/state_head.h"

namespace orrery::internal {

struct State;

// Maps a C++ type and a chunk directly to the page, so that Find and Set are a few inline
// instructions. It owns no page. A table for every type would take too much memory, so it lists
// only the types that are asked for often.
class PageDirectory {
 public:
  struct PageSlot {
    std::byte* data = nullptr;      // Null if the chunk's entities lack the component.
    std::uint64_t writable_in = 0;  // The ownership epoch in which a plain store is a valid write.
  };

  // One type. An entry keeps its address and its key for the life of the directory.
  struct Entry {
    // Null if the entity is dead or lacks T, or if the entry is not complete.
    template <class T>
    [[gnu::always_inline]] const T* Find(const EntityIndex& entities, Entity entity) const {
      // The world may store T differently than declared, so this only says where to look first.
      constexpr Storage kDeclared = OptionsOf<T>().storage;
      if constexpr (kDeclared == Storage::kIndexed && !std::is_empty_v<T>) {
        if (indexed) [[likely]] {
          return side->FindIndexed<T>(entity);
        }
      }
      const Location at = entities.Find(entity);
      if (kDeclared == Storage::kTable || side == nullptr) {
        if (const std::byte* page = pages[at.chunk()].data) [[likely]] {
          return reinterpret_cast<const T*>(page) + (std::is_empty_v<T> ? 0 : at.row());
        }
      }
      return side != nullptr && at ? side->FindAs<T>(entity.index()) : nullptr;
    }

    // Returns the entity's value and counts a commit, if a plain store is all that the write needs.
    // Otherwise returns null.
    template <class T>
    [[gnu::always_inline]] T* FindWritable(StateHead& state, Entity entity) const {
      const Location at = state.entities.Find(entity);
      const PageSlot& page = pages[at.chunk()];
      if (page.writable_in != state.epoch.number()) [[unlikely]] {
        return nullptr;
      }
      state.progress.CountCommit();
      T* const first = reinterpret_cast<T*>(page.data);
      if (first == nullptr) __builtin_unreachable();
      return first + at.row();
    }

    // Whether the world has a component that is bound to the type, and this entry lists all its
    // values.
    bool complete() const { return id != ComponentId::kNone; }

    std::atomic<TypeKey> key = kNoType;
    std::unique_ptr<PageSlot[]> pages;  // By chunk.
    const SideTable* side = nullptr;
    ComponentId id = ComponentId::kNone;
    bool indexed = false;
  };

  // Null if the type is not listed.
  [[gnu::always_inline]] const Entry* Find(TypeKey key) const {
    const Entry* entry = &entries_[key % kSlots];
    for (TypeKey held = 0; (held = entry->key.load(std::memory_order_acquire)) != key;)
      [[unlikely]] {
        if (held == kNoType) return nullptr;
        entry = entry == &entries_.back() ? entries_.data() : entry + 1;
      }
    if (entry == nullptr) __builtin_unreachable();
    return entry;
  }

  // List and NoteMiss may be called from many threads while nothing writes.

  // Lists the type. If there is no room, returns an entry that is never complete.
  const Entry& List(const State& state, TypeKey key);
  // Counts a call that had no entry for its type, and periodically lists the type.
  void NoteMiss(const State& state, TypeKey key) noexcept;

  // The rest keep the entries up to date as the state changes.

  void ReserveChunks(std::size_t chunks);
  // After a chunk was given to an archetype.
  void RefreshChunk(const State& state, std::uint32_t chunk) noexcept;
  void SetPage(ComponentId component, std::uint32_t chunk, std::byte* data) noexcept;
  void SetSide(ComponentId component, const SideTable* values) noexcept;
  // After the type was bound or dropped.
  void RefreshType(const State& state, TypeKey key) noexcept;
  void RefreshAll(const State& state) noexcept;

  // Lets FindWritable return the page until the epoch ends.
  void AllowWrites(const State& state, TypeKey key, std::uint32_t chunk) noexcept;

 private:
  static constexpr std::size_t kSlots = 64;
  static constexpr std::size_t kMostTypes = 48;

  void Refresh(const State& state, TypeKey key, Entry& entry) const noexcept;

  std::array<Entry, kSlots> entries_;  // A hash table with linear probing.
  Entry overflow_;
  std::atomic<std::uint32_t> misses_ = 0;

  std::mutex mutex_;            // Is held by List.
  std::vector<Entry*> listed_;  // The entries that have a `pages` table.
  std::size_t table_length_ = 0;
};

}  // namespace orrery::internal

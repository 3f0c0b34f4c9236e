#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "orrery/entity.h"
#include "orrery/internal/paged_array.h"

namespace orrery::internal {

// Where an entity's row is. A chunk is a page's worth of one archetype's rows, numbered from 1
// across the world; chunk 0 is the null location.
class Location {
 public:
  static constexpr std::uint32_t kMaxChunks = 1 << (32 - kPageRowBits);

  Location() = default;
  Location(std::uint32_t chunk, std::uint32_t row) : bits_(chunk << kPageRowBits | row) {}

  std::uint32_t chunk() const { return bits_ >> kPageRowBits; }
  std::uint32_t row() const { return bits_ & (kPageRows - 1); }
  explicit operator bool() const { return bits_ != 0; }

 private:
  std::uint32_t bits_ = 0;
};

// Allocates entity handles, and maps each living entity to its location. The most recently freed
// slot is reused first. Each change has a Prepare step that may fail; the change itself and its
// undo can't.
class EntityIndex {
  struct Slot {
    std::uint32_t generation;
    Location location;
  };

 public:
  explicit EntityIndex(std::uint32_t first_generation = 1) : first_generation_(first_generation) {}

  // The null location if the entity is not alive.
  Location Find(Entity entity) const {
    if (entity.index() >= slots_.size()) [[unlikely]] {
      return {};
    }
    const Slot& slot = slots_[entity.index()];
    if (slot.generation != entity.generation()) [[unlikely]] {
      return {};
    }
    return slot.location;
  }

  // Prefetches what Find will read. GCC drops a call that does nothing else, unless it is inlined.
  [[gnu::always_inline]] void Prefetch(Entity entity) const {
    if (entity.index() < slots_.size()) __builtin_prefetch(&slots_[entity.index()]);
  }

  // The entity in a slot. For a free slot, the handle that its next entity will get.
  Entity At(std::uint32_t index) const { return {index, slots_[index].generation}; }

  // The null location if the slot is free.
  Location LocationAt(std::uint32_t index) const { return slots_[index].location; }

  std::uint32_t alive() const { return alive_; }
  std::uint32_t recycled() const { return free_.size(); }
  std::uint32_t slots() const { return slots_.size(); }
  std::size_t capacity() const { return slots_.capacity(); }
  std::size_t bytes() const {
    return slots_.capacity() * sizeof(Slot) + free_.capacity() * sizeof(std::uint32_t);
  }

  std::size_t BytesApart(const EntityIndex& other) const {
    return slots_.BytesApart(other.slots_) + free_.BytesApart(other.free_);
  }

  void PrepareCreate() {
    free_.size() > 0 ? slots_.Prepare(free_[free_.size() - 1]) : slots_.PreparePush();
  }
  Entity Create(Location location) {
    ++alive_;
    if (free_.size() == 0) {
      slots_.Push({first_generation_, location});
      return {slots_.size() - 1, first_generation_};
    }
    const std::uint32_t index = free_.Pop();
    slots_[index].location = location;
    return At(index);
  }
  void UndoCreate(Entity entity) {
    --alive_;
    if (entity.generation() == first_generation_) {
      slots_.Pop();
    } else {
      slots_[entity.index()].location = {};
      free_.Extend();
    }
  }

  // The caller may assign to the result instead of calling Move.
  Location& PrepareMove(std::uint32_t index) { return slots_.Prepare(index).location; }
  void Move(std::uint32_t index, Location location) { slots_[index].location = location; }

  struct PreparedDestroy {
    Slot& slot;
    std::uint32_t& free_entry;
  };
  [[gnu::always_inline]] PreparedDestroy PrepareDestroy(Entity entity) {
    return {slots_.Prepare(entity.index()), free_.PreparePush()};
  }

  // Returns what UndoDestroy needs: the entry of the free list that was overwritten.
  std::uint32_t Destroy(Entity entity, PreparedDestroy prepared) {
    --alive_;
    prepared.slot.location = {};
    if (entity.generation() == kLastGeneration) return 0;  // The slot is retired.
    prepared.slot.generation = entity.generation() + 1;
    free_.Extend();
    return std::exchange(prepared.free_entry, entity.index());
  }

  void UndoDestroy(Entity entity, std::uint32_t overwritten) {
    ++alive_;
    slots_[entity.index()].generation = entity.generation();
    if (entity.generation() == kLastGeneration) return;
    free_.Pop();
    free_[free_.size()] = overwritten;
  }

  // An empty index, in which no handle from this index will ever be alive.
  EntityIndex Emptied() const;

  // For snapshots. The free list's last entry is used first.
  std::uint32_t first_generation() const { return first_generation_; }
  std::uint32_t FreeAt(std::uint32_t at) const { return free_[at]; }
  void RestoreSlot(std::uint32_t generation) {
    slots_.PreparePush();
    slots_.Push({generation, {}});
  }
  void RestoreFree(std::uint32_t index) {
    free_.PreparePush();
    free_.Push(index);
  }
  void RestoreEntity(std::uint32_t index, Location location) {
    ++alive_;
    Move(index, location);
  }
  // Whether each restored slot is exactly one of alive, free and retired.
  bool Restored() const;

  // Releases the free list's spare pages. It can't be undone.
  void Shrink() { free_.Shrink(); }

 private:
  static constexpr std::uint32_t kLastGeneration = std::numeric_limits<std::uint32_t>::max();

  PagedArray<Slot> slots_;
  PagedArray<std::uint32_t> free_;
  std::uint32_t alive_ = 0;
  std::uint32_t first_generation_;
};

}  // namespace orrery::internal

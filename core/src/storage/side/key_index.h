#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <utility>

#include "orrery/entity.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/slot_array.h"
#include "storage/side/side_table_writes.h"

namespace orrery::internal {

// The entities that have each code of an IndexKey: a hash table whose slots each begin a doubly
// linked list. A bucket of slots is one cache line, and a search probes the next bucket only if
// some code overflowed into it. A code's slot and the order in a list are arbitrary, and no result
// may depend on them.
class KeyIndex {
 public:
  struct Slot {
    std::uint64_t code = 0;
    Entity first;  // Null if the slot is empty.

    friend bool operator==(const Slot&, const Slot&) = default;
  };
  using Slots = SlotArray<Slot>;

  KeyIndex();

  // The seed is random, so that nobody can choose keys that collide.
  std::uint64_t seed() const { return seed_; }

  std::uint64_t entities() const { return entities_; }
  std::uint64_t codes() const { return codes_; }

  std::size_t BytesApart(const KeyIndex& other) const {
    return slots_.BytesApart(other.slots_) + passing_.BytesApart(other.passing_) +
           next_.BytesApart(other.next_) + previous_.BytesApart(other.previous_) +
           hints_.BytesApart(other.hints_);
  }

  // One of the entities that have the code, or null.
  [[gnu::always_inline]] Entity First(std::uint64_t code) const {
    const Slot* bucket = slots_.Find(HomeOf(code));
    if (bucket == nullptr) return {};
    // Without a branch on which slot it is, the next search need not wait for this one's memory.
    std::uint64_t found = 0;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kBucketSlots; ++i)
      found |=
          std::bit_cast<std::uint64_t>(bucket[i].first) & -std::uint64_t{bucket[i].code == code};
    if (found != 0) [[likely]] {
      return std::bit_cast<Entity>(found);
    }
    const std::optional<Position> at = Find(code);
    return at.has_value() ? slots_[at->slot].first : Entity();
  }

  // Whether the entity in that slot is not the last of its list.
  bool HasNext(std::uint32_t index) const { return next_[index] != 0; }

  // Calls `visit(index)` for each entity that has the code, until it returns false.
  template <class F>
  void ForEach(std::uint64_t code, F visit) const {
    const Entity first = First(code);
    for (std::uint32_t at = first ? first.index() + 1 : 0; at != 0 && visit(at - 1);)
      at = next_[at - 1];
  }

  // Prefetches what a call for that code will read.
  [[gnu::always_inline]] void Prefetch(std::uint64_t code) const {
    __builtin_prefetch(slots_.Find(HomeOf(code)));
    __builtin_prefetch(passing_.Find(HomeOf(code) / kBucketSlots));
  }
  [[gnu::always_inline]] void Prefetch(Entity entity) const {
    __builtin_prefetch(hints_.Find(entity.index()));
  }

  // Returns whether another entity has the code.
  template <class Log>
  bool Insert(std::uint64_t code, Entity entity, Log& log) {
    if (codes_ >= (mask_ + 1) / 8 * 5) Resize(2 * (mask_ + 1), log);
    const std::optional<Position> taken = Find(code);
    const Position at = taken.has_value() ? *taken : FindRoom(code);
    Slot& slot = slots_.Writable(at.slot);
    const Entity next = slot.first;
    if (next) {
      ForgetHint(next.index());
      log.Set(next_.Writable(entity.index()), next.index() + 1);
      log.Set(previous_.Writable(next.index()), entity.index() + 1);
    } else {
      CountPassing(at, 1, log);
      log.Set(slot.code, code);
      log.Set(codes_, codes_ + 1);
    }
    log.Set(slot.first, entity);
    log.Set(entities_, entities_ + 1);
    return static_cast<bool>(next);
  }

  // `handle_at(index)` gives a living entity's handle.
  template <class F, class Log>
  void Erase(std::uint64_t code, std::uint32_t index, F handle_at, Log& log) {
    ForgetHint(index);
    const std::uint32_t next = next_[index];
    const std::uint32_t previous = previous_[index];
    if (next != 0) {
      log.Set(previous_.Writable(next - 1), previous);
      log.Set(next_.Writable(index), 0);
    }
    if (previous != 0) {
      log.Set(next_.Writable(previous - 1), next);
      log.Set(previous_.Writable(index), 0);
    } else if (next != 0) {
      log.Set(slots_.Writable(Find(code)->slot).first, handle_at(next - 1));
    } else {
      const Position at = *Find(code);
      CountPassing(at, -1, log);
      log.Set(slots_.Writable(at.slot).first, Entity());
      log.Set(codes_, codes_ - 1);
    }
    log.Set(entities_, entities_ - 1);
  }

  // The fast path for changing an entity's code. It succeeds if the code is unchanged, or if no
  // other entity has the old or the new code. If it returns false or throws, nothing has changed.
  // It can't be undone.
  //
  // Reading the row, the old key and the old slot takes three dependent cache misses. So a recoded
  // entity keeps a hint of its slot, and later calls skip `old_code()`.
  template <class F>
  bool TryRecode(Entity entity, std::uint64_t code, F old_code) {
    const std::uint32_t index = entity.index();
    Position from = hints_[index];
    if (from.home-- == 0) {
      const std::optional<std::uint64_t> old = old_code();
      if (old == code) return true;
      if (!old.has_value() || (codes_ != entities_ && (next_[index] | previous_[index]) != 0))
        return false;
      from = *Find(*old);
    }
    if (const std::optional<Position> taken = Find(code)) return taken->slot == from.slot;
    const Position to = FindRoom(code);

    Slot& vacated = slots_.Writable(from.slot);
    Slot& filled = slots_.Writable(to.slot);
    Hint& hint = hints_.Writable(index);
    NoUndo no_undo;
    for (const Position at : {from, to}) CountPassing(at, 0, no_undo);  // Owns the pages.
    CountPassing(from, -1, no_undo);
    CountPassing(to, 1, no_undo);
    vacated.first = Entity();
    filled = {code, entity};
    hint = {to.slot, to.home + 1};
    return true;
  }

  // It can't be undone.
  void Shrink();

 private:
  static constexpr std::uint64_t kLeastSlots = Slots::kPageSlots;

  static constexpr std::uint64_t kBucketSlots = 4;

  // A code's slot, and the first slot of its home bucket.
  struct Position {
    std::uint32_t slot;
    std::uint32_t home;
  };

  // A Position, whose `home` has 1 added. All zero if there is none.
  using Hint = Position;

  // A bit for each slot of a bucket.
  struct Census {
    unsigned empty = 0;
    unsigned matching = 0;
  };

  static Census CensusOf(const Slot* bucket, std::uint64_t code) {
    if (bucket == nullptr) return {1, 0};
    Census census;
#pragma GCC unroll 4
    for (unsigned i = 0; i < kBucketSlots; ++i) {
      census.empty |= unsigned{!bucket[i].first} << i;
      census.matching |= unsigned{bucket[i].code == code} << i;
    }
    census.matching &= ~census.empty;
    return census;
  }

  // The first slot of a code's home bucket. Homes keep their order as the table grows, so growing
  // reads and writes memory in order.
  std::uint64_t HomeOf(std::uint64_t code) const {
    const std::uint64_t mixed = (code ^ seed_) * 0x9E3779B97F4A7C15;
    return ((mixed ^ mixed >> 32) * 0xBF58476D1CE4E5B9 >> shift_) & ~(kBucketSlots - 1);
  }

  std::uint32_t After(std::uint32_t bucket) const { return (bucket + kBucketSlots) & mask_; }

  std::optional<Position> Find(std::uint64_t code) const {
    const std::uint32_t home = HomeOf(code);
    for (std::uint32_t bucket = home;;) {
      if (const unsigned matching = CensusOf(slots_.Find(bucket), code).matching)
        return Position{bucket + std::countr_zero(matching), home};
      if (passing_[bucket / kBucketSlots] == 0 || (bucket = After(bucket)) == home)
        return std::nullopt;
    }
  }

  // The empty slot that a new code takes.
  Position FindRoom(std::uint64_t code) const {
    const std::uint32_t home = HomeOf(code);
    for (std::uint32_t bucket = home;; bucket = After(bucket)) {
      if (const unsigned empty = CensusOf(slots_.Find(bucket), code).empty)
        return {bucket + std::countr_zero(empty), home};
    }
  }

  template <class Log>
  [[gnu::always_inline]] void CountPassing(Position at, int change, Log& log) {
    for (std::uint32_t bucket = at.home; at.slot - bucket >= kBucketSlots; bucket = After(bucket)) {
      std::uint16_t& passing = passing_.Writable(bucket / kBucketSlots);
      log.Set(passing, passing + change);
    }
  }

  void ForgetHint(std::uint32_t index) {
    if (hints_[index].home != 0) hints_.Writable(index) = {};
  }

  template <class Log>
  void Resize(std::uint64_t slots, Log& log) {
    KeyIndex resized = Rehashed(slots);
    log.Replace(slots_.pages(), std::move(resized.slots_.pages()));
    log.Replace(passing_.pages(), std::move(resized.passing_.pages()));
    hints_ = {};
    log.Set(mask_, resized.mask_);
    log.Set(shift_, resized.shift_);
  }

  // A table of the given size with the same slots, but without the lists.
  KeyIndex Rehashed(std::uint64_t slots) const;

  Slots slots_;
  SlotArray<std::uint16_t> passing_;  // For each bucket, how many codes overflowed past it.
  std::uint64_t seed_;
  std::uint64_t mask_ = kLeastSlots - 1;
  std::uint32_t shift_ = 64 - std::countr_zero(kLeastSlots);
  std::uint64_t codes_ = 0;
  std::uint64_t entities_ = 0;

  // By an entity's index. Each holds an index plus 1, or 0 for none.
  SlotArray<std::uint32_t> next_;
  SlotArray<std::uint32_t> previous_;
  // The slot where TryRecode put an entity, while no other entity shares it. Clearing a hint is
  // never undone.
  SlotArray<Hint> hints_;
};

}  // namespace orrery::internal

#pragma once

#include <bit>
#include <cstdint>
#include <utility>

#include "orrery/entity.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/slot_array.h"

namespace orrery::internal {

// The entities that have each code of an IndexKey: a hash table whose slots each begin a doubly
// linked list. A bucket of slots is one cache line, and a search goes on to the next only if it is
// full. Where a code lies and the order in a list are accidents, and must decide nothing.
class KeyIndex {
 public:
  struct Slot {
    std::uint64_t code = 0;
    Entity first;  // Null if the slot is empty.

    friend bool operator==(const Slot&, const Slot&) = default;
  };
  using Slots = SlotArray<Slot>;

  KeyIndex();

  // It is random, so that nobody can choose keys that collide.
  std::uint64_t seed() const { return seed_; }

  std::uint64_t entities() const { return entities_; }
  std::uint64_t codes() const { return codes_; }

  std::size_t BytesApart(const KeyIndex& other) const {
    return slots_.BytesApart(other.slots_) + next_.BytesApart(other.next_) +
           previous_.BytesApart(other.previous_);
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
    return slots_[PlaceOf(code)].first;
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

  // Starts to fetch what a call for that code will read.
  [[gnu::always_inline]] void Prefetch(std::uint64_t code) const {
    __builtin_prefetch(slots_.Find(HomeOf(code)));
  }

  // Returns whether another entity has the code.
  template <class Log>
  bool Insert(std::uint64_t code, Entity entity, Log& log) {
    if (codes_ >= (mask_ + 1) / 8 * 5) Resize(2 * (mask_ + 1), log);
    Slot& slot = slots_.Writable(PlaceOf(code));
    const Entity next = slot.first;
    if (next) {
      log.Set(next_.Writable(entity.index()), next.index() + 1);
      log.Set(previous_.Writable(next.index()), entity.index() + 1);
    } else {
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
      log.Set(slots_.Writable(PlaceOf(code)).first, handle_at(next - 1));
    } else {
      Vacate(PlaceOf(code), log);
    }
    log.Set(entities_, entities_ - 1);
  }

  // Gives an entity another code, if it is alone with both and no other slot has to move. If it
  // gives false or throws, it has changed nothing.
  bool TryRecode(Entity entity, std::uint64_t before, std::uint64_t after) {
    Slot* const from = &slots_.Writable(HomeOf(before));
    Slot* const to = &slots_.Writable(HomeOf(after));
    const Census old = CensusOf(from, before);
    const Census fresh = CensusOf(to, after);
    const bool listed =
        codes_ != entities_ && (next_[entity.index()] | previous_[entity.index()]) != 0;
    if (old.empty == 0 || fresh.empty == 0 || fresh.matching != 0 || listed) return false;
    from[std::countr_zero(old.matching)].first = Entity();
    to[std::countr_zero(fresh.empty)] = {after, entity};
    return true;
  }

  // It can't be undone.
  void Shrink();

 private:
  static constexpr std::uint64_t kLeastSlots = Slots::kPageSlots;

  static constexpr std::uint64_t kBucketSlots = 4;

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

  // The first slot of a code's own bucket. Homes keep their order as the table grows, so growing
  // reads and writes memory in order.
  std::uint64_t HomeOf(std::uint64_t code) const {
    const std::uint64_t mixed = (code ^ seed_) * 0x9E3779B97F4A7C15;
    return ((mixed ^ mixed >> 32) * 0xBF58476D1CE4E5B9 >> shift_) & ~(kBucketSlots - 1);
  }

  // Of the code's slot, or else of the empty one that it would take.
  std::uint64_t PlaceOf(std::uint64_t code) const {
    for (std::uint64_t bucket = HomeOf(code);; bucket = (bucket + kBucketSlots) & mask_) {
      const Census census = CensusOf(slots_.Find(bucket), code);
      if (census.matching != 0) return bucket + std::countr_zero(census.matching);
      if (census.empty != 0) return bucket + std::countr_zero(census.empty);
    }
  }

  // A code that had to go past the gap's bucket moves up into it, so that no search ends too early.
  template <class Log>
  void Vacate(std::uint64_t gap, Log& log) {
    const auto is_full = [&](std::uint64_t bucket) {
      return CensusOf(slots_.Find(bucket), 0).empty == 0;
    };
    for (std::uint64_t bucket = gap & ~(kBucketSlots - 1); is_full(bucket);) {
      bucket = (bucket + kBucketSlots) & mask_;
      for (std::uint64_t place = bucket; place < bucket + kBucketSlots; ++place) {
        const Slot slot = slots_[place];
        if (!slot.first || ((place - HomeOf(slot.code)) & mask_) < ((place - gap) & mask_))
          continue;
        Slot& filled = slots_.Writable(std::exchange(gap, place));
        log.Set(filled.code, slot.code);
        log.Set(filled.first, slot.first);
        break;
      }
    }
    log.Set(slots_.Writable(gap).first, Entity());
    log.Set(codes_, codes_ - 1);
  }

  template <class Log>
  void Resize(std::uint64_t slots, Log& log) {
    KeyIndex resized = Rehashed(slots);
    log.Replace(slots_.pages(), std::move(resized.slots_.pages()));
    log.Set(mask_, resized.mask_);
    log.Set(shift_, resized.shift_);
  }

  // Only the slots, in a table of that size.
  KeyIndex Rehashed(std::uint64_t slots) const;

  Slots slots_;
  std::uint64_t seed_;
  std::uint64_t mask_ = kLeastSlots - 1;
  std::uint32_t shift_ = 64 - std::countr_zero(kLeastSlots);
  std::uint64_t codes_ = 0;
  std::uint64_t entities_ = 0;

  // By an entity's index. Each holds an index plus 1, or 0 for none.
  SlotArray<std::uint32_t> next_;
  SlotArray<std::uint32_t> previous_;
};

}  // namespace orrery::internal

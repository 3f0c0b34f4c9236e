#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "orrery/internal/slot_array.h"
#include "orrery/schema.h"

namespace orrery::internal {

// For each entity, which types may have data about it outside its row: a sparse or indexed value, a
// change mark, or a ref from it or to it. So destroying an entity visits only those types, however
// many the world has.
//
// Many types share a bit, and a bit stays set until the entity is destroyed. An extra bit does no
// harm, so setting one is never undone.
class Attachments {
 public:
  bool any(std::uint32_t index) const { return bits_[index] != 0; }
  bool MayHave(std::uint32_t index, ComponentId id) const {
    return (bits_[index] & BitOf(id)) != 0;
  }
  bool MayHaveName(std::uint32_t index) const { return MayHave(index, kName); }

  // Calls `visit(id)` for each id below `types` that may be attached to the entity.
  template <class F>
  void ForEach(std::uint32_t index, std::size_t types, F visit) const {
    for (std::uint32_t bits = bits_[index]; bits != 0; bits &= bits - 1) {
      for (std::size_t id = std::countr_zero(bits); id < types; id += kTypeBits) {
        if (id != 0) visit(static_cast<ComponentId>(id));
      }
    }
  }

  void Add(std::uint32_t index, ComponentId id) { bits_.Writable(index) |= BitOf(id); }
  void AddName(std::uint32_t index) { Add(index, kName); }

  template <class Log>
  void Clear(std::uint32_t index, Log& log) {
    if (any(index)) log.Set(bits_.Writable(index), 0);
  }

  std::size_t BytesApart(const Attachments& other) const { return bits_.BytesApart(other.bits_); }
  void Shrink() { bits_.Shrink(); }

 private:
  static constexpr std::uint32_t kTypeBits = 32;
  static constexpr ComponentId kName = ComponentId::kNone;

  static std::uint32_t BitOf(ComponentId id) {
    return 1U << static_cast<std::uint32_t>(id) % kTypeBits;
  }

  SlotArray<std::uint32_t> bits_;
};

}  // namespace orrery::internal

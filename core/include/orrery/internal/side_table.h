#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "orrery/entity.h"
#include "orrery/internal/slot_array.h"

namespace orrery::internal {

class PageObserver;

// The values of a sparse or indexed component, by entity index. A bitmap says which entities have a
// value, and is all the storage that a tag needs. An indexed value is stored at the entity's index.
// Sparse values are packed: erasing one moves the last into its place. Every cell of a page holds a
// constructed value.
class SideTable {
 public:
  explicit SideTable(LayoutPtr layout);

  std::uint32_t size() const { return size_; }
  std::size_t bytes() const { return BytesApart(SideTable(layout_)); }
  std::size_t BytesApart(const SideTable& other) const;

  bool Has(std::uint32_t index) const {
    const Block* block = BlockOf(index);
    return block != nullptr && (block->present[index % kBlockSlots / 64] & BitOf(index)) != 0;
  }

  // A bit for each of up to 64 entities. It is quickest if their indices are consecutive.
  std::uint64_t HasEach(std::span<const std::uint32_t> indices) const;

  // Null if the entity has no value.
  const std::byte* Find(std::uint32_t index) const {
    if (stride_ == 0) return Has(index) ? TagAddress() : nullptr;
    const std::uint32_t word = WordOf(index);
    return word == 0 ? nullptr : Cell(packed_ ? word - 1 : index);
  }

  // The same in fewer instructions, for the C++ type that the values have.
  template <class T>
  const T* FindAs(std::uint32_t index) const {
    if constexpr (std::is_empty_v<T>) {
      return Has(index) ? reinterpret_cast<const T*>(TagAddress()) : nullptr;
    } else {
      const std::uint32_t word = WordOf(index);
      return word == 0 ? nullptr : packed_ ? CellAs<T, true>(word - 1) : CellAs<T, false>(index);
    }
  }

  // For indexed storage, and any handle. The addresses of the generation and of the value both
  // follow from the index, so their cache misses overlap.
  template <class T>
  const T* FindIndexed(Entity entity) const {
    const std::uint32_t generation = WordOf(entity.index());
    if (generation != entity.generation() || generation == 0) return nullptr;
    return CellAs<T, false>(entity.index());
  }

  // The length of the longest prefix of `indices` whose values are contiguous, or all absent. It is
  // at least 1.
  std::size_t RunLength(std::span<const std::uint32_t> indices) const;

  // Calls `visit(index)` for each entity that has a value, in index order.
  template <class F>
  void ForEach(F visit) const {
    for (std::size_t first = 0; first < std::size_t{blocks_.size()} * kBlockSlots;
         first += kBlockSlots) {
      const Block* block = BlockOf(static_cast<std::uint32_t>(first));
      for (std::size_t word = 0; block != nullptr && word < kBlockSlots / 64; ++word) {
        for (std::uint64_t bits = block->present[word]; bits != 0; bits &= bits - 1)
          visit(static_cast<std::uint32_t>(first + word * 64 + std::countr_zero(bits)));
      }
    }
  }

  // Insert moves from the value, and returns false if the entity already has one. Erase returns
  // false if it has none. With NoUndo, both allocate before they write. They are defined in
  // storage/side/side_table_writes.h.
  template <class Log>
  bool Insert(Entity entity, std::byte* value, Log& log);
  template <class Log>
  bool Erase(std::uint32_t index, Log& log);

  // The entity must have a value. `observer` may be null.
  std::byte* Writable(std::uint32_t index, PageObserver* observer) {
    return stride_ == 0 ? TagAddress() : OwnCell(packed_ ? WordOf(index) - 1 : index, observer);
  }

  // The new layout must have the same representation in memory.
  void Relabel(LayoutPtr layout) { layout_ = std::move(layout); }

  void Shrink();

 private:
  static constexpr std::uint32_t kBlockSlots = 1024;

  // A tag's block ends after `present`.
  struct Block {
    std::uint64_t present[kBlockSlots / 64];
    // For an entity that has a value: the value's position plus 1 if values are packed, and
    // otherwise the entity's generation. 0 for other entities.
    std::uint32_t words[kBlockSlots];
  };

  static constexpr std::uint32_t PageBits(std::size_t stride, bool packed) {
    // Use small pages for a sparse component, which may have very few values.
    const std::size_t page_bytes = packed ? 4 << 10 : 64 << 10;
    return std::bit_width(page_bytes / std::clamp<std::size_t>(stride, 1, page_bytes)) - 1;
  }
  static std::uint64_t BitOf(std::uint32_t index) { return std::uint64_t{1} << index % 64; }

  const Block* BlockOf(std::uint32_t index) const {
    return reinterpret_cast<const Block*>(blocks_.Find(index / kBlockSlots));
  }
  std::uint32_t WordOf(std::uint32_t index) const {
    const Block* block = BlockOf(index);
    return block == nullptr ? 0 : block->words[index % kBlockSlots];
  }
  // The bits of the 64 slots from `first` on.
  std::uint64_t BitsFrom(std::uint32_t first) const;

  std::byte* Cell(std::uint32_t place) const {
    return pages_[place >> page_bits_] + (place & page_mask_) * stride_;
  }
  template <class T, bool kPacked>
  const T* CellAs(std::uint32_t place) const {
    constexpr std::uint32_t kBits = PageBits(sizeof(T), kPacked);
    return reinterpret_cast<const T*>(pages_[place >> kBits]) + place % (1U << kBits);
  }

  [[gnu::always_inline]] Block& OwnBlock(std::uint32_t index) {
    return *reinterpret_cast<Block*>(
        blocks_.Own(index / kBlockSlots, [this](const Page& old) { return RenewBlock(old); }));
  }
  [[gnu::always_inline]] std::byte* OwnCell(std::uint32_t place, PageObserver* observer) {
    return pages_.Own(place >> page_bits_, [=, this](const Page& old) {
      return RenewPage(old, observer);
    }) + (place & page_mask_) * stride_;
  }
  Page RenewBlock(const Page& old) const;
  Page RenewPage(const Page& old, PageObserver* observer) const;

  PageList blocks_;
  PageList pages_;
  SlotArray<std::uint32_t> owners_;  // If values are packed: the entity's index, by place.
  std::size_t stride_;
  std::uint32_t page_bits_;
  std::uint32_t page_mask_;
  std::uint32_t size_ = 0;
  bool packed_;
  LayoutPtr layout_;
};

}  // namespace orrery::internal

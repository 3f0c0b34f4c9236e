#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "orrery/internal/slot_array.h"

namespace orrery::internal {

class EditLog;
class PageObserver;

// The values of a sparse or indexed component, by entity index. A bit says who has one, and is all
// that a tag takes. An indexed value lies at the entity's index; sparse ones are packed, and the
// last fills the gap that one leaves. Every place in a page holds a constructed value.
class SideTable {
 public:
  explicit SideTable(LayoutPtr layout);

  std::uint32_t size() const { return size_; }
  std::size_t bytes() const { return BytesApart(SideTable(layout_)); }
  std::size_t BytesApart(const SideTable& other) const;

  bool Has(std::uint32_t index) const { return (present_[index / 64] >> index % 64 & 1) != 0; }

  // A bit for each of up to 64 entities. It is quickest if their indices are close.
  std::uint64_t HasEach(std::span<const std::uint32_t> indices) const;

  // Null if the entity has none.
  const std::byte* Find(std::uint32_t index) const {
    if (!Has(index)) return nullptr;
    return stride_ == 0 ? TagAddress() : Cell(PlaceOf(index));
  }

  // Calls `visit(index)` for each holder, in order.
  template <class F>
  void ForEach(F visit) const {
    present_.ForEach([&](std::size_t word, std::uint64_t bits) {
      for (; bits != 0; bits &= bits - 1) {
        visit(static_cast<std::uint32_t>(word * 64 + std::countr_zero(bits)));
      }
      return true;
    });
  }

  // `observer` may be null. Insert moves from the value, for an entity that has none; for the
  // others the entity must have one.
  void Insert(std::uint32_t index, std::byte* value, EditLog& log);
  void Erase(std::uint32_t index, EditLog& log);
  std::byte* Writable(std::uint32_t index, PageObserver* observer);

  // For a layout that has the same bytes.
  void Relabel(LayoutPtr layout) { layout_ = std::move(layout); }
  void Shrink();

 private:
  std::uint32_t PlaceOf(std::uint32_t index) const { return packed_ ? places_[index] : index; }
  std::byte* Cell(std::uint32_t place) const {
    return pages_[place >> page_bits_].data() + (place & ((1U << page_bits_) - 1)) * stride_;
  }
  std::byte* WritableCell(std::uint32_t place, PageObserver* observer);
  void Flip(std::uint32_t index, EditLog& log);

  LayoutPtr layout_;
  std::size_t stride_;
  bool packed_;
  std::uint32_t page_bits_;
  std::uint32_t size_ = 0;
  SlotArray<std::uint64_t> present_;
  SlotArray<std::uint32_t> places_;  // If packed: by index,
  SlotArray<std::uint32_t> owners_;  // and back.
  std::vector<Page> pages_;
};

}  // namespace orrery::internal

#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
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

  // The same in fewer instructions, for the C++ type that the values have.
  template <class T>
  const T* FindAs(std::uint32_t index) const {
    if (!Has(index)) return nullptr;
    if constexpr (std::is_empty_v<T>) return reinterpret_cast<const T*>(TagAddress());
    const auto at = [&]<std::uint32_t kBits>(std::uint32_t place) {
      return reinterpret_cast<const T*>(pages_[place >> kBits].data()) + place % (1U << kBits);
    };
    return packed_ ? at.template operator()<PageBits(sizeof(T), true)>(places_[index])
                   : at.template operator()<PageBits(sizeof(T), false)>(index);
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

  // For plain bytes. These do nothing, and give null or false, if they would have to allocate or
  // the entity is not as it must be. The caller writes the value to where TryInsert points.
  std::byte* TryInsert(std::uint32_t index) {
    std::uint64_t* word = present_.IfWritable(index / 64);
    if (word == nullptr || (*word & BitOf(index)) != 0) return nullptr;
    std::byte* cell = stride_ == 0 ? TagAddress() : CellIfWritable(packed_ ? size_ : index);
    if (cell == nullptr) return nullptr;
    if (packed_) {
      std::uint32_t* place = places_.IfWritable(index);
      std::uint32_t* owner = owners_.IfWritable(size_);
      if (place == nullptr || owner == nullptr) return nullptr;
      *place = size_;
      *owner = index;
    }
    *word ^= BitOf(index);
    ++size_;
    return cell;
  }
  bool TryErase(std::uint32_t index) {
    std::uint64_t* word = present_.IfWritable(index / 64);
    if (word == nullptr || (*word & BitOf(index)) == 0 || (packed_ && !TryUnpack(index)))
      return false;
    *word ^= BitOf(index);
    --size_;
    return true;
  }

  // For a layout that has the same bytes.
  void Relabel(LayoutPtr layout) { layout_ = std::move(layout); }
  void Shrink();

 private:
  std::uint32_t PlaceOf(std::uint32_t index) const { return packed_ ? places_[index] : index; }
  std::byte* Cell(std::uint32_t place) const {
    return pages_[place >> page_bits_].data() + (place & ((1U << page_bits_) - 1)) * stride_;
  }
  static constexpr std::uint32_t PageBits(std::size_t stride, bool packed) {
    // A sparse component may have very few values.
    const std::size_t page_bytes = packed ? 4 << 10 : 64 << 10;
    return std::bit_width(page_bytes / std::clamp<std::size_t>(stride, 1, page_bytes)) - 1;
  }
  static std::uint64_t BitOf(std::uint32_t index) { return std::uint64_t{1} << index % 64; }
  std::byte* CellIfWritable(std::uint32_t place) const {
    const std::uint32_t page = place >> page_bits_;
    return page < pages_.size() && pages_[page] && pages_[page].unique() ? Cell(place) : nullptr;
  }
  // Fills the entity's place with the last value.
  bool TryUnpack(std::uint32_t index) {
    const std::uint32_t last = size_ - 1;
    std::uint32_t* place = places_.IfWritable(index);
    std::uint32_t* last_owner = owners_.IfWritable(last);
    if (place == nullptr || last_owner == nullptr) return false;
    if (*place != last) {
      std::byte* gap = CellIfWritable(*place);
      std::uint32_t* owner = owners_.IfWritable(*place);
      std::uint32_t* last_place = places_.IfWritable(*last_owner);
      if (gap == nullptr || owner == nullptr || last_place == nullptr) return false;
      *owner = *last_owner;
      *last_place = *place;
      CopyBytes(gap, Cell(last), stride_);
    }
    *place = *last_owner = 0;
    return true;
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

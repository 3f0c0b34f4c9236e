#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "orrery/internal/page_list.h"

namespace orrery::internal {

// An unbounded array of plain values that start as zero, in copy-on-write pages that are made on
// the first write. An element stays at its address for as long as the array is not copied.
template <class T>
class SlotArray {
 public:
  static constexpr std::size_t kPageSlots = 1024;

  T operator[](std::size_t at) const {
    const T* page = PageAt(at / kPageSlots);
    return page == nullptr ? T() : page[at % kPageSlots];
  }

  [[gnu::always_inline]] T& Writable(std::size_t at) {
    std::byte* page = pages_.Own(at / kPageSlots, [](const Page& old) {
      return CopyOrZero(old, kPageSlots * sizeof(T), alignof(T));
    });
    return reinterpret_cast<T*>(page)[at % kPageSlots];
  }

  // Null if its page has not been written to.
  const T* Find(std::size_t at) const {
    const T* page = PageAt(at / kPageSlots);
    return page == nullptr ? nullptr : page + at % kPageSlots;
  }

  PageList& pages() { return pages_; }

  // The element's page must have been written to.
  T Written(std::size_t at) const {
    return reinterpret_cast<const T*>(pages_[at / kPageSlots])[at % kPageSlots];
  }

  // The elements from `at` to the end of its page, which must have been written to.
  std::span<const T> RestOfPage(std::size_t at) const {
    return {PageAt(at / kPageSlots) + at % kPageSlots, kPageSlots - at % kPageSlots};
  }

  // Calls `visit(at, value)` for each non-zero element, in order, until it returns false.
  template <class F>
  bool ForEach(F visit) const {
    for (std::size_t page = 0; page < pages_.size(); ++page) {
      const T* values = PageAt(page);
      for (std::size_t i = 0; values != nullptr && i < kPageSlots; ++i) {
        if (values[i] != T() && !visit(page * kPageSlots + i, values[i])) return false;
      }
    }
    return true;
  }

  std::size_t bytes() const { return internal::BytesApart(pages_.pages(), {}); }
  std::size_t BytesApart(const SlotArray& other) const {
    return internal::BytesApart(pages_.pages(), other.pages_.pages());
  }

  // Releases the pages that lie wholly past the first `size` elements.
  void Truncate(std::size_t size) {
    pages_.DropIf([&](std::size_t page) { return page * kPageSlots >= size; });
  }

  // Releases the pages that are all zero.
  void Shrink() {
    pages_.DropIf([&](std::size_t page) {
      return std::all_of(PageAt(page), PageAt(page) + kPageSlots,
                         [](const T& value) { return value == T(); });
    });
  }

 private:
  const T* PageAt(std::size_t page) const { return reinterpret_cast<const T*>(pages_.Find(page)); }

  PageList pages_;
};

}  // namespace orrery::internal

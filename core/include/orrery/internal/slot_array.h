#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "orrery/internal/page.h"

#ifdef ORRERY_INTERNAL_NO_INLINE_CALLS
#error "only the core and users' programs may see the storage"
#endif

namespace orrery::internal {

// An endless array of plain values that start as zero, in copy-on-write pages that are made on the
// first write. An element stays at its address for as long as the array is not copied.
template <class T>
class SlotArray {
 public:
  static constexpr std::size_t kPageSlots = 1024;

  T operator[](std::size_t at) const {
    const T* page = PageAt(at / kPageSlots);
    return page == nullptr ? T() : page[at % kPageSlots];
  }

  T& Writable(std::size_t at) {
    const std::size_t page = at / kPageSlots;
    if (PageAt(page) == nullptr || !pages_[page].unique()) [[unlikely]] {
      Renew(page);
    }
    return reinterpret_cast<T*>(pages_[page].data())[at % kPageSlots];
  }

  // One whose page has been written to.
  T Written(std::size_t at) const {
    return reinterpret_cast<const T*>(pages_[at / kPageSlots].data())[at % kPageSlots];
  }

  // The elements from `at` to the end of its page, which has been written to.
  std::span<const T> RestOfPage(std::size_t at) const {
    return {PageAt(at / kPageSlots) + at % kPageSlots, kPageSlots - at % kPageSlots};
  }

  // Calls `visit(at, value)` for each that is not zero, in order, until it returns false.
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

  std::size_t bytes() const { return internal::BytesApart(pages_, {}); }
  std::size_t BytesApart(const SlotArray& other) const {
    return internal::BytesApart(pages_, other.pages_);
  }

  // Gives back the pages that lie wholly past the first `size` elements.
  void Truncate(std::size_t size) {
    pages_.resize(std::min(pages_.size(), (size + kPageSlots - 1) / kPageSlots));
  }

  // Gives back the pages that are all zero.
  void Shrink() {
    for (std::size_t page = 0; page < pages_.size(); ++page) {
      const T* values = PageAt(page);
      const auto zero = [](const T& value) { return value == T(); };
      if (values != nullptr && std::all_of(values, values + kPageSlots, zero)) pages_[page] = {};
    }
    while (!pages_.empty() && !pages_.back()) pages_.pop_back();
  }

 private:
  const T* PageAt(std::size_t page) const {
    return page < pages_.size() ? reinterpret_cast<const T*>(pages_[page].data()) : nullptr;
  }

  [[gnu::noinline]] void Renew(std::size_t page) {
    if (page >= pages_.size()) pages_.resize(page + 1);
    Page fresh = Page::ForBytes(kPageSlots * sizeof(T), alignof(T));
    if (pages_[page]) {
      std::memcpy(fresh.data(), pages_[page].data(), fresh.bytes());
    } else {
      std::memset(fresh.data(), 0, fresh.bytes());
    }
    pages_[page] = std::move(fresh);
  }

  std::vector<Page> pages_;
};

}  // namespace orrery::internal

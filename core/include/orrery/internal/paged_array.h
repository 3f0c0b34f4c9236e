#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "orrery/internal/page.h"

#ifdef ORRERY_INTERNAL_NO_INLINE_CALLS
#error "only the core and users' programs may see the storage"
#endif

namespace orrery::internal {

// A stack of plain values in copy-on-write pages. A write is in two steps, so that a caller can do
// all that may fail before it changes anything: Prepare, then operator[] or Push.
template <class T>
class PagedArray {
 public:
  std::uint32_t size() const { return size_; }
  std::size_t capacity() const { return capacity_; }
  std::size_t BytesApart(const PagedArray& other) const {
    return internal::BytesApart(pages_, other.pages_);
  }

  const T& operator[](std::uint32_t at) const {
    return reinterpret_cast<const T*>(pages_[at >> kPageRowBits].data())[at & (kPageRows - 1)];
  }
  T& operator[](std::uint32_t at) { return const_cast<T&>(std::as_const(*this)[at]); }

  // Makes an element writable; `at` may be size(), before a Push.
  void Prepare(std::uint32_t at) {
    if (at >= capacity_ || !pages_[at >> kPageRowBits].unique()) [[unlikely]] {
      Renew(at);
    }
  }

  void Push(T value) { (*this)[size_++] = value; }
  T Pop() { return (*this)[--size_]; }
  // Takes back a Pop. It writes nothing, so the page may be shared.
  void Unpop() { ++size_; }

  void Shrink() {
    pages_.resize((size_ + kPageRows - 1) / kPageRows);
    capacity_ = std::min(capacity_, pages_.size() * kPageRows);
  }

 private:
  [[gnu::noinline]] void Renew(std::uint32_t at) {
    const std::size_t page = at >> kPageRowBits;
    const std::size_t first = page * kPageRows;
    std::size_t rows = kPageRows;
    if (page == 0 && capacity_ < kPageRows) {
      rows = at < capacity_ ? capacity_ : std::max<std::size_t>(16, capacity_ * 4);
    }
    Page fresh = Page::ForBytes(rows * sizeof(T), alignof(T));
    if (page == pages_.size()) {
      pages_.push_back(std::move(fresh));
    } else {
      // Popped elements too: an undo may push the array back over them.
      std::memcpy(fresh.data(), pages_[page].data(), pages_[page].bytes());
      pages_[page] = std::move(fresh);
    }
    capacity_ = std::max(capacity_, first + rows);
  }

  std::vector<Page> pages_;
  std::uint32_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace orrery::internal

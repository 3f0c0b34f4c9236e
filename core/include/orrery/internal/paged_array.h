#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "orrery/internal/page_list.h"

namespace orrery::internal {

// A stack of plain values in copy-on-write pages. A write is in two steps, so that a caller can do
// all that may fail before it changes anything: Prepare, then operator[] or Push.
template <class T>
class PagedArray {
 public:
  std::uint32_t size() const { return size_; }
  std::size_t capacity() const { return capacity_; }
  std::size_t BytesApart(const PagedArray& other) const {
    return internal::BytesApart(pages_.pages(), other.pages_.pages());
  }

  const T& operator[](std::uint32_t at) const {
    return reinterpret_cast<const T*>(pages_[at >> kPageRowBits])[at % kPageRows];
  }
  T& operator[](std::uint32_t at) { return const_cast<T&>(std::as_const(*this)[at]); }

  // Makes an element writable. It keeps its address until the array is copied or grows.
  [[gnu::always_inline]] T& Prepare(std::uint32_t at) {
    // Popped elements are copied too: an undo may push the array back over them.
    std::byte* page = pages_.Own(at >> kPageRowBits, [](const Page& old) {
      return CopyOrZero(old, old.bytes(), alignof(T));
    });
    return reinterpret_cast<T*>(page)[at % kPageRows];
  }

  // The same for the element after the last.
  [[gnu::always_inline]] T& PreparePush() {
    if (size_ == capacity_) [[unlikely]] {
      Grow();
    }
    return Prepare(size_);
  }

  void Push(T value) { (*this)[size_++] = value; }
  T Pop() { return (*this)[--size_]; }

  // Grows by one element, which keeps the value that is already there. It writes nothing, so the
  // page may be shared.
  void Extend() { ++size_; }

  void Shrink() {
    const std::size_t pages = (size_ + kPageRows - 1) / kPageRows;
    pages_.DropIf([&](std::size_t page) { return page >= pages; });
    capacity_ = std::min(capacity_, pages * kPageRows);
  }

 private:
  [[gnu::noinline]] void Grow() {
    const std::size_t page = capacity_ >> kPageRowBits;
    const std::size_t rows = page == 0 ? std::max<std::size_t>(16, capacity_ * 4) : kPageRows;
    Page fresh = Page::ForBytes(rows * sizeof(T), alignof(T));
    if (page == 0 && capacity_ > 0) std::memcpy(fresh.data(), pages_[0], capacity_ * sizeof(T));
    pages_.Replace(page, std::move(fresh));
    capacity_ = page * kPageRows + rows;
  }

  PageList pages_;
  std::uint32_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace orrery::internal

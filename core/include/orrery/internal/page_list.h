#pragma once

#ifdef ORRERY_INTERNAL_NO_INLINE_CALLS
#error "only the core and users' programs may see the storage"
#endif

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "orrery/internal/page.h"

namespace orrery::internal {

// Copy-on-write pages by number, of which any may be missing. The list caches which pages it has
// found to be unshared since it was last copied, so a write need not read a page's header.
class PageList {
 public:
  PageList() = default;
  PageList(const PageList& other) : pages_(other.pages_), size_(other.size_) {
    // Many threads may copy a list that nobody writes to.
    std::atomic_ref(other.owned_size_).store(0, std::memory_order_relaxed);
  }
  PageList(PageList&& other) noexcept { Swap(other); }
  PageList& operator=(PageList other) noexcept {
    Swap(other);
    return *this;
  }

  std::uint32_t size() const { return size_; }
  std::span<const Page> pages() const { return pages_; }

  // The page must exist.
  std::byte* operator[](std::size_t at) const {
    std::byte* const data = pages_[at].data();
    if (data == nullptr) __builtin_unreachable();
    return data;
  }
  // Null if the page is missing.
  const std::byte* Find(std::size_t at) const { return at < size_ ? pages_[at].data() : nullptr; }

  // Makes a page writable. If it is missing or shared, `renew(old)` returns its replacement.
  template <class F>
  [[gnu::always_inline]] std::byte* Own(std::size_t at, F renew) {
    if (at < owned_size_ && owned_[at] != nullptr) [[likely]] {
      return owned_[at];
    }
    return OwnSlowly(at, renew);
  }

  void Replace(std::size_t at, Page page);

  // Releases each page for which `unwanted(at)` is true.
  template <class F>
  void DropIf(F unwanted) {
    owned_size_ = 0;
    for (std::size_t at = 0; at < size_; ++at) {
      if (pages_[at] && unwanted(at)) pages_[at] = Page();
    }
    for (; size_ > 0 && !pages_.back(); --size_) pages_.pop_back();
  }

 private:
  template <class F>
  [[gnu::noinline]] std::byte* OwnSlowly(std::size_t at, F renew) {
    Extend(at);
    if (!pages_[at] || !pages_[at].unique()) pages_[at] = renew(std::as_const(pages_[at]));
    return owned_[at] = pages_[at].data();
  }

  // Makes both lists long enough for that page.
  void Extend(std::size_t at);

  void Swap(PageList& other) noexcept {
    std::swap(pages_, other.pages_);
    std::swap(owned_, other.owned_);
    std::swap(size_, other.size_);
    std::swap(owned_size_, other.owned_size_);
  }

  std::vector<Page> pages_;
  std::vector<std::byte*> owned_;  // Null for a page that is not known to be unshared.
  std::uint32_t size_ = 0;
  mutable std::uint32_t owned_size_ = 0;  // The valid prefix of owned_.
};

// A page of size `bytes`, which begins with a copy of `old` and is otherwise zero.
Page CopyOrZero(const Page& old, std::size_t bytes, std::size_t alignment);

}  // namespace orrery::internal

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "orrery/internal/layout.h"

namespace orrery::internal {

// The rows of a full page. Fewer make iteration slower: with 1,024, it takes 1.4 times as long as a
// plain loop.
inline constexpr std::uint32_t kPageRowBits = 12;
inline constexpr std::uint32_t kPageRows = 1 << kPageRowBits;

// A counted reference to an array of values. Copies share the memory, so write to it only after
// TryOwn(). Different references to one page may be used from different threads.
//
// A page of values that have a Lifecycle knows how many are constructed, and the last reference
// destroys them. A page of plain bytes leaves the counting to its holder.
class Page {
 public:
  Page() = default;

  // Both fail with kOutOfMemory past the memory limit.
  static Page ForBytes(std::size_t bytes, std::size_t alignment);
  static Page ForRows(const LayoutPtr& layout, std::size_t rows);
  // One value: zero in every field, or `T{}` for a C++ type that is not plain bytes.
  static Page Blank(const LayoutPtr& layout);

  Page(const Page& other) : data_(other.data_) {
    if (data_ != nullptr) header().references.fetch_add(1, std::memory_order_relaxed);
  }
  Page(Page&& other) noexcept : data_(std::exchange(other.data_, nullptr)) {}
  Page& operator=(Page other) noexcept {
    std::swap(data_, other.data_);
    return *this;
  }
  ~Page() {
    if (data_ != nullptr) Release();
  }

  explicit operator bool() const { return data_ != nullptr; }
  std::byte* data() const { return data_; }
  std::size_t bytes() const { return data_ == nullptr ? 0 : header().bytes; }
  // The heap memory that its string and bytes fields own.
  std::size_t TextBytes() const;
  bool unique() const { return header().references.load(std::memory_order_acquire) == 1; }
  // Whether the page is unshared, and so writable. If so, clears its digest and its version.
  bool TryOwn() const {
    if (!unique()) return false;
    set_digest(0);
    ForgetVersion();
    return true;
  }

  // The digest that DigestContents last computed for this page, or 0.
  std::uint64_t digest() const { return header().digest.load(std::memory_order_relaxed); }
  void set_digest(std::uint64_t digest) const {
    header().digest.store(digest, std::memory_order_relaxed);
  }

  // The version by which a DerivedCache identifies the page's contents, or 0.
  std::atomic<std::uint64_t>& version() const { return header().version; }
  void ForgetVersion() const { version().store(0, std::memory_order_relaxed); }

  // Values are constructed and destroyed only at the end. For these four, `row` must be the first
  // unused row.
  void CopyIn(const Layout& layout, std::size_t row, const std::byte* from, std::size_t count);
  void FillIn(const Layout& layout, std::size_t row, const std::byte* value, std::size_t count);
  void ConstructIn(const Layout& layout, std::size_t row);
  void MoveIn(const Layout& layout, std::size_t row, std::byte* from) {
    if (layout.lifecycle == nullptr) return CopyBytes(data_ + row * layout.size, from, layout.size);
    layout.lifecycle->move(layout, data_ + row * layout.size, from);
    ++header().constructed;
  }
  // `row` must be the last used row.
  void Pop(const Layout& layout, std::size_t row) {
    if (layout.lifecycle == nullptr) return;
    layout.lifecycle->destroy(layout, data_ + row * layout.size, 1);
    --header().constructed;
  }

  // A new page for `capacity` rows, with copies of this one's first `rows`.
  Page Clone(const LayoutPtr& layout, std::size_t rows, std::size_t capacity) const;

 private:
  // Lies just before the data.
  struct alignas(std::max_align_t) Header {
    std::atomic<std::uint32_t> references;
    std::uint32_t constructed;
    std::uint32_t bytes;
    std::uint32_t alignment;
    LayoutPtr layout;  // Set if the values need destroying.
    // Each shared library that links the core has an allocator of its own.
    void (*free)(std::byte* block, std::size_t bytes, std::size_t alignment) noexcept;
    std::atomic<std::uint64_t> digest = 0;
    std::atomic<std::uint64_t> version = 0;
  };

  Header& header() const { return *reinterpret_cast<Header*>(data_ - sizeof(Header)); }
  void Release() noexcept;

  std::byte* data_ = nullptr;
};

// The total size, text included, of the pages in `pages` that `others` doesn't share at the same
// position.
std::size_t BytesApart(std::span<const Page> pages, std::span<const Page> others);

// The dummy address of every tag's value.
inline std::byte* TagAddress() {
  alignas(64) static std::byte tag;
  return &tag;
}

inline void MoveAssign(const Layout& layout, std::byte* to, std::byte* from) {
  if (layout.lifecycle == nullptr) return CopyBytes(to, from, layout.size);
  layout.lifecycle->move_assign(layout, to, from);
}

}  // namespace orrery::internal

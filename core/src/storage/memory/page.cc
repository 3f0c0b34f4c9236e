#include "orrery/internal/page.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <new>

#include "model/shared_libraries.h"
#include "orrery/internal/memory.h"
#include "orrery/internal/scalar.h"

namespace orrery::internal {
namespace {

// Pin this library: any world that this copy of the core writes to may keep pointers to its code.
[[maybe_unused]] const bool kStaysLoaded = (KeepLibraryLoaded(&kStaysLoaded), true);

// From this size on, data starts on a cache line.
constexpr std::size_t kLargePageBytes = 4096;

}  // namespace

Page Page::ForBytes(std::size_t bytes, std::size_t alignment) {
  static_assert(sizeof(Header) == kBlockAlignment);
  if (bytes > std::numeric_limits<std::uint32_t>::max()) throw std::bad_alloc();
  const bool on_line = bytes >= kLargePageBytes || alignment > alignof(std::max_align_t);
  const std::uint32_t aligned_to = on_line ? kBlockAlignment : alignof(std::max_align_t);
  Page page;
  page.data_ = AllocateBlock(sizeof(Header) + bytes, aligned_to) + sizeof(Header);
  new (page.data_ - sizeof(Header))
      Header{1, 0, static_cast<std::uint32_t>(bytes), aligned_to, nullptr, FreeBlock};
  return page;
}

Page Page::ForRows(const LayoutPtr& layout, std::size_t rows) {
  // Allocate at least one byte. Otherwise a tag's pointer would be past the end of its block, which
  // leak checkers report as a leak.
  Page page = ForBytes(std::max<std::size_t>(rows * layout->size, 1), layout->alignment);
  if (layout->lifecycle != nullptr) page.header().layout = layout;
  return page;
}

Page Page::Blank(const LayoutPtr& layout) {
  Page page = ForRows(layout, 1);
  std::memset(page.data(), 0, layout->size);
  if (layout->lifecycle == nullptr) return page;
  if (layout->construct != nullptr) {
    page.ConstructIn(*layout, 0);
    return page;
  }
  for (std::size_t i = 0; i < layout->offsets.size(); ++i) {
    const FieldType type = layout->schema.fields[i].type;
    WithScalar(type.scalar, [&]<class T>() {
      std::uninitialized_value_construct_n(reinterpret_cast<T*>(page.data() + layout->offsets[i]),
                                           type.elements());
    });
  }
  page.header().constructed = 1;
  return page;
}

void Page::CopyIn(const Layout& layout, std::size_t row, const std::byte* from, std::size_t count) {
  if (count == 0 || layout.size == 0) return;
  std::byte* to = data_ + row * layout.size;
  if (layout.lifecycle == nullptr) {
    std::memcpy(to, from, count * layout.size);
  } else {
    layout.lifecycle->copy(layout, to, from, count);
    header().constructed += static_cast<std::uint32_t>(count);
  }
}

void Page::FillIn(const Layout& layout, std::size_t row, const std::byte* value,
                  std::size_t count) {
  if (count == 0) return;
  CopyIn(layout, row, value, 1);
  for (std::size_t done = 1; done < count; done *= 2) {
    CopyIn(layout, row + done, data_ + row * layout.size, std::min(done, count - done));
  }
}

void Page::ConstructIn(const Layout& layout, std::size_t row) {
  if (layout.size == 0) return;
  layout.construct(data_ + row * layout.size);
  if (layout.lifecycle != nullptr) ++header().constructed;
}

Page Page::Clone(const LayoutPtr& layout, std::size_t rows, std::size_t capacity) const {
  Page clone = ForRows(layout, capacity);
  clone.CopyIn(*layout, 0, data_, rows);
  return clone;
}

std::size_t Page::TextBytes() const {
  if (data_ == nullptr || header().layout == nullptr) return 0;
  const Layout& layout = *header().layout;
  const std::size_t inline_capacity = std::string().capacity();
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
    const FieldType type = layout.schema.fields[i].type;
    WithScalar(type.scalar, [&]<class T>() {
      if constexpr (!std::is_trivially_copyable_v<T>) {
        for (std::size_t row = 0; row < header().constructed; ++row) {
          const std::byte* field = data_ + row * layout.size + layout.offsets[i];
          for (const T& text : std::span(reinterpret_cast<const T*>(field), type.elements())) {
            if (text.capacity() > inline_capacity) bytes += text.capacity();
          }
        }
      }
    });
  }
  return bytes;
}

std::size_t BytesApart(std::span<const Page> pages, std::span<const Page> others) {
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < pages.size(); ++i) {
    if (i >= others.size() || pages[i].data() != others[i].data())
      bytes += pages[i].bytes() + pages[i].TextBytes();
  }
  return bytes;
}

void Page::Release() noexcept {
  Header& head = header();
  if (head.references.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (head.layout != nullptr)
    head.layout->lifecycle->destroy(*head.layout, data_, head.constructed);
  const std::size_t alignment = head.alignment;
  const std::size_t bytes = head.bytes;
  const auto free = head.free;
  head.~Header();
  free(data_ - sizeof(Header), sizeof(Header) + bytes, alignment);
}

}  // namespace orrery::internal

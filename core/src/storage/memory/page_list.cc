#include "orrery/internal/page_list.h"

#include <cstring>

namespace orrery::internal {

void PageList::Extend(std::size_t at) {
  if (at >= size_) {
    pages_.resize(at + 1);
    size_ = static_cast<std::uint32_t>(at + 1);
  }
  if (at < owned_size_) return;
  owned_.resize(owned_size_);
  owned_.resize(size_);
  owned_size_ = size_;
}

void PageList::Replace(std::size_t at, Page page) {
  Extend(at);
  pages_[at] = std::move(page);
  owned_[at] = nullptr;
}

Page CopyOrZero(const Page& old, std::size_t bytes, std::size_t alignment) {
  Page fresh = Page::ForBytes(bytes, alignment);
  if (old) std::memcpy(fresh.data(), old.data(), old.bytes());
  std::memset(fresh.data() + old.bytes(), 0, bytes - old.bytes());
  return fresh;
}

}  // namespace orrery::internal

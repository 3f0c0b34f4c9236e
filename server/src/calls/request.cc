#include "calls/request.h"

#include "orrery/internal/failure.h"

namespace orrery::server {

void LayoutTable::Add(v1::StructLayout& layout) {
  const MutexLock lock(mutex_);
  if (const auto known = layouts_.find(layout.number()); known != layouts_.end()) {
    if (known->second.bytes == layout.schema()) return;
    internal::Fail(Reason::kInvalidRequest, "two layouts have the number ", layout.number());
  }
  if (layouts_.size() == codec::kMaxLayoutsOfStream ||
      (bytes_ += layout.schema().size()) > codec::kMaxLayoutBytesOfStream) {
    internal::Fail(Reason::kLimitExceeded, "a stream can have at most ", codec::kMaxLayoutsOfStream,
                   " layouts, of 4 MiB together");
  }
  layouts_.emplace(layout.number(), codec::StructLayout::Unpack(
                                        layout.number(), std::move(*layout.mutable_schema())));
}

const codec::StructLayout* LayoutTable::Find(std::uint64_t number) const {
  const MutexLock lock(mutex_);
  const auto found = layouts_.find(number);
  return found == layouts_.end() ? nullptr : &found->second;
}

}  // namespace orrery::server

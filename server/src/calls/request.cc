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
  const auto added = layouts_.emplace(
      layout.number(),
      codec::StructLayout::Unpack(layout.number(), std::move(*layout.mutable_schema())));
  in_order_.push_back(&added.first->second);
}

const codec::StructLayout* LayoutTable::Find(std::uint64_t number) const {
  const MutexLock lock(mutex_);
  const auto found = layouts_.find(number);
  return found == layouts_.end() ? nullptr : &found->second;
}

std::vector<const codec::StructLayout*> LayoutTable::After(std::size_t count) const {
  const MutexLock lock(mutex_);
  return {in_order_.begin() + static_cast<std::ptrdiff_t>(count), in_order_.end()};
}

// The age counts from the stream's opening, not from now: the repeat may have waited behind other
// calls, in its lane or in transit.
std::optional<Clock::time_point> StreamContext::FirstSent(const v1::Retry& retry) const {
  if (retry.age_ms() == 0) return std::nullopt;
  const auto time = [](std::uint64_t ms) {
    constexpr std::uint64_t kAges = std::uint64_t{1} << 40;
    return std::chrono::milliseconds(std::min(ms, kAges));
  };
  return std::min(Clock::now(), opened - time(retry.age_ms()) + time(retry.sent_after_ms()));
}

std::uint32_t CallsIn(const v1::Call& call) {
  const std::size_t commands = call.commit().count();
  return commands == 0 || commands > codec::kMaxCommandsOfRequest ? 1 : commands;
}

int MethodOf(const v1::Call& call) {
  if (call.follow()) return v1::Call::kWatch;
  return call.has_commit() ? v1::Call::kApply : call.request_case();
}

}  // namespace orrery::server

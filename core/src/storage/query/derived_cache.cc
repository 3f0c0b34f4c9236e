#include "storage/query/derived_cache.h"

#include <algorithm>

#include "orrery/internal/encoding.h"
#include "orrery/limits.h"

namespace orrery::internal {
namespace {

bool MemoryIsShort() { return MemoryInUse() > MemoryLimit() / 2; }

}  // namespace

std::uint64_t DerivedCache::VersionOf(const Page& page, std::size_t bytes, const StateHead& state) {
  constexpr std::uint64_t kNoVersionHasThis = std::uint64_t{1} << 63;
  if (state.lent)
    return Checksum({reinterpret_cast<const char*>(page.data()), bytes}) | kNoVersionHasThis;
  std::uint64_t version = page.version().load(std::memory_order_relaxed);
  if (version != 0) return version;
  // End the epoch, so that the next write to the page clears its version.
  state.epoch.End();
  const std::uint64_t fresh = ++versions_;
  return page.version().compare_exchange_strong(version, fresh, std::memory_order_relaxed)
             ? fresh
             : version;
}

std::shared_ptr<DerivedCache::Entry> DerivedCache::Find(Key key) {
  constexpr std::size_t kMostEntries = 16;
  std::shared_ptr<Entry> outdated;  // Freed after the lock is released.
  const MutexLock lock(mutex_);
  auto found = std::ranges::find_if(entries_, [&](const std::shared_ptr<Entry>& entry) {
    return entry->key_.what == key.what && entry->key_.pages == key.pages;
  });
  if (found != entries_.end()) {
    std::rotate(found, found + 1, entries_.end());
    return entries_.back();
  }
  auto fresh = std::make_shared<Entry>();
  const auto precedes = [&](const std::shared_ptr<Entry>& entry) {
    return entry->key_.what == key.what && entry->key_.subject == key.subject;
  };
  found = std::ranges::find_if(entries_, precedes);
  if (const auto last = std::find_if(entries_.rbegin(), entries_.rend(), precedes);
      last != entries_.rend()) {
    fresh->inherited_uses_ = (*last)->uses_;
    // Keep a lone predecessor that is in demand, since views of the previous revision may need it.
    if (*last == *found && fresh->inherited_uses_ > 1) found = entries_.end();
  }
  if (found == entries_.end() && entries_.size() == kMostEntries) found = entries_.begin();
  if (found != entries_.end()) {
    outdated = std::move(*found);
    entries_.erase(found);
  }
  fresh->key_ = std::move(key);
  MemoryIsShort() ? entries_.clear() : entries_.push_back(fresh);
  return fresh;
}

void DerivedCache::Clear() noexcept {
  const MutexLock lock(mutex_);
  entries_.clear();
}

void DerivedCache::ClearIfMemoryIsShort() noexcept {
  if (MemoryIsShort()) Clear();
}

}  // namespace orrery::internal

#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "orrery/internal/mutex.h"
#include "orrery/internal/page.h"
#include "orrery/internal/state_head.h"

namespace orrery::internal {

// Caches data computed from some pages, such as a grid, for as long as the pages are unchanged. A
// world shares the cache with its views and forks, so it is safe to use from many threads.
//
// The cache keeps no page alive. It identifies each page by a version, which is cleared before the
// page is written. While the program may write through a pointer, it uses checksums instead.
class DerivedCache {
 public:
  struct Key {
    std::string what;     // What is computed, and from which fields.
    std::string pages;    // The pages' versions, and which of their rows are used.
    std::size_t subject;  // A key supersedes older keys with the same `what` and `subject`.
  };

  class Entry {
   public:
    // Counts a use. Returns the use count of this entry or of its predecessor, whichever is larger.
    std::uint32_t Use() { return std::max(++uses_, inherited_uses_); }

    bool built() const { return built_; }

    // `build()` returns a shared pointer to a T, which may be null. Other threads wait for it.
    template <class T, class F>
    std::shared_ptr<const T> GetOrBuild(F build) {
      const MutexLock lock(mutex_);
      if (!built_) value_ = build();
      built_ = true;
      return std::static_pointer_cast<const T>(value_);
    }

   private:
    friend class DerivedCache;

    Key key_;
    std::uint32_t inherited_uses_ = 0;
    std::atomic<std::uint32_t> uses_ = 0;
    std::atomic<bool> built_ = false;
    Mutex mutex_;
    std::shared_ptr<const void> value_ ABSL_GUARDED_BY(mutex_);
  };

  // The version of a page of `state`, in which `bytes` bytes are in use.
  std::uint64_t VersionOf(const Page& page, std::size_t bytes, const StateHead& state);

  // Finds or adds the entry. A new entry replaces one that it supersedes. Nothing is cached while
  // memory is short.
  std::shared_ptr<Entry> Find(Key key);

  void Clear() noexcept;
  void ClearIfMemoryIsShort() noexcept;

 private:
  std::atomic<std::uint64_t> versions_ = 0;
  Mutex mutex_;
  // The most recently used entry is last.
  std::vector<std::shared_ptr<Entry>> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::internal

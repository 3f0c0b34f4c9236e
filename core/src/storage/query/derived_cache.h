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

// Keeps what was worked out from some pages, such as a grid, for as long as they stay the same. A
// world shares it with its views and forks, so it is safe to use from many threads.
//
// It holds no page. It knows each by a version, which the page loses before it is written. While
// the program may write through a pointer, it knows each by a checksum.
class DerivedCache {
 public:
  struct Key {
    std::string what;     // What is worked out, and of which fields.
    std::string pages;    // Their versions, and which of their rows.
    std::size_t subject;  // Keys that have the same `what` and subject succeed each other.
  };

  class Entry {
   public:
    // Counts a use. Gives the most that this entry or the one that it succeeded has had.
    std::uint32_t Use() { return std::max(++uses_, inherited_uses_); }

    bool built() const { return built_; }

    // `build()` gives a shared pointer to a T, which may be null. Other threads wait for it.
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

  // For a page of that state, of which so many bytes are in use.
  std::uint64_t VersionOf(const Page& page, std::size_t bytes, const StateHead& state);

  // A new entry takes the place of one that it succeeds. None is kept while memory is short.
  std::shared_ptr<Entry> Find(Key key);

  void Clear() noexcept;
  void ClearIfMemoryIsShort() noexcept;

 private:
  std::atomic<std::uint64_t> versions_ = 0;
  Mutex mutex_;
  std::vector<std::shared_ptr<Entry>> entries_
      ABSL_GUARDED_BY(mutex_);  // The one that was used last is last.
};

}  // namespace orrery::internal

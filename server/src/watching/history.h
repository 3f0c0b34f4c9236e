#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "absl/functional/function_ref.h"

#include "durable/receipt.h"
#include "orrery/world.h"

namespace orrery::server {

// One revision of a world, as watchers get it.
struct Frame {
  View view;
  Receipt receipt;
  std::chrono::steady_clock::time_point taken = std::chrono::steady_clock::now();

  std::uint64_t revision() const { return view.Revision(); }
};
using FramePtr = std::shared_ptr<const Frame>;

// The revisions of one world that watchers have been given, as far back as a budget allows, and the
// place where they wait for the next. A frame is taken only when one waits, so a commit costs a
// store and a load. It is safe to use from many threads; calls that take the world need its turn.
class History {
 public:
  using Clock = std::chrono::steady_clock;

  History(std::uint64_t revision, std::size_t budget) : budget_(budget), head_(revision) {}

  std::uint64_t head() const { return head_; }
  // Whether a watcher waits, and the last frame is old enough.
  bool WantsFrame() const;

  // The world is at this revision now.
  void Advance(std::uint64_t revision) {
    if (head_.load(std::memory_order_relaxed) == revision) return;
    head_ = revision;
    if (waiters_ > 0 && !taking_) Wake();
  }
  void Wake();

  FramePtr Take(const World& world, const Receipt& receipt);

  // The newest frame, once it is past `revision`; null if it isn't by then. One of those who wait
  // calls `take`, which gets the world's turn and calls Take. Fails once this is closed.
  FramePtr Await(std::uint64_t revision, Clock::time_point until, absl::FunctionRef<void()> take);

  // Null unless it is kept.
  FramePtr Find(std::uint64_t revision) const;

  // Keeps a frame besides the budget, until it is released or for so long at most.
  void Hold(const void* holder, FramePtr frame, Clock::duration limit);
  void Release(const void* holder);
  // For a holder that won't come back.
  void Leave(const void* holder);

  // How many revisions the head is past the oldest that a holder was last given.
  std::uint64_t lag() const;

  // Call it often. It forgets what is old, and returns true if Measure is due.
  bool Tend();
  // Sees how far the world has moved from the newest frame.
  void Measure(const World& world);

  // For a world that went back to an earlier revision.
  void Restart(std::uint64_t revision);

  // Ends all watches, with this reason.
  void Close(const absl::Status& reason);
  void ExpectOpen() const;

  void AddTo(WatchStats& stats) const;

 private:
  struct Kept {
    FramePtr frame;
    Clock::time_point used;
    std::size_t bytes = 0;  // That the next doesn't hold, or for the newest, the world.
  };

  // These need the lock.
  void MeasureNewest(const World& world);
  void Trim();

  const std::size_t budget_;
  std::atomic<std::uint64_t> head_;
  std::atomic<int> waiters_ = 0;
  std::atomic<bool> taking_ = false;

  mutable std::mutex mutex_;  // Guards the rest, and changes to the last two above.
  std::condition_variable moved_;
  std::deque<Kept> kept_;  // Oldest first.
  std::size_t bytes_ = 0;
  std::map<const void*, std::pair<FramePtr, Clock::time_point>> held_;  // Until when.
  std::map<const void*, std::uint64_t> given_;
  Clock::time_point taken_;
  Clock::time_point measured_;
  bool announced_ = true;  // All who wait have been woken for the newest frame.
  absl::Status closed_;
};

}  // namespace orrery::server

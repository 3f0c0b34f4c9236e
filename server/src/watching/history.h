#pragma once

#include <deque>
#include <memory>

#include "durable/log.h"
#include "orrery/stats.h"
#include "orrery/world.h"

namespace orrery::server {

// One revision of a world, as watchers get it.
struct Snapshot {
  std::uint64_t revision() const { return view.Revision(); }

  View view;
  Receipt receipt;
  std::uint64_t tick;
  Clock::time_point taken = Clock::now();
};
using SnapshotPtr = std::shared_ptr<const Snapshot>;

// The revisions of one world that watchers have been given, as far back as a budget allows. A watch
// can resume from any of them. It is not thread-safe.
class History {
 public:
  explicit History(std::size_t budget) : budget_(budget) {}

  SnapshotPtr Take(const World& world, const Receipt& receipt);
  // These return null if the snapshot isn't kept.
  SnapshotPtr newest() const { return kept_.empty() ? nullptr : kept_.back().snapshot; }
  SnapshotPtr Find(std::uint64_t revision) const;

  void Clear() { *this = History(budget_); }
  // Drops snapshots that are old or over budget. While `watched`, the newest doesn't age.
  void Trim(bool watched);
  // A snapshot's memory cost grows as the world diverges from it, so it is measured again.
  bool measure_is_due(std::uint64_t head) const;
  void Measure(const World& world);

  void AddTo(WatchStats& stats) const;

 private:
  struct Kept {
    SnapshotPtr snapshot;
    Clock::time_point used;
    std::size_t bytes = 0;  // Not shared with the next snapshot (the newest: with the world).
  };

  std::size_t budget_;
  std::deque<Kept> kept_;  // Oldest first.
  std::size_t bytes_ = 0;
  Clock::time_point measured_;
};

}  // namespace orrery::server

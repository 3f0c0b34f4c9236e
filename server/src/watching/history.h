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
// can resume from any of them. Its caller lets one thread in at a time.
class History {
 public:
  explicit History(std::size_t budget) : budget_(budget) {}

  SnapshotPtr Take(const World& world, const Receipt& receipt);
  // These give null unless it is kept.
  SnapshotPtr newest() const { return kept_.empty() ? nullptr : kept_.back().snapshot; }
  SnapshotPtr Find(std::uint64_t revision) const;

  void Clear() { *this = History(budget_); }
  // Forgets what is old. While it is `watched`, the newest is not that.
  void Trim(bool watched);
  // What a snapshot costs grows as the world moves away from it.
  bool measure_is_due(std::uint64_t head) const;
  void Measure(const World& world);

  void AddTo(WatchStats& stats) const;

 private:
  struct Kept {
    SnapshotPtr snapshot;
    Clock::time_point used;
    std::size_t bytes = 0;  // That the next doesn't hold, or for the newest, the world.
  };

  std::size_t budget_;
  std::deque<Kept> kept_;  // Oldest first.
  std::size_t bytes_ = 0;
  Clock::time_point measured_;
};

}  // namespace orrery::server

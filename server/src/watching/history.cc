#include "watching/history.h"

#include <algorithm>

#include "orrery/internal/brief_stats.h"
#include "orrery/internal/live_query.h"
#include "orrery/limits.h"

namespace orrery::server {

SnapshotPtr History::Take(const World& world, const Receipt& receipt) {
  if (kept_.empty() || newest()->revision() != world.Revision()) {
    auto snapshot = std::make_shared<const Snapshot>(
        Snapshot{OrThrow(world.View()), receipt, internal::CountsOf(world).tick});
    Measure(world);
    kept_.push_back({std::move(snapshot), Clock::now()});
  }
  SnapshotPtr snapshot = newest();
  Trim(true);
  return snapshot;
}

SnapshotPtr History::Find(std::uint64_t revision) const {
  const auto found = std::partition_point(kept_.begin(), kept_.end(), [&](const Kept& kept) {
    return kept.snapshot->revision() < revision;
  });
  return found != kept_.end() && found->snapshot->revision() == revision ? found->snapshot
                                                                         : nullptr;
}

void History::Trim(bool watched) {
  constexpr auto kKeepFor = std::chrono::minutes(5);
  if (kept_.empty()) return;
  const Clock::time_point now = Clock::now();
  if (watched) kept_.back().used = now;
  // When memory is short, drop the history: resetting a watch costs less than refusing a write.
  const auto budget = [&] { return MemoryInUse() > MemoryLimit() / 8 * 7 ? 0 : budget_; };
  for (; !kept_.empty() && (bytes_ > budget() || now - kept_.front().used > kKeepFor);
       kept_.pop_front())
    bytes_ -= kept_.front().bytes;
}

bool History::measure_is_due(std::uint64_t head) const {
  constexpr auto kBetweenMeasures = std::chrono::seconds(1);
  return !kept_.empty() && newest()->revision() != head &&
         Clock::now() - measured_ > kBetweenMeasures;
}

void History::Measure(const World& world) {
  measured_ = Clock::now();
  if (kept_.empty()) return;
  bytes_ -= kept_.back().bytes;
  bytes_ += kept_.back().bytes = internal::BytesApart(newest()->view, world);
}

void History::AddTo(WatchStats& stats) const {
  stats.history_revisions = kept_.size();
  stats.history_bytes = bytes_;
  stats.history_budget = budget_;
}

}  // namespace orrery::server

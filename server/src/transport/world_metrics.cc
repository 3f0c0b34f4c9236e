#include "transport/world_metrics.h"

#include <algorithm>
#include <future>

namespace orrery::server {

WorldMetrics& WorldMetrics::operator+=(const WorldMetrics& other) {
  for (const auto member :
       {&WorldMetrics::entities, &WorldMetrics::bytes, &WorldMetrics::revision, &WorldMetrics::tick,
        &WorldMetrics::overruns, &WorldMetrics::skips, &WorldMetrics::running,
        &WorldMetrics::tick_failed, &WorldMetrics::storage_failed}) {
    this->*member += other.*member;
  }
  watch_lag = std::max(watch_lag, other.watch_lag);
  return *this;
}

std::vector<WorldMetrics> MetricsOf(const std::vector<WorldPtr>& worlds) {
  constexpr auto kWaitLimit = std::chrono::milliseconds(100);
  std::vector<std::future<std::uint64_t>> bytes;
  for (const WorldPtr& world : worlds) {
    std::packaged_task<std::uint64_t(absl::StatusOr<WorldStats>, const Receipt&)> take(
        [](const auto& stats, const Receipt&) { return stats.ok() ? stats->bytes : 0; });
    bytes.push_back(take.get_future());
    world->stats().Get(StatsCache::Detail::kBrief, kWaitLimit, std::move(take));
  }

  std::vector<WorldMetrics> all;
  for (const WorldPtr& world : worlds) {
    WorldMetrics vitals{.bytes = bytes[all.size()].get()};
    const internal::WorldCounts counts = world->counts();
    const ClockStats clock = world->ticker().stats();
    vitals.entities = counts.entities;
    vitals.revision = counts.revision;
    vitals.tick = counts.tick;
    vitals.tick_failed = counts.tick_failed;
    vitals.skips = counts.skips;
    vitals.overruns = clock.overruns;
    vitals.running = clock.running;
    vitals.storage_failed = world->storage() != nullptr && !world->storage()->log().failure().ok();
    vitals.watch_lag = world->watches()->lag();
    all.push_back(vitals);
  }
  return all;
}

}  // namespace orrery::server

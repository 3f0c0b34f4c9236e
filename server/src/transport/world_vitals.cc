#include "transport/world_vitals.h"

#include <algorithm>
#include <future>

namespace orrery::server {

Vitals& Vitals::operator+=(const Vitals& other) {
  for (const auto member :
       {&Vitals::entities, &Vitals::bytes, &Vitals::revision, &Vitals::tick, &Vitals::overruns,
        &Vitals::skips, &Vitals::running, &Vitals::tick_failed, &Vitals::storage_failed}) {
    this->*member += other.*member;
  }
  watch_lag = std::max(watch_lag, other.watch_lag);
  return *this;
}

std::vector<Vitals> VitalsOf(const std::vector<WorldPtr>& worlds) {
  constexpr auto kPatience = std::chrono::milliseconds(100);
  std::vector<std::future<std::uint64_t>> bytes;
  for (const WorldPtr& world : worlds) {
    std::packaged_task<std::uint64_t(absl::StatusOr<WorldStats>, const Receipt&)> take(
        [](const auto& stats, const Receipt&) { return stats.ok() ? stats->bytes : 0; });
    bytes.push_back(take.get_future());
    world->stats().Get(StatsCache::Detail::kBrief, kPatience, std::move(take));
  }

  std::vector<Vitals> all;
  for (const WorldPtr& world : worlds) {
    Vitals vitals{.bytes = bytes[all.size()].get()};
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

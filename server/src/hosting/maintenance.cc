#include "hosting/maintenance.h"

#include <algorithm>

namespace orrery::server {
namespace {

constexpr Clock::duration kBetweenRounds = std::chrono::milliseconds(100);

Clock::duration BetweenLogRounds(const ServerOptions& options) {
  const auto interval =
      std::min<std::chrono::milliseconds>(options.sync_interval, std::chrono::hours(1));
  return interval.count() > 0 ? std::min(kBetweenRounds, Clock::duration(interval) / 2)
                              : kBetweenRounds;
}

// A round that runs out of memory is abandoned, and the next one tries again.
std::function<void(const Stop&)> ForEachWorld(const Registry& registry,
                                              void (*work)(ServedWorld&, const Stop&)) {
  return [&registry, work](const Stop& stop) {
    const auto round = [&] {
      for (const WorldPtr& world : registry.All()) {
        if (!stop.cancelled()) work(*world, stop);
      }
    };
    internal::Catch(round).IgnoreError();
  };
}

void MaintainLog(ServedWorld& world, const Stop& /*stop*/) { world.MaintainLog(); }
void MaintainClients(ServedWorld& world, const Stop& /*stop*/) {
  world.watches()->Maintain();
  world.presence().Maintain();
}
void WriteCheckpoint(ServedWorld& world, const Stop& stop) {
  world.checkpointer()->WriteIfDue(stop);
}

}  // namespace

Maintenance::Maintenance(Registry& registry)
    : registry_(registry),
      logs_(registry.context().pool, BetweenLogRounds(registry.context().options),
            ForEachWorld(registry, MaintainLog)),
      watches_(registry.context().pool, kBetweenRounds, ForEachWorld(registry, MaintainClients)),
      sweeps_(registry.context().pool, std::chrono::minutes(1),
              [&registry](const Stop& /*stop*/) { registry.SweepSoon(); }) {
  const HostContext& context = registry.context();
  if (registry.is_durable())
    checkpoints_.emplace(context.pool, kBetweenRounds, ForEachWorld(registry, WriteCheckpoint));
}

void Maintenance::EndWatches() {
  for (const WorldPtr& world : registry_.All()) {
    world->presence().Freeze();
    world->watches()->Close(internal::MakeError(Reason::kUnavailable, "the server is stopping"));
  }
}

void Maintenance::Finish() {
  EndWatches();
  checkpoints_.reset();
  const std::vector<WorldPtr> worlds = registry_.All();
  for (const WorldPtr& world : worlds) world->ticker().Suspend();
  for (const WorldPtr& world : worlds) {
    if (Checkpointer* checkpointer = world->checkpointer()) checkpointer->WriteLast();
  }
}

}  // namespace orrery::server

#include "hosting/served_world.h"

#include "orrery/limits.h"

namespace orrery::server {

WorldPtr ServedWorld::Make(std::string name, StateMachine machine,
                           std::unique_ptr<WorldStorage> storage, const HostContext& context) {
  WorldPtr world(new ServedWorld(std::move(name), std::move(machine), std::move(storage), context));
  world->queue_.SetOwner(world);
  world->watches_->GetTurnsBy([weak = std::weak_ptr(world)] {
    const WorldPtr alive = weak.lock();
    if (alive == nullptr) return;
    alive->queue_.Submit([&watches = *alive->watches_](const Turn& turn) {
      const absl::Status taken = internal::CatchAnything([&] {
        const Committer& committer = *OrThrow(turn);
        watches.TakeTurn(committer.world(), committer.receipt());
      });
      if (!taken.ok()) watches.EndAllWatches(taken);
    });
  });
  return world;
}

ServedWorld::ServedWorld(std::string name, StateMachine machine,
                         std::unique_ptr<WorldStorage> storage, const HostContext& context)
    : name_(std::move(name)),
      epoch_(machine.settings().epoch),
      storage_(std::move(storage)),
      watches_(std::make_shared<WatchHub>(
          Feed::Context{context.pool, epoch_, context.options.statement_timeout,
                        context.options.players.timeout},
          machine.world().Revision(), context.options.watch_history_bytes, context.meters)),
      committer_(name_, std::move(machine), storage_.get(), *watches_, context),
      queue_(context.pool, committer_),
      stats_(queue_, committer_, context),
      ticker_(name_, queue_, stats_, running_calls_, context),
      presence_(name_, queue_, committer_.machine().present(), context) {
  if (storage_ != nullptr)
    checkpointer_ = std::make_unique<Checkpointer>(name_, queue_, committer_, *storage_, context);
}

void ServedWorld::Complete(WorldStats& stats) const {
  stats.clock = ticker_.stats();
  stats.watches = watches_->Stats();
  stats.server = {reads_, writes_, MemoryInUse(), MemoryLimit()};
  stats.calls = running_calls_->List();
}

void ServedWorld::Resume() {
  if (!is_hosted()) ticker_.Resume();
  presence_.BeginGrace();
}

void ServedWorld::MaintainLog() {
  if (storage_ == nullptr) return;
  storage_->log().Maintain();
  if (!storage_->digest_is_due(Clock::now()) || digest_waits_.exchange(true)) return;
  queue_.Submit([this](const Turn& turn) {
    digest_waits_ = false;
    if (turn.ok()) (*turn)->AppendDigestIfDue();
  });
}

}  // namespace orrery::server

#include "hosting/hosted_world.h"

namespace orrery::server {

HostedWorld::HostedWorld(WorldPtr served, World& world, const HostOptions& options, bool adopt,
                         const HostContext& context)
    : served_(std::move(served)), world_(world), context_(context) {
  const auto lend = [&](Committer& committer) {
    committer.BeginHosting(world, options, adopt);
    served_->queue().serial().Lend();
    return &committer;
  };
  committer_ = OrThrow(served_->queue().Ask(lend).get());
  identity_ = internal::IdentityOf(world);
  published_ = world.Revision();
  served_->MarkAsHosted(options);
  if (Checkpointer* checkpointer = served_->checkpointer())
    checkpointer->SetInterval(options.checkpoint_interval);
}

HostedWorld::~HostedWorld() {
  served_->ticker().Suspend();
  absl::StatusOr<World> copy = internal::Catch([&] {
    if (!internal::HasIdentity(world_, identity_))
      internal::Fail(Reason::kEpochChanged, "it was replaced by another");
    return internal::ForkAsItIs(world_);
  });
  if (!copy.ok()) {
    context_.Warn(internal::Cat("world ", served_->name(),
                                " has no last checkpoint: ", copy.status().message()));
  }
  committer_->EndHosting(copy.ok() ? std::optional(*std::move(copy)) : std::nullopt);
  served_->queue().serial().EndHosting();
}

void HostedWorld::Poll(Clock::time_point until) {
  if (!internal::HasIdentity(world_, identity_)) {
    internal::Fail(Reason::kEpochChanged,
                   "the hosted world was replaced by another; start a new server for that");
  }
  internal::ExpectAtRest(world_, "poll");
  if (const std::uint64_t revision = world_.Revision();
      std::exchange(published_, revision) != revision) {
    // Give the watches their turn now, since one that they requested would wait for the next Poll.
    WatchHub& watches = *served_->watches();
    watches.NoteTick(internal::CountsOf(world_).tick);
    if (watches.wants_turn_at(revision)) watches.TakeTurn(world_, committer_->receipt());
    committer_->Publish();
  }
  SerialQueue& queue = served_->queue().serial();
  if (queue.has_work() || until != Clock::time_point()) queue.Serve(until);
}

}  // namespace orrery::server

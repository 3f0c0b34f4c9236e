#include "cluster/members/reconciler.h"

namespace orrery::server {

void Reconciler::End() {
  loop_.End();
  ended_ = true;
  for (const auto& [name, standby] : standbys()) RemoveStandby(name);
  const std::vector<OwnedWorlds::Owned> all = owned_.All();
  for (const OwnedWorlds::Owned& owned : all) owned.world->ticker().Suspend();
  for (const OwnedWorlds::Owned& owned : all) {
    // Sync the ticks that no client has waited for.
    if (membership_.trouble().ok()) internal::Catch([&] { owned.log->Sync(); }).IgnoreError();
    owned_.Release(owned, WorldIsElsewhere(owned.world->name()));
  }
}

std::map<std::string, std::shared_ptr<Standby>> Reconciler::standbys() const {
  const MutexLock lock(mutex_);
  return standbys_;
}

absl::Status Reconciler::FaultOf(const std::string& world) const {
  const MutexLock lock(mutex_);
  const auto found = standbys_.find(world);
  if (found == standbys_.end() || found->second->fence() == 0) return absl::OkStatus();
  const absl::Status fault = found->second->state().fault;
  if (fault.ok() || ReasonOf(fault) == Reason::kWorldNotFound) return absl::OkStatus();
  return internal::Reword(fault,
                          internal::Cat("world ", world, " is not served: ", fault.message()));
}

void Reconciler::Reconcile() {
  const MapPtr map = follower_.map();
  const stored::NodeId& self = membership_.id();
  for (const OwnedWorlds::Owned& owned : owned_.All()) Review(owned, map);
  for (const auto& [name, standby] : standbys()) {
    const ClusterMap::World* world = map->FindWorld(name);
    if (world == nullptr ||
        !(IsSame(world->owner.node(), self) || IsSame(world->standby.node(), self)))
      RemoveStandby(name);
  }
  std::erase_if(used_fences_, [&](const auto& used) {
    const ClusterMap::World* world = map->FindWorld(used.first);
    return world == nullptr || world->fence != used.second;
  });
  for (const auto& [name, world] : map->worlds) {
    if (IsSame(world->owner.node(), self)) {
      if (!owned_.Has(name)) TakeOver(name, *map);
    } else if (IsSame(world->standby.node(), self)) {
      Follow(name, *map);
    }
  }
}

void Reconciler::Review(const OwnedWorlds::Owned& owned, const MapPtr& map) {
  const Ownership& ownership = owned.log->ownership();
  const ClusterMap::World* world = map->FindWorld(ownership.world);
  if (world == nullptr || world->record.epoch() != ownership.epoch)
    return owned_.Release(owned, WorldWasDropped(ownership.world));
  if (world->fence != ownership.fence || owned.log->is_closed())
    return owned_.Release(owned, WorldIsElsewhere(ownership.world));
  // End the watches: an idle watch doesn't wait for the log, and would keep reporting no change.
  if (!membership_.trouble().ok() || !owned.log->failure().ok())
    return owned.world->watches()->EndAllWatches(WorldIsElsewhere(ownership.world));
  const ClusterMap::Node* next = map->Living(world->standby.node());
  if (next == nullptr || !world->standby.takes_over() || !world->standby.ready() ||
      !CanTake(*next, world->owner.level()))
    return;
  const MutexLock lock(mutex_);
  if (!writing_.insert(ownership.world).second) return;
  handovers_.Post([this, owned, owner = OwnerRecord(*next, world->standby.pinned())] {
    HandOver(owned, owner);
  });
}

// If the handover fails, this node loads the world again, under a new fence.
void Reconciler::HandOver(const OwnedWorlds::Owned& owned, const stored::Owner& next) {
  const Ownership& ownership = owned.log->ownership();
  const Keys& keys = store_.keys();
  const auto hand_over = [&] {
    owned_.BringToRest(owned, stop_);
    const etcd::TxnResponse response =
        store_.etcd().Run(EtcdTransaction()
                              .IfWrittenAt({keys.Owner(ownership.world)}, ownership.fence)
                              .Put(keys.Owner(ownership.world), next.SerializeAsString())
                              .Delete({keys.Standby(ownership.world)}),
                          stop_);
    if (response.succeeded()) follower_.At(response.header().revision(), stop_);
  };
  const absl::Status status = internal::CatchAnything(hand_over);
  if (!status.ok() && !ended_)
    context_.Warn(
        internal::Cat("world ", ownership.world, " was not handed over: ", status.message()));
  owned_.Release(owned, WorldIsElsewhere(ownership.world));
  const MutexLock lock(mutex_);
  writing_.erase(ownership.world);
  Wake();
}

void Reconciler::TakeOver(const std::string& name, const ClusterMap& map) {
  const ClusterMap::World& world = *map.FindWorld(name);
  if (used_fences_.contains(name)) return Write({name, world.owner, world.standby}, map);
  Standby& standby = StandbyOf(name, world.record.epoch(), world.fence);
  if (const std::unique_ptr<WorldReader> reader = standby.TakePromoted()) {
    used_fences_[name] = world.fence;
    owned_.Serve({name, world.record.epoch(), world.fence}, *reader);
    return RemoveStandby(name);
  }
  // If loading fails, the fault may be this node's own, so give the world to a ready standby.
  const ClusterMap::Node* other = map.Living(world.standby.node());
  if (other != nullptr && world.standby.ready() && !standby.state().fault.ok())
    Write({name, OwnerRecord(*other)}, map);
}

void Reconciler::Follow(const std::string& name, const ClusterMap& map) {
  const ClusterMap::World& world = *map.FindWorld(name);
  Placement placement{.world = name, .standby = world.standby};
  const Standby::State state = StandbyOf(name, world.record.epoch(), 0).state();
  placement.standby.set_ready(state.is_ready);
  placement.standby.set_fails(state.has_long_failed);
  if (state.is_ready != world.standby.ready() || state.has_long_failed != world.standby.fails())
    Write(placement, map);
}

// A nonzero `fence` also promotes the standby.
Standby& Reconciler::StandbyOf(const std::string& name, std::uint64_t epoch, std::int64_t fence) {
  const MutexLock lock(mutex_);
  std::shared_ptr<Standby>& standby = standbys_[name];
  if (standby != nullptr &&
      (standby->epoch() != epoch || (standby->fence() != 0 && standby->fence() != fence)))
    std::exchange(standby, nullptr)->End();
  if (standby == nullptr) {
    standby = std::make_shared<Standby>(standby_context_, name, epoch);
    if (fence == 0) standby->Start();
  }
  if (standby->fence() != fence) standby->Promote(fence);
  return *standby;
}

void Reconciler::RemoveStandby(const std::string& name) {
  std::shared_ptr<Standby> removed;  // Its world is freed after unlocking.
  const MutexLock lock(mutex_);
  removed = std::move(standbys_.extract(name).mapped());
  removed->End();
}

void Reconciler::Write(const Placement& placement, const ClusterMap& map) {
  const MutexLock lock(mutex_);
  if (!writing_.insert(placement.world).second) return;
  writes_.Post(
      [this, name = placement.world, transaction = TransactionFor(placement, map, store_.keys())] {
        internal::CatchAnything([&] {
          const etcd::TxnResponse response = store_.etcd().Run(transaction, stop_);
          if (response.succeeded()) follower_.At(response.header().revision(), stop_);
        }).IgnoreError();
        const MutexLock again(mutex_);
        writing_.erase(name);
      });
}

}  // namespace orrery::server

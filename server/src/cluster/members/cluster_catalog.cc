#include "cluster/members/cluster_catalog.h"

#include "durable/data_directory.h"

namespace orrery::server {

void ClusterCatalog::SetUp(const Stop& stop) {
  stored::Owner owner;
  *owner.mutable_node() = self_;
  if (follower_.Fresh(stop)->worlds.empty())
    records_.Create(kFirstWorld, {World(), context_.NewSettings()}, owner,
                    WorldRecords::Place::kEmptyCluster, {}, stop);
}

std::vector<std::string> ClusterCatalog::Names() const {
  const MapPtr map = follower_.map();
  std::vector<std::string> names;
  for (const auto& [name, world] : map->worlds) names.push_back(name);
  return names;
}

std::map<std::string, absl::Status> ClusterCatalog::Faults() const {
  std::map<std::string, absl::Status> faults;
  for (const auto& [name, standby] : reconciler_.standbys()) {
    if (absl::Status fault = reconciler_.FaultOf(name); !fault.ok())
      faults[name] = std::move(fault);
  }
  return faults;
}

absl::Status ClusterCatalog::WhyNotServed(const std::string& name) const {
  return follower_.map()->FindWorld(name) != nullptr ? WorldIsElsewhere(name) : absl::OkStatus();
}

void ClusterCatalog::ExpectVacant(const std::string& name) const {
  CheckWorldName(name);
  Pool::MarkBlocking();
  const MapPtr map = follower_.Fresh({});
  if (map->FindWorld(name) != nullptr) FailAsTaken(name);
  ExpectRoomForWorld(map->worlds.size(), context_.options);
}

void ClusterCatalog::Add(const std::string& name, StateMachine machine, const Request& request,
                         const Stop& stop, const HeldWorld& replaced) {
  if (replaced.world == nullptr) ExpectVacant(name);
  const auto create = [&](WorldRecords::Place place) {
    const MapPtr map = follower_.map();
    const ClusterMap::Node* owner = OwnerForNewWorld(*map, OwnLevel());
    if (!records_.Create(name, machine, owner != nullptr ? OwnerRecord(*owner) : stored::Owner(),
                         place, request, stop))
      FailAsTaken(name);
  };
  if (replaced.world == nullptr) return create(WorldRecords::Place::kVacant);
  Retire(replaced, [&] { create(WorldRecords::Place::kUnwritten); });
}

void ClusterCatalog::Retire(const HeldWorld& held, absl::FunctionRef<void()> drop) {
  if (served_.Find(held.world->name()) != held.world)
    internal::Throw(WorldIsElsewhere(held.world->name()));
  held.Retire(served_, drop);
}

void ClusterCatalog::Drop(const HeldWorld& held, const Request& request, const Stop& stop) {
  const std::string& name = held.world->name();
  Retire(held, [&] {
    if (!records_.Drop(name, held.world->epoch(), request, stop))
      internal::Throw(WorldWasDropped(name));
  });
}

OutcomePtr ClusterCatalog::DropUnserved(const std::string& name, std::uint64_t epoch,
                                        const Attempt& attempt, const Stop& stop) {
  const MapPtr map = follower_.Fresh(stop);
  const ClusterMap::World* world = map->FindWorld(name);
  if (world == nullptr) return nullptr;
  if (epoch != 0 && epoch != world->record.epoch()) FailAsReplaced(name);
  const Request request = RequestOf(attempt, 0, world->record.epoch());
  if (!records_.Drop(name, world->record.epoch(), request, stop))
    internal::Throw(WorldWasDropped(name));
  return request.outcome;
}

}  // namespace orrery::server

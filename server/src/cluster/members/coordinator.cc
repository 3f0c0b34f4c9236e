#include "cluster/members/coordinator.h"

namespace orrery::server {

EtcdTransaction TransactionFor(const Placement& placement, const ClusterMap& map,
                               const Keys& keys) {
  const ClusterMap::World& world = *map.FindWorld(placement.world);
  const std::string standby = keys.Standby(placement.world);
  EtcdTransaction transaction;
  transaction.IfWrittenAt({keys.Owner(placement.world)}, world.fence)
      .IfWrittenAt({standby}, world.standby_written);
  if (placement.owner.has_value())
    transaction.Put(keys.Owner(placement.world), placement.owner->SerializeAsString());
  placement.standby.has_node() ? transaction.Put(standby, placement.standby.SerializeAsString())
                               : transaction.Delete({standby});
  return transaction;
}

void Coordinator::Coordinate(const Stop& stop) {
  // When all nodes start, or have lost their leases together, the first must not take every world.
  constexpr auto kForOthersToJoin = std::chrono::seconds(1);
  // Delay balancing after a join, since in a rolling restart the next node is about to leave.
  constexpr auto kCalmBeforeBalancing = std::chrono::seconds(10);
  const MapPtr map = follower_.map();
  const Clock::time_point now = Clock::now();
  for (const auto& [name, node] : map->nodes) {
    if (node.joined > last_joining_.first) last_joining_ = {node.joined, now};
    if (IsSame(node.record.id(), self_) && node.joined != own_joining_.first)
      own_joining_ = {node.joined, now};
  }
  NoticeNodes(*map);
  if (!map->IsCoordinator(self_) || now - own_joining_.second < kForOthersToJoin) return;
  const std::set<std::string> failing = FailingNodes(*map);
  std::vector<Placement> plan = PlanRepairs(*map);
  if (plan.empty() && now - last_joining_.second >= kCalmBeforeBalancing) {
    if (std::optional<Placement> move = PlanBalancing(*map, failing))
      plan.push_back(*std::move(move));
  }
  Write(plan, *map, stop);
}

void Coordinator::NoticeNodes(const ClusterMap& map) {
  std::erase_if(known_nodes_, [&](const std::string& name) {
    if (!map.nodes.contains(name)) context_.Notice("node ", name, " has left the cluster");
    return !map.nodes.contains(name);
  });
  for (const auto& [name, node] : map.nodes) {
    if (known_nodes_.insert(name).second)
      context_.Notice("node ", name, " is in the cluster, at ", node.record.address());
  }
}

std::set<std::string> Coordinator::FailingNodes(const ClusterMap& map) {
  constexpr auto kAvoidedFor = std::chrono::minutes(10);
  const Clock::time_point now = Clock::now();
  for (const auto& [name, world] : map.worlds) {
    if (world->standby.fails()) failed_at_[world->standby.node().incarnation()] = now;
  }
  std::erase_if(failed_at_,
                [&](const auto& failure) { return now - failure.second > kAvoidedFor; });
  std::set<std::string> failing;
  for (const auto& [name, node] : map.nodes) {
    if (failed_at_.contains(node.record.id().incarnation())) failing.insert(name);
  }
  return failing;
}

void Coordinator::Write(std::span<const Placement> plan, const ClusterMap& map, const Stop& stop) {
  std::int64_t changed_at = 0;
  while (!plan.empty()) {
    EtcdTransaction all;
    for (; !plan.empty() && all.steps() < EtcdTransaction::kMostInner; plan = plan.subspan(1)) {
      EtcdTransaction one = TransactionFor(plan.front(), map, store_.keys());
      // An owner that has its lease back keeps its world.
      if (plan.front().owner.has_value()) {
        const std::string& former = map.FindWorld(plan.front().world)->owner.node().name();
        const ClusterMap::Node* namesake = map.FindNode(former);
        one.IfWrittenAt({store_.keys().Node(former)}, namesake != nullptr ? namesake->written : 0);
      }
      all.Nest(std::move(one));
    }
    const etcd::TxnResponse response = store_.etcd().Run(all, stop);
    if (std::ranges::any_of(response.responses(),
                            [](const auto& step) { return step.txn().succeeded(); }))
      changed_at = response.header().revision();
  }
  follower_.At(changed_at, stop);
}

}  // namespace orrery::server

#pragma once

#include <span>

#include "cluster/members/map_follower.h"
#include "cluster/members/placement.h"
#include "hosting/host_context.h"

namespace orrery::server {

// Writes a placement, unless the world's keys have changed since the map.
EtcdTransaction TransactionFor(const Placement& placement, const ClusterMap& map, const Keys& keys);

// Places the worlds, while this node is the coordinator.
class Coordinator {
 public:
  Coordinator(SharedStore& store, const MapFollower& follower, stored::NodeId self,
              const HostContext& context)
      : store_(store), follower_(follower), self_(std::move(self)), context_(context) {}

  // Call it when the map changes, and now and then. It may wait, and fails by throwing.
  void Coordinate(const Stop& stop);

 private:
  // Every node logs who comes and goes.
  void NoticeNodes(const ClusterMap& map);
  // The nodes that recently failed to load a world. They own the fewest worlds, but balancing must
  // not give them more.
  std::set<std::string> FailingNodes(const ClusterMap& map);
  void Write(std::span<const Placement> plan, const ClusterMap& map, const Stop& stop);

  SharedStore& store_;
  const MapFollower& follower_;
  const stored::NodeId self_;
  const HostContext context_;
  std::set<std::string> known_nodes_;
  // For this node and for the newest node: the revision at which it joined, and when that was first
  // seen here.
  std::pair<std::int64_t, Clock::time_point> own_joining_;
  std::pair<std::int64_t, Clock::time_point> last_joining_;
  std::map<std::uint64_t, Clock::time_point> failed_at_;  // By incarnation.
};

}  // namespace orrery::server

#pragma once

#include <optional>
#include <set>
#include <vector>

#include "cluster/members/cluster_map.h"

namespace orrery::server {

// Decides where worlds should be. These functions only compute that from a map, and write nothing.

// What to write for one world. A standby without a node means no standby.
struct Placement {
  std::string world;
  std::optional<stored::Owner> owner = {};
  stored::Standby standby = {};
};

// Whether the node could be given a world of that level.
bool CanTake(const ClusterMap::Node& node, const stored::Level& level);
// The least loaded node that can take such a world, or null.
const ClusterMap::Node* OwnerForNewWorld(const ClusterMap& map, const stored::Level& level);
// The owner record for a node that takes a world over.
stored::Owner OwnerRecord(const ClusterMap::Node& node, bool pinned = false);

// Gives each world a living owner and a standby, and has nodes that are leaving hand theirs over.
std::vector<Placement> PlanRepairs(const ClusterMap& map);
// One move that evens the nodes out, unless one is under way. It moves no world to a node in
// `avoided`.
std::optional<Placement> PlanBalancing(const ClusterMap& map,
                                       const std::set<std::string>& avoided = {});

}  // namespace orrery::server

#pragma once

#include <algorithm>
#include <map>
#include <memory>

#include "internal/cluster.pb.h"

namespace orrery::server {

// The nodes and worlds of a cluster, at one revision of etcd.
struct ClusterMap {
  struct Node {
    const std::string& name() const { return record.id().name(); }

    stored::Node record;
    std::int64_t joined = 0;  // The revision at which it last got its lease.
    std::int64_t written = 0;
  };
  struct World {
    stored::World record;
    stored::Owner owner;
    std::int64_t fence = 0;
    stored::Standby standby;
    std::int64_t standby_written = 0;
  };

  // These give null if there is none.
  const World* FindWorld(const std::string& name) const {
    const auto found = worlds.find(name);
    return found == worlds.end() ? nullptr : found->second.get();
  }
  const Node* FindNode(const std::string& name) const {
    const auto found = nodes.find(name);
    return found == nodes.end() ? nullptr : &found->second;
  }
  // Null unless this exact incarnation is on the map. A later run with the same name doesn't count.
  const Node* Living(const stored::NodeId& id) const {
    const Node* node = FindNode(id.name());
    return node != nullptr && node->record.id().incarnation() == id.incarnation() ? node : nullptr;
  }
  // The node that has been there longest places the worlds. It is harmless if two nodes both think
  // that they are the coordinator.
  bool IsCoordinator(const stored::NodeId& id) const {
    const Node* node = Living(id);
    return node != nullptr && std::ranges::none_of(nodes, [&](const auto& other) {
             return other.second.joined < node->joined;
           });
  }

  std::int64_t revision = 0;
  std::map<std::string, Node> nodes;
  std::map<std::string, std::shared_ptr<const World>> worlds;
};

using MapPtr = std::shared_ptr<const ClusterMap>;

inline bool IsSame(const stored::NodeId& a, const stored::NodeId& b) {
  return a.incarnation() == b.incarnation();
}

}  // namespace orrery::server

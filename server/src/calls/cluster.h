#pragma once

#include "calls/router.h"
#include "orrery/world.h"

namespace orrery::server {

struct Backend;
class Call;

// What the metrics tell of a cluster, as one node sees it.
struct ClusterMetrics {
  struct Standby {
    std::string world;

    Clock::duration lag = {};  // Since the oldest commit that it lacks reached this node.
  };

  bool reaches_etcd = false;
  double etcd_use = 0;  // The share of its quota.
  std::size_t nodes = 0;
  std::size_t worlds_without_owner = 0;
  std::size_t worlds_without_standby = 0;
  std::uint64_t takeovers = 0;
  std::uint64_t failed_blob_requests = 0;
  std::vector<Standby> standbys = {};
};

// What calls need of the cluster that their server is a node of. It is safe to use from many
// threads, and fails by throwing.
class Cluster {
 public:
  virtual ~Cluster() = default;

  virtual std::string id() const = 0;
  // Fails unless a stream's proof shows that it comes from a node of this cluster.
  virtual void ExpectNode(const std::string& proof) const = 0;
  virtual std::shared_ptr<Router> NewRouter(const Backend& backend,
                                            std::shared_ptr<const StreamContext> origin) = 0;

  // These two are handlers.
  virtual void ListWorlds(Call& call) = 0;
  virtual void MoveWorld(Call& call, const v1::MoveWorldRequest& request) = 0;
  // For another node's listing: sets this node's name in each world, and adds the worlds that it is
  // the standby of.
  virtual void CompleteListing(const Caller& caller, v1::ListWorldsResponse& listing) const = 0;

  // Returns a copy of a world that another node owns, with every acknowledged commit, and the
  // world's epoch. It blocks.
  virtual std::pair<World, std::uint64_t> Fetch(const std::string& name, const Stop& stop) = 0;
  // Returns once this node knows of all worlds that have been made or dropped.
  virtual void Refresh(const Stop& stop) = 0;

  virtual ClusterMetrics vitals() const = 0;
};

}  // namespace orrery::server

#pragma once

#include "calls/call.h"
#include "cluster/relay/stream_router.h"

namespace orrery::server {

// The cluster, as this node's calls see it. It must outlive the pool's tasks.
class NodeCalls final : public Cluster {
 public:
  NodeCalls(SharedStore& store, RoutingContext& routes, const Quota& quota)
      : store_(store), routes_(routes), quota_(quota) {}

  std::string id() const override { return routes_.cluster_id; }
  void ExpectNode(const std::string& proof) const override { routes_.peers.ExpectProof(proof); }
  std::shared_ptr<Router> NewRouter(const Backend& backend,
                                    std::shared_ptr<const StreamContext> origin) override {
    return StreamRouter::Make(routes_, backend, origin);
  }

  void ListWorlds(Call& call) override;
  void MoveWorld(Call& call, const v1::MoveWorldRequest& request) override;
  void CompleteListing(const Caller& caller, v1::ListWorldsResponse& listing) const override;
  std::pair<World, std::uint64_t> Fetch(const std::string& name, const Stop& stop) override;
  void Refresh(const Stop& stop) override {
    Pool::MarkBlocking();
    routes_.follower.Fresh(stop);
  }
  ClusterMetrics vitals() const override;

 private:
  // Gives the map in which the move has begun.
  MapPtr BeginMove(const Call& call, const v1::MoveWorldRequest& request);
  void AwaitMove(const CallPtr& call, const std::string& name, const stored::NodeId& to);

  SharedStore& store_;
  RoutingContext& routes_;
  const Quota& quota_;
  TaskLimiter listings_{routes_.context.pool, 8};
  TaskLimiter moves_{routes_.context.pool, 4};
};

}  // namespace orrery::server

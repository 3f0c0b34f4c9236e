#include "cluster/relay/node_calls.h"

#include "absl/strings/str_join.h"

#include "calls/handlers/handlers.h"
#include "cluster/relay/listing.h"

namespace orrery::server {

void NodeCalls::ListWorlds(Call& call) {
  listings_.Post([this, call = call.shared_from_this()] {
    call->Do([&] {
      OrThrow(routes_.trouble());
      call->EndWith(v1::Reply::kListWorlds, ListCluster(routes_, call->origin(), call->stop()));
    });
  });
}

void NodeCalls::CompleteListing(const Caller& caller, v1::ListWorldsResponse& listing) const {
  for (v1::WorldInfo& world : *listing.mutable_worlds())
    world.set_node(routes_.membership.id().name());
  for (const auto& [name, standby] : routes_.reconciler.standbys()) {
    const std::optional<std::uint64_t> revision = standby->state().revision;
    if (!revision.has_value() || !caller.May(Role::kRead, name)) continue;
    WithHeader(*listing.add_worlds(), *revision, standby->epoch()).set_name(name);
  }
}

void NodeCalls::MoveWorld(Call& call, const v1::MoveWorldRequest& request) {
  moves_.Post([this, call = call.shared_from_this(), &request] {
    call->Do([&] {
      AwaitMove(call, request.world(),
                BeginMove(*call, request)->FindNode(request.node())->record.id());
    });
  });
}

MapPtr NodeCalls::BeginMove(const Call& call, const v1::MoveWorldRequest& request) {
  const std::string& name = request.world();
  for (MapPtr map = routes_.follower.Fresh(call.stop());; map = routes_.follower.map()) {
    const ClusterMap::World* world = map->FindWorld(name);
    if (world == nullptr) {
      call.registry().Find(name, 0, call.readable());
      internal::Throw(WorldWasDropped(name));
    }
    const ClusterMap::Node* node = map->FindNode(request.node());
    if (node == nullptr) {
      internal::Fail(Reason::kInvalidValue, "no node named ", internal::Excerpt(request.node()),
                     "; there are ",
                     absl::StrJoin(map->nodes, ", ", [](std::string* out, const auto& known) {
                       *out += known.first;
                     }));
    }
    if (node->record.leaving())
      internal::Fail(Reason::kInvalidValue, "node ", node->name(), " is leaving the cluster");
    if (!CanTake(*node, world->owner.level()))
      internal::Fail(Reason::kUnsupportedFormat, "world ", name,
                     " has been written by a newer release than node ", node->name(),
                     " runs; upgrade that");
    const bool is_there = IsSame(world->owner.node(), node->record.id());
    if (is_there && !world->standby.takes_over()) return map;

    Placement placement{.world = name, .standby = world->standby};
    if (!is_there && !IsSame(world->standby.node(), node->record.id())) {
      *placement.standby.mutable_node() = node->record.id();
      placement.standby.set_ready(false);
      placement.standby.set_fails(false);
    }
    placement.standby.set_takes_over(!is_there);
    placement.standby.set_pinned(!is_there);
    const etcd::TxnResponse response =
        store_.etcd().Run(TransactionFor(placement, *map, store_.keys()), call.stop());
    if (response.succeeded()) {
      routes_.follower.At(response.header().revision(), call.stop());
      return map;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

void NodeCalls::AwaitMove(const CallPtr& call, const std::string& name, const stored::NodeId& to) {
  const MapPtr map = routes_.follower.map();
  const ClusterMap::World* world = map->FindWorld(name);
  if (world == nullptr) internal::Throw(WorldWasDropped(name));
  if (IsSame(world->owner.node(), to)) return EndWithWorld(*call, {.epoch = world->record.epoch()});
  if (!IsSame(world->standby.node(), to) || !world->standby.takes_over())
    internal::Fail(
        Reason::kConflict, "world ", name, " was not moved: node ", to.name(),
        " has left or can't load it, which its log would say; or another move came between");
  absl::Status stopped = internal::Catch([&] { call->Limited(internal::CheckInterrupt); });
  stopped.Update(routes_.trouble());
  if (!stopped.ok()) {
    internal::Throw(internal::Reword(
        stopped, internal::Cat(stopped.message(), "; world ", name, " will still move once node ",
                               to.name(), " has loaded it")));
  }
  routes_.context.pool.At(Clock::now() + std::chrono::milliseconds(5), Pool::Kind::kCall,
                          [this, call, name, to] { call->Do([&] { AwaitMove(call, name, to); }); });
}

std::pair<World, std::uint64_t> NodeCalls::Fetch(const std::string& name, const Stop& stop) {
  Pool::MarkBlocking();
  WorldReader reader(store_, name, 0, routes_.context.options.threads);
  reader.CatchUp(stop);
  return {reader.machine().ReplaceWorld(World()), reader.epoch()};
}

ClusterMetrics NodeCalls::vitals() const {
  const MapPtr map = routes_.follower.map();
  ClusterMetrics vitals{.reaches_etcd = routes_.trouble().ok(),
                        .etcd_use = quota_.use(),
                        .nodes = map->nodes.size(),
                        .takeovers = routes_.owned.takeovers(),
                        .failed_blob_requests = store_.blobs().failures()};
  for (const auto& [name, world] : map->worlds) {
    vitals.worlds_without_owner += map->Living(world->owner.node()) == nullptr ? 1 : 0;
    vitals.worlds_without_standby +=
        map->Living(world->standby.node()) == nullptr || !world->standby.ready() ? 1 : 0;
  }
  for (const auto& [name, standby] : routes_.reconciler.standbys())
    vitals.standbys.push_back({name, standby->state().lag});
  return vitals;
}

}  // namespace orrery::server

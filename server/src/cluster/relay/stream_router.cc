#include "cluster/relay/stream_router.h"

#include "calls/authorize.h"
#include "durable/data_directory.h"

namespace orrery::server {
namespace {

Link::Requests Only(std::unique_ptr<Request> request) {
  Link::Requests requests;
  requests.push_back(std::move(request));
  return requests;
}

}  // namespace

absl::Status WhyWithoutOwner(const std::string& name, const ClusterMap& map) {
  const auto can_read = [&](const auto& node) {
    return CanRead(node.second.record.level(), map.FindWorld(name)->owner.level());
  };
  const bool is_too_new = !map.nodes.empty() && std::ranges::none_of(map.nodes, can_read);
  return internal::MakeError(
      Reason::kUnavailable,
      internal::Cat("world ", name,
                    is_too_new
                        ? " has been written by a newer release than any node runs; upgrade them"
                        : " has no owner at the moment"));
}

std::shared_ptr<Router> StreamRouter::Make(RoutingContext& routes, const Backend& backend,
                                           const std::shared_ptr<const StreamContext>& origin) {
  const std::shared_ptr<StreamRouter> router(new StreamRouter(routes, origin));
  if (origin->session != nullptr && !origin->is_node)
    router->rejoiner_ = std::make_shared<Rejoiner>(backend, origin, router, routes.follower);
  return router;
}

std::unique_ptr<Request> StreamRouter::Route(std::unique_ptr<Request> request,
                                             const Link::LanePtr& lane) {
  const v1::Call& call = request->first;
  const codec::Target target = codec::TargetOf(call);
  if (!request->error.ok() || call.has_get_access()) return request;
  absl::Status trouble = routes_.trouble();
  if (trouble.ok() && target.world == nullptr) return request;
  if (trouble.ok()) {
    absl::StatusOr<std::shared_ptr<void>> hold = routes_.owned.Enter(*target.world, target.epoch);
    if (hold.value_or(nullptr) != nullptr) {
      request->hold = *std::move(hold);
      NoteAnswer(*target.world);
      return request;
    }
    trouble = hold.status();
  }
  // Fail an unauthorized call here, so that it learns nothing of the world and isn't forwarded.
  if (!internal::Catch([&] { Authorize(*origin_->caller, call); }).ok()) return request;
  // Dropping a world must work even while the blob store is failing.
  if (!trouble.ok() && call.has_drop_world() && routes_.trouble().ok()) return request;
  if (trouble.ok()) return RouteByMap(std::move(request), lane);
  // Another node will soon own the world, unless it is the blob store that fails.
  if (!routes_.trouble().ok() || routes_.appender.is_in_trouble())
    return Refuse(std::move(request), lane, trouble);
  request->error = trouble;
  return request;
}

std::unique_ptr<Request> StreamRouter::RouteByMap(std::unique_ptr<Request> request,
                                                  const Link::LanePtr& lane) {
  const codec::Target target = codec::TargetOf(request->first);
  const std::string name = *target.world;
  const MapPtr map = routes_.follower.map();
  const ClusterMap::World* world = map->FindWorld(name);
  const bool is_unknown =
      world == nullptr || (target.epoch != 0 && target.epoch != world->record.epoch());
  if (is_unknown && !request->has_fresh_map && IsWorldName(name))
    return RefreshMap(std::move(request), lane);
  if (world == nullptr) return request;

  const ClusterMap::Node* owner = map->Living(world->owner.node());
  absl::Status cause;
  if (IsSame(world->owner.node(), routes_.membership.id())) {
    request->hold = routes_.owned.Enter(name, world->record.epoch()).value_or(nullptr);
    if (request->hold != nullptr) {
      NoteAnswer(name);
      return request;
    }
    cause = routes_.reconciler.FaultOf(name);
  } else if (owner != nullptr) {
    if (!origin_->is_node) return Forward(std::move(request), lane, owner->record);
    return Refuse(std::move(request), lane, WorldIsElsewhere(name));
  } else {
    cause = WhyWithoutOwner(name, *map);
  }
  if (!cause.ok() && request->first.has_drop_world()) return request;
  if (!cause.ok() && !absl::IsUnavailable(cause)) {
    request->error = cause;
    return request;
  }
  cause.Update(
      internal::MakeError(Reason::kUnavailable,
                          internal::Cat("world ", name, " is still being loaded or handed over")));
  TryAgain(lane, Only(std::move(request)), cause);
  return nullptr;
}

// A forwarding node is told that the call is misdirected, without ending the call. The lane then
// stays borrowed until that node abandons it, so no later call overtakes this one.
std::unique_ptr<Request> StreamRouter::Refuse(std::unique_ptr<Request> request,
                                              const Link::LanePtr& lane,
                                              const absl::Status& cause) const {
  if (!origin_->is_node) {
    request->error = cause;
    return request;
  }
  v1::Reply routing;
  routing.set_misdirected(true);
  lane->Send(
      {.error = cause, .routing = std::make_shared<const std::string>(routing.SerializeAsString())},
      false);
  return nullptr;
}

std::unique_ptr<Request> StreamRouter::RefreshMap(std::unique_ptr<Request> request,
                                                  const Link::LanePtr& lane) {
  routes_.look_ups.Post(
      [&routes = routes_, request = std::move(request), lane, came = Clock::now()]() mutable {
        const Stop stop{.cancelled = [&] { return lane->cancellation()->cancelled(); }};
        if (routes.trouble().ok())
          request->error = internal::CatchAnything([&] { routes.follower.Fresh(stop, came); });
        request->has_fresh_map = true;
        lane->GiveBack(Only(std::move(request)));
      });
  return nullptr;
}

std::unique_ptr<Request> StreamRouter::Forward(std::unique_ptr<Request> request,
                                               const Link::LanePtr& lane,
                                               const stored::Node& node) {
  const MutexLock lock(mutex_);
  if (ended_) return nullptr;
  std::erase_if(links_, [](const auto& link) { return link.second->has_ended(); });
  std::shared_ptr<Link>& link = links_[node.id().incarnation()];
  if (link == nullptr) {
    v1::Reply routing;
    routing.mutable_owner()->set_address(node.address());
    routing.mutable_owner()->set_cluster(routes_.cluster_id);
    // A player is told nothing of the cluster.
    SharedBytes hint = origin_->session != nullptr
                           ? nullptr
                           : std::make_shared<const std::string>(routing.SerializeAsString());
    link = std::make_shared<Link>(origin_, weak_from_this(), std::move(hint), routes_.writers,
                                  routes_.context);
    link->Open(routes_.peers, node);
  }
  link->Forward(std::move(request), lane);
  return nullptr;
}

void StreamRouter::End(bool caller_left) {
  if (rejoiner_ != nullptr) rejoiner_->End();
  const MutexLock lock(mutex_);
  ended_ = true;
  for (const auto& [incarnation, link] : std::exchange(links_, {})) link->End(caller_left);
}

void StreamRouter::NoteBreak() {
  if (rejoiner_ != nullptr) rejoiner_->NoteBreak();
}

void StreamRouter::NoteAnswer(const std::string& world) {
  if (rejoiner_ != nullptr) rejoiner_->NoteAnswer(world);
  if (!has_outages_) return;
  const MutexLock lock(mutex_);
  outages_.erase(world);
  has_outages_ = !outages_.empty();
}

// The wait limit is per world, not per call, or a pipeline would wait that long for each of its
// calls.
void StreamRouter::TryAgain(const Link::LanePtr& lane, Link::Requests undone,
                            const absl::Status& cause) {
  using std::chrono::milliseconds;
  const Clock::duration wait_limit =
      routes_.context.options.cluster.lease + std::chrono::seconds(12);
  constexpr auto kForgottenAfter = std::chrono::seconds(5);
  const Clock::time_point now = Clock::now();
  Request& first = *undone.front();
  Clock::duration waited;
  {
    const MutexLock lock(mutex_);
    std::erase_if(outages_,
                  [&](const auto& outage) { return now - outage.second.last > kForgottenAfter; });
    Outage& outage =
        outages_.try_emplace(*codec::TargetOf(first.first).world, Outage{now}).first->second;
    outage.last = now;
    waited = now - outage.since;
    has_outages_ = true;
  }
  const milliseconds pause =
      std::clamp(std::chrono::floor<milliseconds>(waited / 8), milliseconds(2), milliseconds(100));
  const std::uint64_t timeout_ms = first.first.timeout_ms();
  if (waited > wait_limit) {
    first.error = internal::MakeError(Reason::kUnavailable, internal::MessageOf(cause));
  } else if (now + pause >= origin_->deadline ||
             (timeout_ms > 0 && std::cmp_less_equal(timeout_ms, pause.count()))) {
    first.error = internal::MakeError(Reason::kDeadlineExceeded,
                                      internal::Cat("the deadline passed: ", cause.message()));
  } else if (timeout_ms > 0) {
    first.first.set_timeout_ms(timeout_ms - pause.count());
  }
  first.has_fresh_map = false;
  routes_.context.pool.At(
      first.error.ok() ? now + pause : now, Pool::Kind::kCall,
      [lane, undone = std::move(undone)]() mutable { lane->GiveBack(std::move(undone)); });
}

}  // namespace orrery::server

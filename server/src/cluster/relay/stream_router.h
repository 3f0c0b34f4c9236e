#pragma once

#include "cluster/members/reconciler.h"
#include "cluster/relay/link.h"
#include "cluster/relay/rejoiner.h"

namespace orrery::server {

// What all the routers of a node share. It must outlive the pool's tasks.
struct RoutingContext {
  // OK unless the node is cut off from etcd.
  absl::Status trouble() const { return membership.trouble(); }

  const HostContext context;
  const std::string cluster_id;
  const MapFollower& follower;
  const Membership& membership;
  const Appender& appender;
  const OwnedWorlds& owned;
  const Reconciler& reconciler;
  Peers& peers;
  WriterPool writers = {};
  TaskLimiter look_ups{context.pool, 4};
};

// Decides for each call of one stream whether it runs here, is forwarded, or waits for its world to
// have an owner. A call that another node forwarded is never forwarded again: that node is told to
// look at its map once more.
class StreamRouter final : public Router,
                           public Link::Owner,
                           public std::enable_shared_from_this<StreamRouter> {
 public:
  static std::shared_ptr<Router> Make(RoutingContext& routes, const Backend& backend,
                                      const std::shared_ptr<const StreamContext>& origin);

  std::unique_ptr<Request> Route(std::unique_ptr<Request> request,
                                 const Link::LanePtr& lane) override;
  void End(bool caller_left) override;

  void NoteAnswer(const std::string& world) override;
  void NoteBreak() override;
  void TryAgain(const Link::LanePtr& lane, Link::Requests undone,
                const absl::Status& cause) override;

 private:
  // For how long a world has been out of reach.
  struct Outage {
    Clock::time_point since;
    Clock::time_point last;
  };

  StreamRouter(RoutingContext& routes, std::shared_ptr<const StreamContext> origin)
      : routes_(routes), origin_(std::move(origin)) {}

  // These return the same as Route.
  std::unique_ptr<Request> RouteByMap(std::unique_ptr<Request> request, const Link::LanePtr& lane);
  std::unique_ptr<Request> Refuse(std::unique_ptr<Request> request, const Link::LanePtr& lane,
                                  const absl::Status& cause) const;
  std::unique_ptr<Request> RefreshMap(std::unique_ptr<Request> request, const Link::LanePtr& lane);
  std::unique_ptr<Request> Forward(std::unique_ptr<Request> request, const Link::LanePtr& lane,
                                   const stored::Node& node);

  RoutingContext& routes_;
  const std::shared_ptr<const StreamContext> origin_;
  std::shared_ptr<Rejoiner> rejoiner_;  // On a player's own stream. Make sets it.
  std::atomic<bool> has_outages_ = false;
  Mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<Link>> links_
      ABSL_GUARDED_BY(mutex_);  // By the node's incarnation.
  std::map<std::string, Outage> outages_ ABSL_GUARDED_BY(mutex_);
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
};

// Why no living node owns the world, as kUnavailable.
absl::Status WhyWithoutOwner(const std::string& name, const ClusterMap& map);

}  // namespace orrery::server

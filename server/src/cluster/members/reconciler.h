#pragma once

#include <set>

#include "cluster/members/coordinator.h"
#include "cluster/members/membership.h"
#include "cluster/members/owned_worlds.h"
#include "cluster/members/standby.h"

namespace orrery::server {

// Makes this node do what the map says: serve the worlds that it owns, follow those that it is the
// standby of, and hand over those that another is to take. It is safe to use from many threads, and
// must outlive the pool's tasks.
class Reconciler {
 public:
  Reconciler(SharedStore& store, const MapFollower& follower, const Membership& membership,
             OwnedWorlds& owned, const HostContext& context)
      : store_(store),
        follower_(follower),
        membership_(membership),
        owned_(owned),
        context_(context),
        standby_context_{store, context, [this] { Wake(); }} {}

  void Start() { loop_.Start(); }
  void Wake() { loop_.Wake(); }
  // Serves and follows nothing from now on.
  void End();

  // By world. Includes the worlds that this node is taking over.
  std::map<std::string, std::shared_ptr<Standby>> standbys() const;
  // Why the last attempt to load a world that this node owns failed, or OK.
  absl::Status FaultOf(const std::string& world) const;

 private:
  void Reconcile();
  void Review(const OwnedWorlds::Owned& owned, const MapPtr& map);
  void TakeOver(const std::string& name, const ClusterMap& map);
  void Follow(const std::string& name, const ClusterMap& map);
  void HandOver(const OwnedWorlds::Owned& owned, const stored::Owner& next);
  Standby& StandbyOf(const std::string& name, std::uint64_t epoch, std::int64_t fence);
  void RemoveStandby(const std::string& name);
  // Writes in the background, unless a write for that world is in progress. The next round sees the
  // result.
  void Write(const Placement& placement, const ClusterMap& map);

  SharedStore& store_;
  const MapFollower& follower_;
  const Membership& membership_;
  OwnedWorlds& owned_;
  const HostContext context_;
  Standby::Context standby_context_;
  TaskLimiter writes_{context_.pool, 4};
  TaskLimiter handovers_{context_.pool, 16};
  std::atomic<bool> ended_ = false;
  const Stop stop_{.cancelled = [this] { return ended_.load(); }};

  // The fences that this node has served under. An old append may still reach etcd, so no fence is
  // used twice. Only the loop's thread uses this.
  std::map<std::string, std::int64_t> used_fences_;

  mutable Mutex mutex_;
  std::map<std::string, std::shared_ptr<Standby>> standbys_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> writing_ ABSL_GUARDED_BY(mutex_);
  BackgroundLoop loop_{std::chrono::milliseconds(100),
                       [this](const Stop& /*stop*/) { Reconcile(); }};
};

}  // namespace orrery::server

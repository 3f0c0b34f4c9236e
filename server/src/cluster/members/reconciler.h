#pragma once

#include <set>

#include "cluster/members/coordinator.h"
#include "cluster/members/membership.h"
#include "cluster/members/owned_worlds.h"
#include "cluster/members/standby.h"

namespace orrery::server {

// Has this node do what the map says: serve the worlds that it owns, follow those that it is the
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

  // By world. Those that are being taken over are among them.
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
  // In the background, unless one for that world is under way. The next round sees what came of it.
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

  // An append of a world that was served may yet land, so no fence is used twice. It belongs to the
  // loop.
  std::map<std::string, std::int64_t> used_fences_;

  mutable Mutex mutex_;
  std::map<std::string, std::shared_ptr<Standby>> standbys_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> writing_ ABSL_GUARDED_BY(mutex_);
  BackgroundLoop loop_{std::chrono::milliseconds(100),
                       [this](const Stop& /*stop*/) { Reconcile(); }};
};

}  // namespace orrery::server

#pragma once

#include "cluster/members/cluster_map.h"
#include "cluster/rpc/etcd_watches.h"
#include "cluster/store/shared_store.h"
#include "scheduling/background_loop.h"

namespace orrery::server {

// Keeps this node's map up to date. A map may be behind, so it only says where to try: what is safe
// is decided by etcd. It is safe to use from many threads.
class MapFollower {
 public:
  // It reads the first map, or fails. `on_change` must be quick.
  MapFollower(SharedStore& store, std::function<void()> on_change, const Stop& stop);

  void Start() { loop_.Start(); }
  void End() { loop_.End(); }

  MapPtr map() const;
  // These block, and fail by throwing. At waits for `revision`, which must have changed the map.
  // Fresh returns a map with every world created or dropped before `time`, so callers that have
  // been waiting can share one request to etcd.
  MapPtr At(std::int64_t revision, const Stop& stop) const;
  MapPtr Fresh(const Stop& stop, Clock::time_point time = Clock::now()) const;

 private:
  void Follow(const Stop& stop);
  std::int64_t ReadAll(const Stop& stop);
  void OnEvents(std::uint64_t watch, const etcd::WatchResponse* response);
  void Apply(const etcd::KeyValue& entry, bool is_deleted, ClusterMap& map) const;
  void Publish(ClusterMap map) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  SharedStore& store_;
  const std::function<void()> on_change_;
  EtcdWatches watches_{store_.etcd()};
  // Only the loop's thread uses these.
  std::int64_t watch_id_ = 0;
  Clock::time_point read_at_;

  mutable Mutex mutex_;
  mutable Condition changed_;
  MapPtr map_ ABSL_GUARDED_BY(mutex_) = std::make_shared<const ClusterMap>();
  mutable Clock::time_point fresh_as_of_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t watches_begun_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_watching_ ABSL_GUARDED_BY(mutex_) = false;
  BackgroundLoop loop_{std::chrono::milliseconds(100), [this](const Stop& stop) { Follow(stop); }};
};

}  // namespace orrery::server

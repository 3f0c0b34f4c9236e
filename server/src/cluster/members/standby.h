#pragma once

#include "cluster/rpc/etcd_watches.h"
#include "cluster/store/world_reader.h"
#include "hosting/host_context.h"
#include "scheduling/task_limiter.h"

namespace orrery::server {

// This node's copy of a world that it doesn't serve. It loads the checkpoint, and applies the log
// as etcd delivers it. After a failure it starts over. It is safe to use from many threads.
class Standby : public std::enable_shared_from_this<Standby> {
 public:
  // What all the standbys of a node share. It must outlive the pool's tasks.
  struct Context {
    SharedStore& store;
    const HostContext host;
    const std::function<void()> on_change;  // When `is_ready` or `fault` changes, or on promotion.
    EtcdWatches watches{store.etcd()};
    // Separate limiters, so that a slow blob store doesn't delay a takeover by a standby that is
    // ready.
    TaskLimiter loads{host.pool, 2};
    TaskLimiter reads{host.pool, 8};
  };

  struct State {
    bool is_ready = false;
    std::optional<std::uint64_t> revision = {};  // Once it is loaded.
    Clock::duration lag = {};
    absl::Status fault = {};
    bool has_long_failed = false;
  };

  Standby(Context& context, const std::string& world, std::uint64_t epoch);

  std::uint64_t epoch() const { return epoch_; }
  State state() const;

  void Start();
  void End();
  // Call it once the fence is known to be written. TakePromoted returns null until the log has been
  // read to its end, and then the whole world.
  void Promote(std::int64_t fence);
  std::int64_t fence() const;  // 0 unless it has been promoted.
  std::unique_ptr<WorldReader> TakePromoted();

 private:
  void OnEvents(std::uint64_t watch, etcd::WatchResponse* response);
  void Schedule() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Work();
  // Returns whether this was the final read, after a promotion.
  bool Advance();
  void StopWatching() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void PauseAfter(const absl::Status& failure) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Context& context_;
  const std::string world_;
  const std::uint64_t epoch_;
  std::atomic<bool> ended_ = false;
  const Stop stop_{.cancelled = [this] { return ended_.load(); }};

  mutable Mutex mutex_;
  bool busy_ ABSL_GUARDED_BY(mutex_) = false;
  std::unique_ptr<WorldReader> reader_;  // Guarded by mutex_, but the task's while `busy_`.
  std::int64_t watch_id_ ABSL_GUARDED_BY(mutex_) = 0;  // 0 if there is no watch.
  std::uint64_t watches_ended_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<etcd::KeyValue> delivered_ ABSL_GUARDED_BY(mutex_);
  std::size_t delivered_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::int64_t fence_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_promoted_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<Clock::time_point> behind_since_ ABSL_GUARDED_BY(mutex_);
  std::optional<std::uint64_t> revision_ ABSL_GUARDED_BY(mutex_);
  absl::Status fault_ ABSL_GUARDED_BY(mutex_);
  std::optional<Clock::time_point> failing_since_ ABSL_GUARDED_BY(mutex_);  // Except etcd errors.
  Clock::duration pause_ ABSL_GUARDED_BY(mutex_) = {};
};

}  // namespace orrery::server

#pragma once

#include "cluster/store/etcd_log.h"
#include "cluster/store/quota.h"
#include "cluster/store/shared_store.h"
#include "durable/group_sizer.h"
#include "metrics/meters.h"
#include "scheduling/task_limiter.h"

namespace orrery::server {

// Sends the rounds of all this node's logs to etcd. Waiting rounds share a transaction, in which
// each has conditions of its own, so a world that has been taken away doesn't fail the others. It
// is safe to use from many threads, and must outlive the pool's tasks.
class Appender {
 public:
  Appender(SharedStore& store, const Quota& quota, Pool& pool, Meters& meters)
      : store_(store), quota_(quota), pool_(pool), meters_(meters) {}

  SharedStore& store() const { return store_; }
  const Quota& quota() const { return quota_; }
  Pool& pool() const { return pool_; }
  TaskLimiter& uploads() { return uploads_; }

  // Queues the log for one round.
  void Enlist(std::shared_ptr<EtcdLog> log);
  // One more caller waits for a round that has yet to begin.
  void NoteWaiter();
  // True while a transaction has been failing for longer than Etcd::kWaitLimit.
  bool is_in_trouble() const { return in_trouble_; }
  absl::Status trouble() const;
  // Gives up what it is sending. The logs must have been closed.
  void End() { ended_ = true; }

 private:
  using LogPtr = std::shared_ptr<EtcdLog>;

  // Sends now, or once more callers are waiting.
  void Schedule() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SendSoon() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Send();
  // Returns nullopt if End is called first.
  std::optional<etcd::TxnResponse> RetryUntilKnown(const EtcdTransaction& transaction,
                                                   const std::vector<LogPtr>& logs);

  SharedStore& store_;
  const Quota& quota_;
  Pool& pool_;
  Meters& meters_;
  TaskLimiter uploads_{pool_, 4};
  std::atomic<bool> ended_ = false;
  std::atomic<bool> in_trouble_ = false;

  mutable Mutex mutex_;
  std::deque<LogPtr> enlisted_ ABSL_GUARDED_BY(mutex_);
  bool sending_ ABSL_GUARDED_BY(mutex_) = false;
  std::size_t waiters_ ABSL_GUARDED_BY(mutex_) = 0;
  GroupSizer group_sizer_ ABSL_GUARDED_BY(mutex_);
  std::optional<Pool::Timer> gathering_ ABSL_GUARDED_BY(mutex_);
  Clock::duration last_time_ ABSL_GUARDED_BY(mutex_) = {};  // Of a transaction.
  absl::Status trouble_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server

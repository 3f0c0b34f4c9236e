#pragma once

#include <map>

#include "cluster/rpc/etcd.h"

namespace orrery::server {

// Watches of etcd that share one stream. A watch is never resumed: its user reads the keys again,
// and begins another. It is safe to use from many threads, and the poller must end first.
class EtcdWatches {
 public:
  // The poller's thread calls it, with the events of whole revisions in order. Null ends the watch,
  // as when the stream breaks or etcd has compacted what it needed.
  using Listener = std::function<void(etcd::WatchResponse*)>;
  enum class Deletions { kWanted, kLeftOut };

  explicit EtcdWatches(Etcd& etcd) : etcd_(etcd) {}

  // Gives an id, which is never 0.
  std::int64_t Begin(const KeyRange& keys, std::int64_t after_revision, Deletions deletions,
                     Listener listener);
  // The listener may yet be called once more.
  void Cancel(std::int64_t id);

 private:
  void OnMessage(const std::string& message);
  void OnEnd();

  Etcd& etcd_;
  Mutex mutex_;
  std::shared_ptr<MessageStream> stream_ ABSL_GUARDED_BY(mutex_);
  std::int64_t last_id_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<std::int64_t, Listener> listeners_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server

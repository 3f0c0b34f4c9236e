#pragma once

#include "cluster/members/map_follower.h"
#include "cluster/store/quota.h"
#include "hosting/host_context.h"

namespace orrery::server {

// Watches how full etcd is. On the coordinator it also compacts etcd's history, which would
// otherwise keep every group that was ever trimmed.
class Compactor {
 public:
  Compactor(SharedStore& store, const MapFollower& follower, stored::NodeId self, Quota& quota,
            const HostContext& context)
      : store_(store),
        follower_(follower),
        self_(std::move(self)),
        quota_(quota),
        context_(context) {}

  // Call it twice a second. It may wait, and warns instead of failing.
  void Maintain(const Stop& stop);

 private:
  // Gives etcd's newest revision.
  std::int64_t Measure(const Stop& stop);
  void Compact(std::int64_t newest, const Stop& stop);

  SharedStore& store_;
  const MapFollower& follower_;
  const stored::NodeId self_;
  Quota& quota_;
  const HostContext context_;
  Clock::time_point next_warning_;
  std::int64_t compacted_ = 0;
  // The revision that the next compaction goes up to, and when that was etcd's newest.
  std::int64_t next_ = 0;
  Clock::time_point next_seen_;
};

}  // namespace orrery::server

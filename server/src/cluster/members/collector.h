#pragma once

#include <set>

#include "cluster/members/map_follower.h"
#include "hosting/host_context.h"

namespace orrery::server {

// Removes the blobs that nothing names and nothing can name any more, and the keys of old requests.
// What it doesn't know, it leaves. It works only on the coordinator.
class BlobCollector {
 public:
  BlobCollector(SharedStore& store, const MapFollower& follower, stored::NodeId self,
                const HostContext& context)
      : store_(store), follower_(follower), self_(std::move(self)), context_(context) {}

  // Call it every few seconds. It may wait, and warns instead of failing.
  void Collect(const Stop& stop);

 private:
  void CollectBlobs(const Stop& stop);
  // Gives the epochs all of whose blobs may go.
  std::set<std::uint64_t> ReviewUnused(const ClusterMap& map,
                                       const std::set<std::uint64_t>& with_blobs, const Stop& stop);
  void ForgetRequests(const Stop& stop);

  SharedStore& store_;
  const MapFollower& follower_;
  const stored::NodeId self_;
  const HostContext context_;
  std::int64_t collected_revision_ = 0;
  Clock::time_point next_full_round_;
  bool is_failing_ = false;
};

}  // namespace orrery::server

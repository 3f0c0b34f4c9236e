#pragma once

#include <set>

#include "cluster/members/map_follower.h"
#include "hosting/host_context.h"

namespace orrery::server {

// Removes the blobs that nothing refers to or ever can again, and the keys of old requests. It
// leaves any blob that it isn't sure about. It works only on the coordinator.
class BlobCollector {
 public:
  BlobCollector(SharedStore& store, const MapFollower& follower, stored::NodeId self,
                const HostContext& context)
      : store_(store), follower_(follower), self_(std::move(self)), context_(context) {}

  // Call it every few seconds. It may wait, and warns instead of failing.
  void Collect(const Stop& stop);

 private:
  void CollectBlobs(const Stop& stop);
  // Returns the epochs whose blobs may all be deleted.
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

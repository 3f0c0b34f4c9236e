#include "cluster/members/compactor.h"

namespace orrery::server {

void Compactor::Tend(const Stop& stop) {
  // Whoever loads a world reads at one revision, and then watches from there.
  constexpr auto kHistoryKept = std::chrono::seconds(30);
  etcd::StatusResponse status;
  OrThrow(store_.etcd().Call("Maintenance/Status", etcd::Nothing(), status, stop));
  const MapPtr map = follower_.map();
  quota_.Observe(status.db_size_in_use(), map->worlds.size());
  if (!quota_.wants_compaction() && Clock::now() - next_seen_ < kHistoryKept) return;
  etcd::CompactionRequest request;
  request.set_revision(std::exchange(next_, status.header().revision()));
  next_seen_ = Clock::now();
  if (!map->IsCoordinator(self_)) return;
  if (request.revision() > compacted_) {
    etcd::Nothing response;
    const absl::Status done = store_.etcd().Call("KV/Compact", request, response, stop);
    if (done.ok() || ReasonOf(done) == Reason::kHistoryLost) compacted_ = request.revision();
  }
  // etcd counts pages as free only after later writes, and the worlds may be refused theirs.
  if (quota_.refuses_writes())
    store_.etcd().Run(EtcdTransaction().Put(store_.keys().Pulse(), ""), stop, {});
}

}  // namespace orrery::server

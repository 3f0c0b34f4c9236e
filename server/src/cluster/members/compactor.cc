#include "cluster/members/compactor.h"

namespace orrery::server {

void Compactor::Maintain(const Stop& stop) {
  const absl::Status done = internal::Catch([&] { Compact(Measure(stop), stop); });
  if (done.ok() || stop.cancelled() || Clock::now() < next_warning_) return;
  next_warning_ = Clock::now() + std::chrono::minutes(1);
  context_.Warn("can't measure or compact etcd: " + internal::MessageOf(done));
}

std::int64_t Compactor::Measure(const Stop& stop) {
  etcd::StatusResponse status;
  OrThrow(store_.etcd().Call("Maintenance/Status", etcd::Nothing(), status, stop));
  const bool is_full = std::ranges::any_of(status.errors(), [](const std::string& error) {
    return error.find("NOSPACE") != std::string::npos;
  });
  quota_.Observe(status.db_size_in_use(), is_full, follower_.map()->worlds.size());
  return status.header().revision();
}

void Compactor::Compact(std::int64_t newest, const Stop& stop) {
  // Keep some history, since a node that loads a world reads at one revision and watches from
  // there.
  constexpr auto kHistoryKept = std::chrono::seconds(30);
  if (!quota_.wants_compaction() && Clock::now() - next_seen_ < kHistoryKept) return;
  etcd::CompactionRequest request;
  request.set_revision(std::exchange(next_, newest));
  next_seen_ = Clock::now();
  if (!follower_.map()->IsCoordinator(self_)) return;
  if (request.revision() > compacted_) {
    etcd::Nothing response;
    const absl::Status done = store_.etcd().Call("KV/Compact", request, response, stop);
    if (ReasonOf(done) != Reason::kHistoryLost) OrThrow(done);
    compacted_ = request.revision();
  }
  // etcd counts pages as free only after later writes, and the worlds' writes are being refused, so
  // write a key here.
  if (quota_.refuses_writes())
    store_.etcd().Run(EtcdTransaction().Put(store_.keys().Pulse(), ""), stop, {});
}

}  // namespace orrery::server

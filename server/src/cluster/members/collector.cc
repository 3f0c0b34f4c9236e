#include "cluster/members/collector.h"

#include "cluster/store/world_records.h"

namespace orrery::server {
namespace {

bool IsOlderThan(std::uint64_t time_ms, std::chrono::milliseconds age) {
  return time_ms + age.count() < WallTime();
}

// Requests are kept for twice as long as is promised, since the nodes' clocks may differ.
constexpr auto kKeptFor = 2 * kRepeatWindow;

// The checkpoint pointer only moves forward, and only under the current fence.
bool IsSuperseded(const BlobName& blob, const ClusterMap::World& world) {
  if (blob.kind == BlobName::Kind::kRecords) return blob.sequence <= world.record.sequence();
  return blob.text() != world.record.checkpoint().name() &&
         (blob.sequence < world.record.sequence() || blob.fence < world.fence);
}

}  // namespace

void BlobCollector::Collect(const Stop& stop) {
  const MapPtr map = follower_.map();
  const bool is_full_round = Clock::now() >= next_full_round_;
  if (!map->IsCoordinator(self_) || (map->revision == collected_revision_ && !is_full_round))
    return;
  const absl::Status status = internal::CatchAnything([&] {
    if (is_full_round) ForgetRequests(stop);
    collected_revision_ = map->revision;
    CollectBlobs(stop);
  });
  if (!std::exchange(is_failing_, !status.ok()) && !status.ok() && !stop.cancelled())
    context_.Warn(internal::Cat("unused blobs are not collected: ", status.message()));
  if (!status.ok()) collected_revision_ = 0;
  if (status.ok() && is_full_round) next_full_round_ = Clock::now() + std::chrono::minutes(1);
}

// List the blobs before reading the map. A blob that the map then shows as superseded stays so.
void BlobCollector::CollectBlobs(const Stop& stop) {
  ObjectStore& objects = store_.blobs().objects();
  std::vector<std::pair<std::string, BlobName>> listed;
  std::set<std::string> names;
  std::set<std::uint64_t> epochs;
  for (std::string& object : objects.List(stop)) {
    const std::optional<BlobName> blob = BlobName::OfObject(object);
    if (!blob.has_value()) continue;
    names.insert(blob->text());
    epochs.insert(blob->epoch);
    listed.emplace_back(std::move(object), *blob);
  }
  const MapPtr map = follower_.Fresh(stop);
  const std::set<std::uint64_t> unused = ReviewUnused(*map, epochs, stop);
  for (const auto& [object, blob] : listed) {
    const ClusterMap::World* world = map->FindWorld(blob.world);
    const bool lives = world != nullptr && world->record.epoch() == blob.epoch;
    // If the world's checkpoint is missing, as after etcd was restored, keep its other blobs: they
    // may be all that is left.
    if (lives ? names.contains(world->record.checkpoint().name()) && IsSuperseded(blob, *world)
              : unused.contains(blob.epoch))
      objects.Delete(object, stop);
  }
}

std::set<std::uint64_t> BlobCollector::ReviewUnused(const ClusterMap& map,
                                                    const std::set<std::uint64_t>& with_blobs,
                                                    const Stop& stop) {
  constexpr auto kLongestDraft = std::chrono::hours(24);
  const Keys& keys = store_.keys();
  std::set<std::uint64_t> living;
  for (const auto& [name, world] : map.worlds) living.insert(world->record.epoch());
  const etcd::TxnResponse all =
      store_.etcd().Run(EtcdTransaction().Get(KeyRange::Under(keys.AllUnused())), stop);
  std::set<std::uint64_t> unused;
  for (const etcd::KeyValue& entry : all.responses(0).range().kvs()) {
    const std::uint64_t epoch = Keys::NumberIn(entry.key());
    const auto record = ValueOf<stored::Unused>(entry);
    EtcdTransaction change;
    change.IfWrittenAt({entry.key()}, entry.mod_revision());
    if (record.is_draft()) {
      // A late copy of a request may put a draft's key back after its world was made. So the
      // transaction that abandons a draft checks once more that the world doesn't exist.
      const bool lost_writer =
          !record.writer().name().empty() && map.Living(record.writer()) == nullptr;
      if (living.contains(epoch)) {
        change.Delete({entry.key()});
      } else if (lost_writer || IsOlderThan(record.time_ms(), kLongestDraft)) {
        change.IfAbsent(KeyRange::Under(keys.Log(epoch))).Put(entry.key(), Tombstone());
        collected_revision_ = 0;  // Its blobs go in the next round.
      }
    } else {
      unused.insert(epoch);
      if (!with_blobs.contains(epoch) && IsOlderThan(record.time_ms(), kKeptFor))
        change.Delete({entry.key()});
    }
    if (change.steps() > 0) store_.etcd().Run(change, stop);
  }
  return unused;
}

void BlobCollector::ForgetRequests(const Stop& stop) {
  const etcd::TxnResponse all =
      store_.etcd().Run(EtcdTransaction().Get(KeyRange::Under(store_.keys().Requests())), stop);
  EtcdTransaction removal;
  for (const etcd::KeyValue& entry : all.responses(0).range().kvs()) {
    if (!IsOlderThan(ValueOf<stored::Request>(entry).time_ms(), kKeptFor)) continue;
    removal.Nest(
        EtcdTransaction().IfWrittenAt({entry.key()}, entry.mod_revision()).Delete({entry.key()}));
    if (removal.steps() == EtcdTransaction::kMostInner)
      store_.etcd().Run(std::exchange(removal, {}), stop);
  }
  if (removal.steps() > 0) store_.etcd().Run(removal, stop);
}

}  // namespace orrery::server

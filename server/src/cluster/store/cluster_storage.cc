#include "cluster/store/cluster_storage.h"

namespace orrery::server {

stored::World UploadCheckpoint(const BlobName& name, const Reader& world,
                               const CheckpointNotes& notes, BlobStore& blobs, const Stop& stop) {
  const auto produce = [&](BlobStore::Sink sink) {
    internal::SaveWorld(world, notes.Encode(),
                        [&](std::string_view bytes, double /*done*/) { sink(bytes); });
  };
  stored::World record;
  record.set_epoch(name.epoch);
  record.set_sequence(name.sequence);
  *record.mutable_checkpoint() = blobs.Write(name, produce, stop);
  return record;
}

void ClusterStorage::ExpectWritable(const Settings& /*settings*/, const Attempt& attempt) {
  absl::Status refusal = log_.failure();
  if (refusal.ok() && !quota_.refuses_writes()) return;
  refusal.Update(internal::MakeError(
      Reason::kUnavailable,
      "writes are refused until etcd has room: it is near "
      "--etcd-quota or its own, as when the blob store takes no checkpoints; see the nodes' logs"));
  // A repeat that this node knows was already answered. But once the log is closed, a new owner may
  // have applied the write.
  internal::Throw(log_.is_closed() ? OutcomeUnknownIfRepeat(attempt, refusal) : refusal);
}

bool ClusterStorage::checkpoint_is_due() const {
  // etcd keeps each key in memory, and takes more disk for it than its value does.
  constexpr std::uint64_t kMostGroups = 4096;
  constexpr std::uint64_t kBytesOfKey = 256;
  // If etcd's data is lost, the checkpoints are all that is left.
  constexpr auto kMostAge = std::chrono::minutes(5);
  if (WorldStorage::checkpoint_is_due()) return true;
  const LogSize size = log_.size();
  const std::uint64_t groups = size.groups - trimmed_.groups;
  if (groups == 0 || !log_.failure().ok()) return false;
  // Space checkpoints out, so that a standby can load one before the next trims the log that it
  // needs.
  const Clock::duration since = Clock::now() - written_at_;
  return (quota_.wants_trimmed(size.bytes - trimmed_.bytes + groups * kBytesOfKey) &&
          since >= 3 * checkpoint_time()) ||
         ((groups >= kMostGroups || since >= kMostAge) && since >= 20 * checkpoint_time());
}

void ClusterStorage::ExpectOwned() const {
  if (log_.is_closed()) internal::Fail(Reason::kCancelled, "the world has gone to another node");
}

std::uint64_t ClusterStorage::CutLog() {
  size_at_cut_ = log_.size();
  return log_.Seal();
}

void ClusterStorage::WriteCheckpoint(const Cut& cut, const Stop& stop) {
  Pool::MarkBlocking();
  const Clock::time_point start = Clock::now();
  const Ownership& ownership = log_.ownership();
  const Keys& keys = store_.keys();
  const Stop while_owned{
      .cancelled = [&] { return log_.is_closed() || (stop.cancelled && stop.cancelled()); }};
  const stored::World record = UploadCheckpoint({BlobName::Kind::kCheckpoint, ownership.world,
                                                 ownership.epoch, cut.sequence, ownership.fence},
                                                cut.view, cut.notes, store_.blobs(), while_owned);
  const absl::Status synced = internal::Catch([&] { log_.Sync(); });
  ExpectOwned();
  OrThrow(synced);
  // The last group stays as an empty key, since the next append requires it. A later checkpoint
  // removes it, and so a late copy of this transaction can't move the pointer back.
  const std::string last = keys.Group(ownership.epoch, cut.sequence);
  EtcdTransaction trim;
  trim.IfWrittenAt({keys.Owner(ownership.world)}, ownership.fence)
      .IfPresent(last)
      .Put(keys.World(ownership.world), record.SerializeAsString())
      .Delete({keys.Log(ownership.epoch), last})
      .Put(last, "");
  if (!store_.etcd().Run(trim, while_owned).succeeded()) log_.Close();
  ExpectOwned();
  trimmed_ = size_at_cut_;
  written_at_ = Clock::now();
  NoteCheckpoint(cut, record.checkpoint().bytes(), written_at_ - start);
}

void ClusterStorage::Retire(absl::FunctionRef<void()> drop) {
  // Sync first, so that earlier calls get their answers.
  internal::Catch([&] { log_.Sync(); }).IgnoreError();
  drop();
  log_.Close();
}

}  // namespace orrery::server

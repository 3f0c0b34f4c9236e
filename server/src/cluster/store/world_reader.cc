#include "cluster/store/world_reader.h"

#include "orrery/internal/encoding.h"
#include "orrery/internal/interrupt.h"
#include "state/checkpoint.h"

namespace orrery::server {

std::int64_t WorldReader::CatchUp(const Stop& stop) {
  // Retry, since during the read etcd may compact the revision, or a blob that it refers to may be
  // collected.
  constexpr int kAttempts = 3;
  for (int in_vain = 0;;) {
    const std::uint64_t before = is_loaded() ? sequence() : 0;
    const std::uint64_t failures = store_.blobs().failures();
    const absl::StatusOr<std::int64_t> revision =
        internal::Catch([&] { return ReadAtOneRevision(stop); });
    const bool may_be_outdated = ReasonOf(revision.status()) == Reason::kHistoryLost ||
                                 store_.blobs().failures() != failures;
    if (!is_loaded() || sequence() <= before) ++in_vain;
    if (revision.ok() || !may_be_outdated || in_vain == kAttempts) return OrThrow(revision);
  }
}

std::int64_t WorldReader::ReadAtOneRevision(const Stop& stop) {
  constexpr std::size_t kBytesOfPage = 1 << 20;
  constexpr auto kWaitLimitForPage = std::chrono::seconds(20);
  const Keys& keys = store_.keys();
  const etcd::TxnResponse head =
      store_.etcd().Run(EtcdTransaction().Get({keys.World(name_)}).Get({keys.Owner(name_)}), stop);
  const auto record = ValueOf<stored::World>(FoundAt(head, 0));
  if (record.epoch() == 0 || (epoch_ != 0 && record.epoch() != epoch_))
    internal::Fail(Reason::kWorldNotFound, "no world named ", internal::Excerpt(name_));
  if (!CanRead(OwnLevel(), ValueOf<stored::Owner>(FoundAt(head, 1)).level()))
    internal::Fail(Reason::kUnsupportedFormat, "world ", name_,
                   " has been written by a newer release; upgrade this one");
  epoch_ = record.epoch();
  if (loaded_ == nullptr || sequence() < record.sequence()) Load(record, stop);
  loaded_->checkpoint_bytes = record.checkpoint().bytes();
  ForgetUpTo(record.sequence());

  const std::int64_t revision = head.header().revision();
  for (std::int64_t groups = 8; groups > 0;) {
    const etcd::TxnResponse page = store_.etcd().Run(
        EtcdTransaction().Get(keys.GroupsAfter(epoch_, sequence()), groups, revision), stop,
        kWaitLimitForPage);
    for (const etcd::KeyValue& entry : page.responses(0).range().kvs()) {
      if (!Apply(entry, stop))
        internal::Fail(Reason::kDataLoss, "its log in etcd lacks record ", sequence() + 1);
    }
    groups = page.responses(0).range().more()
                 ? std::clamp<std::int64_t>(groups * kBytesOfPage / page.ByteSizeLong(), 2, 128)
                 : 0;
  }
  return revision;
}

void WorldReader::Load(const stored::World& record, const Stop& stop) {
  const internal::Interrupt interrupt(stop);
  loaded_ = nullptr;
  auto loaded = std::make_unique<Loaded>();
  const std::string what = "the blob " + internal::Printable(record.checkpoint().name());
  const auto load = [&](internal::ByteSource source) {
    loaded->sequence = LoadCheckpoint(source, what, threads_, loaded->machine);
  };
  store_.blobs().Read(record.checkpoint(), load, stop);
  if (loaded->sequence != record.sequence() || loaded->machine.settings().epoch != epoch_)
    internal::Fail(Reason::kDataLoss, what, " is another checkpoint than its name says");
  loaded_ = std::move(loaded);
}

bool WorldReader::Apply(const etcd::KeyValue& entry, const Stop& stop) {
  const std::uint64_t last = Keys::NumberIn(entry.key());
  // A group that was sent twice, or the empty one that a checkpoint leaves.
  if (last <= sequence()) {
    if (entry.value().empty()) ForgetUpTo(last);
    return true;
  }
  auto group = ValueOf<stored::Group>(entry);
  if (group.first() != sequence() + 1) return false;
  std::string& records = *group.mutable_records();
  if (group.has_blob()) {
    Pool::MarkBlocking();
    records.resize(group.blob().bytes());
    store_.blobs().Read(
        group.blob(), [&](internal::ByteSource source) { records.resize(source(records)); }, stop);
  }
  if (internal::Checksum(records) != group.checksum())
    internal::Fail(Reason::kDataLoss, "the checksum of its records from ", group.first(), " to ",
                   last, " is wrong");
  const Clock::time_point began = Clock::now();
  const absl::Status replayed = internal::CatchAnything([&] { Replay(records, last, stop); });
  // A failed replay may have stopped partway through the group, so discard the world.
  if (!replayed.ok()) loaded_ = nullptr;
  OrThrow(replayed);
  loaded_->groups.push_back({last, records.size(), entry.value().size(), Clock::now() - began});
  return true;
}

void WorldReader::Replay(std::string_view records, std::uint64_t last, const Stop& stop) {
  const internal::Interrupt interrupt(stop);
  for (internal::Decoder in(records); !in.AtEnd(); ++loaded_->sequence) {
    if (loaded_->replayer.Replay(in.TextView()) == Replayer::Values::kDifferent)
      internal::Fail(Reason::kDataLoss, "replaying its commits up to revision ",
                     machine().world().Revision(), " gives other values than they first did");
  }
  if (sequence() != last)
    internal::Fail(Reason::kDataLoss, "a group of its log ends at record ", sequence(), ", not ",
                   last);
}

void WorldReader::ForgetUpTo(std::uint64_t sequence) {
  std::deque<Applied>& groups = loaded_->groups;
  while (!groups.empty() && groups.front().last <= sequence) groups.pop_front();
}

WorldStorage::Extent WorldReader::extent() const {
  WorldStorage::Extent extent{loaded_->checkpoint_bytes};
  for (const Applied& group : loaded_->groups) {
    extent.log_bytes += group.bytes;
    extent.replay_time += group.time;
  }
  return extent;
}

LogSize WorldReader::size() const {
  LogSize size{loaded_->groups.size()};
  for (const Applied& group : loaded_->groups) size.bytes += group.bytes_in_etcd;
  return size;
}

}  // namespace orrery::server

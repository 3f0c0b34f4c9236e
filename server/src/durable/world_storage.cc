#include "durable/world_storage.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/memory.h"
#include "state/records.h"

namespace orrery::server {
namespace {

constexpr auto kBetweenMendings = std::chrono::seconds(1);

}  // namespace

WorldStorage::WorldStorage(WorldFiles files, const WorldFiles::Recovery& found,
                           const ServerOptions& options, Pool& pool, Meters& meters)
    : files_(std::move(files)),
      options_(options),
      log_(std::make_shared<FileLog>(files_, found.end, options.sync_interval, pool, meters)),
      log_bytes_(found.log_bytes),
      replay_time_(found.replay_time.count()),
      checkpoint_bytes_(found.checkpoint_bytes),
      generation_(found.generation) {}

void WorldStorage::Append(std::string&& record, Clock::duration cost) noexcept {
  AppendPieces({&record, 1}, cost);
}

void WorldStorage::AppendPieces(std::span<std::string> record, Clock::duration cost) noexcept {
  for (const std::string& piece : record)
    log_bytes_.fetch_add(piece.size(), std::memory_order_relaxed);
  replay_time_.fetch_add(cost.count(), std::memory_order_relaxed);
  log_->Append(record);
}

void WorldStorage::AppendCommit(std::span<std::string> record, Clock::time_point began,
                                Clock::time_point now, const World& world) noexcept {
  AppendPieces(record, now - began);
  lacks_digest_.store(true, std::memory_order_relaxed);
  slices_left_ = 0;
  if (digest_is_due(now)) AppendDigest(world);
}

void WorldStorage::AppendLayouts(std::span<const codec::StructLayout* const> layouts) {
  constexpr std::size_t kMostRemembered = 1024;
  if (logged_layouts_.size() > kMostRemembered) logged_layouts_.clear();
  for (const codec::StructLayout* layout : layouts) {
    std::string& logged = logged_layouts_[layout->number];
    if (logged == layout->bytes) continue;
    std::string record = LayoutRecord(*layout);
    logged = layout->bytes;
    Append(std::move(record));
  }
}

void WorldStorage::AppendDigest(const World& world) noexcept {
  constexpr int kTimesTheCostBetween = 50;
  constexpr auto kCostOfSlice = std::chrono::milliseconds(1);
  if (slices_left_ == 0)
    slices_left_ = slice_.count = 1 + internal::CostOfDigest(world) / kCostOfSlice;
  slice_.index = (slice_.index + 1) % slice_.count;
  const internal::ContentDigest digest = internal::DigestContents(world, slice_);
  Append(ContentsRecord(slice_, digest.value), digest.cost);
  lacks_digest_ = --slices_left_ > 0;
  digest_at_ = Clock::now() + kTimesTheCostBetween * digest.cost;
}

void WorldStorage::Reload(StateMachine& machine) {
  const MutexLock lock(prune_mutex_);
  if (!std::exchange(refusing_, true) && options_.on_warning) {
    options_.on_warning(
        internal::Cat(log_->failure().message(),
                      "; the world goes back to its last durable revision, and refuses writes "
                      "until the disk works again"));
  }
  const internal::IgnoreMemoryLimit unlimited;
  const absl::Cleanup excuse = internal::ExcuseMemoryInUse;
  // So that there is memory for it. Nobody sees this one unless the rest succeeds.
  machine.ReplaceWorld(World());
  WorldFiles::Recovery durable = files_.Load(files_.Checkpoints().back(), options_.threads);
  Replayer replayer(durable.machine);
  log_->Read(durable.end.sequence, [&](std::uint64_t /*number*/, std::string_view record) {
    if (replayer.Replay(record) == Replayer::Values::kDifferent)
      internal::Fail(Reason::kDataLoss, "a replay gives other values than the commits first did");
    return true;
  });
  durable.machine.Apply({machine.settings()});
  machine = std::move(durable.machine);
  logged_layouts_.clear();
  next_mending_ = Clock::now() + kBetweenMendings;
  OverlookFailure();
}

void WorldStorage::ExpectWritable(const Settings& settings, const Attempt& attempt) {
  if (!refusing_) return;
  if (Clock::now() >= next_mending_) {
    log_->Mend();
    next_mending_ = Clock::now() + kBetweenMendings;
  }
  const absl::Status failure = log_->failure();
  refusing_ = !failure.ok();
  if (!refusing_) return Append(RecordOf({settings}));
  const absl::Status refusal = internal::MakeError(
      Reason::kStorageFailed,
      internal::Cat("writes are refused until the disk works again: ", failure.message()));
  internal::Throw(log_->tail_is_uncertain() ? Unanswered(attempt, refusal) : refusal);
}

bool WorldStorage::checkpoint_is_due() const {
  const Clock::duration budget =
      std::max<Clock::duration>(options_.checkpoint_replay, 4 * Clock::duration(checkpoint_time_));
  return has_records() &&
         (log_bytes_ >= std::max<std::uint64_t>(options_.checkpoint_log_bytes, checkpoint_bytes_) ||
          Clock::duration(replay_time_) >= budget) &&
         log_->failure().ok();
}

void WorldStorage::ExpectNotRetired() const {
  if (retired_) internal::Fail(Reason::kCancelled, "the world was dropped");
}

void WorldStorage::BeginCheckpoint() {
  const MutexLock lock(checkpoint_mutex_);
  ExpectNotRetired();
  files_.StartLog(generation_ + 1);
  // So that the sync in the world's turn has little to do.
  log_->Sync();
}

WorldStorage::Cut WorldStorage::CutCheckpoint(const StateMachine& machine) {
  ExpectNotRetired();
  // A later digest would be of no use to this log, and the checkpoint needs none.
  lacks_digest_ = false;
  logged_layouts_.clear();
  const std::uint64_t sequence = log_->Rotate(files_.LogPath(generation_ + 1));
  ++generation_;
  return {OrThrow(machine.world().View()), Notes(machine, sequence), log_bytes_, replay_time_};
}

void WorldStorage::WriteCheckpoint(const Cut& cut, const Stop& stop) {
  // The one before the newest lets a salvage get past damage to that.
  constexpr std::size_t kKept = 2;
  const MutexLock lock(checkpoint_mutex_);
  ExpectNotRetired();
  const Clock::time_point start = Clock::now();
  checkpoint_bytes_ = files_.WriteCheckpoint(
      generation_, cut.view, cut.notes,
      {.cancelled = [&] { return retiring_ || (stop.cancelled && stop.cancelled()); }});
  log_bytes_ -= cut.log_bytes;
  replay_time_ -= cut.replay_time;
  checkpoint_time_ = (Clock::now() - start).count();
  const MutexLock pruning(prune_mutex_);
  files_.Prune(kKept);
}

void WorldStorage::Retire(absl::FunctionRef<void()> drop) {
  retiring_ = true;
  const MutexLock lock(checkpoint_mutex_);
  retiring_ = false;
  // The log must not be opened by its path once that is gone.
  internal::Catch([&] { log_->Sync(); }).IgnoreError();
  drop();
  log_->Close();
  retired_ = true;
}

}  // namespace orrery::server

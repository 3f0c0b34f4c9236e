#include "durable/keeper.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/replay.h"

namespace orrery::server {

using internal::Cat;

constexpr auto kBetweenMendings = std::chrono::seconds(1);

Keeper::Keeper(WorldFiles files, const WorldFiles::Recovery& found, const ServerOptions& options)
    : files_(std::move(files)),
      options_(options),
      log_(std::make_shared<CommitLog>(files_.files(), found.end, options.sync_interval)),
      log_bytes_(found.log_bytes),
      replay_time_(found.replay_time.count()),
      generation_(found.generation),
      checkpoint_bytes_(found.checkpoint_bytes) {}

void Keeper::Append(std::string record, Clock::duration cost) noexcept {
  log_bytes_.fetch_add(record.size(), std::memory_order_relaxed);
  replay_time_.fetch_add(cost.count(), std::memory_order_relaxed);
  log_->Append(std::move(record));
}

void Keeper::AppendCommit(std::string record, Clock::duration cost, const World& world) noexcept {
  Append(std::move(record), cost);
  lacks_digest_ = true;
  slices_left_ = 0;
  if (digest_is_due()) AppendDigest(world);
}

void Keeper::AppendDigest(const World& world) noexcept {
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

void Keeper::Reload(Image& image) {
  const std::scoped_lock lock(prune_mutex_);
  if (!std::exchange(refusing_, true) && options_.on_warning) {
    options_.on_warning(
        Cat(log_->failure().message(),
            "; the world goes back to its last durable revision, and refuses writes "
            "until the disk works again"));
  }
  // So that there is memory for it. Nobody sees this one unless the rest succeeds.
  image.world = World();
  Image safe = files_.Recover({.threads = options_.threads, .up_to = log_->safe_sequence()}).image;
  if (safe.epoch != image.epoch) safe.window.set_horizon(Clock::now());
  image.world = std::move(safe.world);
  image.window = std::move(safe.window);
  next_mending_ = Clock::now() + kBetweenMendings;
  setbacks_ = log_->setbacks();
}

void Keeper::ExpectWritable(const Image& image, const Attempt& attempt) {
  if (!refusing_) return;
  if (Clock::now() >= next_mending_) {
    log_->Mend();
    next_mending_ = Clock::now() + kBetweenMendings;
  }
  const absl::Status failure = log_->failure();
  refusing_ = !failure.ok();
  if (!refusing_) return Append(SettingsRecord(image));
  const absl::Status refusal = internal::MakeError(
      Reason::kStorageFailed,
      Cat("writes are refused until the disk works again: ", failure.message()));
  internal::Throw(log_->tail_is_uncertain() ? Unanswered(attempt, refusal) : refusal);
}

bool Keeper::checkpoint_is_due() const {
  const Clock::duration budget =
      std::max<Clock::duration>(options_.checkpoint_replay, 2 * Clock::duration(checkpoint_time_));
  return has_records() && !is_backing_off() && log_->failure().ok() &&
         (log_bytes_ >= std::max<std::uint64_t>(options_.checkpoint_log_bytes, checkpoint_bytes_) ||
          Clock::duration(replay_time_) >= budget);
}

void Keeper::Checkpoint(Locked locked, const Stop& stop) {
  // Each attempt begins another log, and may fill the disk again.
  constexpr Clock::duration kLeastPause = std::chrono::seconds(5);
  constexpr Clock::duration kMostPause = std::chrono::minutes(30);
  // The one before the newest lets a salvage get past damage to that.
  constexpr std::size_t kKept = 2;
  const std::scoped_lock lock(checkpoint_mutex_);
  if (retired_) return;
  absl::Cleanup failed = [&] {
    pause_after_failure_ = std::clamp(2 * pause_after_failure_, kLeastPause, kMostPause);
    not_before_ = Clock::now() + pause_after_failure_;
  };
  const Clock::time_point start = Clock::now();
  files_.StartLog(generation_ + 1);
  // So that the sync under the lock has little to do.
  log_->Sync();
  std::optional<View> view;
  std::optional<Notes> notes;
  std::uint64_t bytes = 0;
  Clock::rep time = 0;
  locked([&](Image& image) {
    // A later digest would be of no use to this log, and the checkpoint needs none.
    lacks_digest_ = false;
    const std::uint64_t sequence = log_->Rotate(files_.LogPath(generation_ + 1));
    ++generation_;
    view = OrThrow(image.current().View());
    notes.emplace(image, sequence);
    bytes = log_bytes_;
    time = replay_time_;
  });
  checkpoint_bytes_ = files_.WriteCheckpoint(
      generation_, *view, *notes,
      {.cancelled = [&] { return retiring_ || (stop.cancelled && stop.cancelled()); }});
  log_bytes_ -= bytes;
  replay_time_ -= time;
  checkpoint_time_ = (Clock::now() - start).count();
  std::move(failed).Cancel();
  pause_after_failure_ = {};
  const std::scoped_lock pruning(prune_mutex_);
  files_.Prune(kKept);
}

void Keeper::Retire(Locked locked, absl::FunctionRef<void(const World&)> drop) {
  retiring_ = true;
  const std::scoped_lock lock(checkpoint_mutex_);
  retiring_ = false;
  locked([&](Image& image) {
    // The log must not be opened by its path once that is gone.
    internal::Catch([&] { log_->Sync(); }).IgnoreError();
    drop(image.world);
    log_->Close();
    retired_ = true;
  });
}

}  // namespace orrery::server

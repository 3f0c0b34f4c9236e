#include "durable/file_storage.h"

#include "absl/cleanup/cleanup.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/memory.h"
#include "state/records.h"

namespace orrery::server {
namespace {

constexpr auto kBetweenMendings = std::chrono::seconds(1);

}  // namespace

FileStorage::FileStorage(const WorldFiles& files, const WorldFiles::Recovery& found,
                         const ServerOptions& options, Pool& pool, Meters& meters)
    : WorldStorage(std::make_shared<FileLog>(files, found.end, options.sync_interval, pool, meters),
                   {found.checkpoint_bytes, found.log_bytes, found.replay_time}, options),
      files_(files),
      generation_(found.generation) {}

void FileStorage::ReadBack(StateMachine& machine) {
  const MutexLock lock(prune_mutex_);
  if (!std::exchange(refusing_, true) && options().on_warning) {
    options().on_warning(
        internal::Cat(log().failure().message(),
                      "; the world goes back to its last durable revision, and refuses writes "
                      "until the disk works again"));
  }
  const internal::IgnoreMemoryLimit unlimited;
  const absl::Cleanup excuse = internal::ExcuseMemoryInUse;
  // Free the old world first, to make room for the reloaded one. If the reload fails, so does the
  // turn, so nobody sees the empty world.
  machine.ReplaceWorld(World());
  WorldFiles::Recovery durable = files_.Load(files_.Checkpoints().back(), options().threads);
  Replayer replayer(durable.machine);
  file_log().Read(durable.end.sequence, [&](std::uint64_t /*number*/, std::string_view record) {
    if (replayer.Replay(record) == Replayer::Values::kDifferent)
      internal::Fail(Reason::kDataLoss, "a replay gives other values than the commits first did");
    return true;
  });
  durable.machine.Apply({machine.settings()});
  machine = std::move(durable.machine);
  next_mending_ = Clock::now() + kBetweenMendings;
}

void FileStorage::ExpectWritable(const Settings& settings, const Attempt& attempt) {
  if (!refusing_) return;
  if (Clock::now() >= next_mending_) {
    file_log().Mend();
    next_mending_ = Clock::now() + kBetweenMendings;
  }
  const absl::Status failure = log().failure();
  refusing_ = !failure.ok();
  if (!refusing_) return Append(RecordOf({settings}));
  const absl::Status refusal = internal::MakeError(
      Reason::kStorageFailed,
      internal::Cat("writes are refused until the disk works again: ", failure.message()));
  internal::Throw(file_log().tail_is_uncertain() ? OutcomeUnknownIfRepeat(attempt, refusal)
                                                 : refusal);
}

void FileStorage::ExpectNotRetired() const {
  if (retired_) internal::Fail(Reason::kCancelled, "the world was dropped");
}

void FileStorage::BeginCheckpoint() {
  const MutexLock lock(checkpoint_mutex_);
  ExpectNotRetired();
  files_.StartLog(generation_ + 1);
  // Sync now, so that the sync in the world's turn has little to do.
  log().Sync();
}

std::uint64_t FileStorage::CutLog() {
  ExpectNotRetired();
  const std::uint64_t sequence = file_log().Rotate(files_.LogPath(generation_ + 1));
  ++generation_;
  return sequence;
}

void FileStorage::WriteCheckpoint(const Cut& cut, const Stop& stop) {
  // Keep the previous checkpoint too, so that a salvage can get past damage to the newest.
  constexpr std::size_t kKept = 2;
  const MutexLock lock(checkpoint_mutex_);
  ExpectNotRetired();
  const Clock::time_point start = Clock::now();
  const std::uint64_t bytes = files_.WriteCheckpoint(
      generation_, cut.view, cut.notes,
      {.cancelled = [&] { return retiring_ || (stop.cancelled && stop.cancelled()); }});
  NoteCheckpoint(cut, bytes, Clock::now() - start);
  const MutexLock pruning(prune_mutex_);
  files_.Prune(kKept);
}

void FileStorage::Retire(absl::FunctionRef<void()> drop) {
  retiring_ = true;
  const MutexLock lock(checkpoint_mutex_);
  retiring_ = false;
  // Sync now, since the log must not reopen its file by path after the drop.
  internal::Catch([&] { log().Sync(); }).IgnoreError();
  drop();
  file_log().Close();
  retired_ = true;
}

}  // namespace orrery::server

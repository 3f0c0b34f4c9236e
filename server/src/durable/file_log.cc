#include "durable/file_log.h"

#include "durable/log_file.h"
#include "orrery/internal/failure.h"

namespace orrery::server {

FileLog::FileLog(WorldFiles files, WorldFiles::Place end, Clock::duration sync_interval, Pool& pool,
                 Meters& meters)
    : files_(std::move(files)),
      sync_interval_(sync_interval),
      pool_(pool),
      meters_(meters),
      path_(std::move(end.path)),
      offset_(end.offset),
      appended_(end.sequence),
      durable_(end.sequence),
      synced_(end.sequence) {}

void FileLog::Append(std::span<std::string> record) noexcept {
  const MutexLock lock(mutex_);
  if (closed_ || !failure_.ok()) return;
  AddToFrame(record, queued_);
  appended_.store(appended_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

Log::Fate FileLog::FateOf(Position position) const {
  // Read `durable_` before `failures_`, since sequence numbers are reused after a failure.
  const bool durable = durable_ >= position.sequence;
  return failures_ != position.failures ? Fate::kLost : durable ? Fate::kDurable : Fate::kPending;
}

void FileLog::WhenSettled(Position position, Pool::Task task) {
  const MutexLock lock(mutex_);
  if (FateOf(position) != Fate::kPending) return pool_.Defer(std::move(task));
  waiters_.emplace_back(position, std::move(task));
  ScheduleWriteForWaiters();
}

absl::Status FileLog::failure() const {
  const MutexLock lock(mutex_);
  return failure_;
}

std::string FileLog::WhyLost() const {
  return internal::Cat(
      "the disk failed during this call, so its answer is void; send it again, with the same "
      "request id. ",
      failure().message());
}

bool FileLog::tail_is_uncertain() const {
  const MutexLock lock(mutex_);
  return tail_is_uncertain_;
}

void FileLog::Read(std::uint64_t after, Take take) const {
  const std::uint64_t last = durable_;
  bool wanted = true;
  const auto goes_on = [&] { return wanted && after < last; };
  const auto take_next = [&](std::uint64_t number, std::string_view record) {
    if (number == after + 1) wanted = take(++after, record);
    return goes_on();
  };
  const std::uint64_t first_generation = files_.Checkpoints().back();
  for (std::uint64_t generation = first_generation; goes_on(); ++generation)
    ReadLog(files_.files(), files_.LogPath(generation), take_next);
}

void FileLog::Maintain() {
  // A server may have more worlds than it may open files.
  constexpr auto kIdleBeforeClosing = std::chrono::milliseconds(500);
  const MutexLock lock(mutex_);
  if (!queued_.empty() || (synced_ < durable_ && sync_is_due())) ScheduleWrite();
  if (!writing_ && file_ != nullptr && synced_ == appended_ &&
      Clock::now() - synced_at_ > kIdleBeforeClosing) {
    file_.reset();
  }
}

bool FileLog::sync_is_due() const { return Clock::now() - synced_at_ >= sync_interval_; }

void FileLog::ScheduleWriteForWaiters() {
  constexpr auto kMostGathering = std::chrono::milliseconds(2);
  if (group_sizer_.is_gathered(waiters_.size()) || sync_interval_ != Clock::duration())
    return ScheduleWrite();
  if (writing_ || scheduled_ || gathering_.has_value()) return;
  gathering_ =
      pool_.At(Clock::now() + kMostGathering, Pool::Kind::kDisk, [this, self = shared_from_this()] {
        const MutexLock lock(mutex_);
        if (!gathering_.has_value()) return;
        group_sizer_.NoteWaitInVain();
        ScheduleWrite();
      });
}

void FileLog::ScheduleWrite() {
  if (gathering_.has_value()) pool_.Cancel(*std::exchange(gathering_, std::nullopt));
  if (writing_ || closed_ || !failure_.ok() || std::exchange(scheduled_, true)) return;
  // Post when idle, so that commits which have already arrived join this group.
  pool_.PostWhenIdle(Pool::Kind::kDisk, [this, self = shared_from_this()] {
    const MutexLock lock(mutex_);
    scheduled_ = false;
    if (!writing_ && !closed_ && failure_.ok() && synced_ < appended_) WriteGroup(sync_is_due());
  });
}

File& FileLog::OpenFile(const std::string& path) {
  if (file_ == nullptr) file_ = files_.files().Open(path, FileSystem::Mode::kWrite);
  return *file_;
}

void FileLog::WriteGroup(bool sync) {
  writing_ = true;
  group_sizer_.NoteGroup(waiters_.size());
  std::vector<std::string> body = std::exchange(queued_, {});
  const WorldFiles::Place at{path_, offset_, durable_};
  const std::size_t count = appended_ - durable_;
  std::size_t bytes = 0;
  absl::Status status;
  bool uncertain = false;
  Unlocked(mutex_, [&] {
    status = internal::Catch([&] {
      File& file = OpenFile(at.path);
      if (count > 0) bytes = WriteFrame(file, at.offset, at.sequence + 1, std::move(body));
      if (!sync) return;
      const Clock::time_point began = Clock::now();
      file_->Sync();
      meters_.syncs.Observe(Clock::now() - began);
    });
    const auto cut = [&] {
      file_->Truncate(at.offset);
      file_->Sync();
    };
    uncertain = !status.ok() && file_ != nullptr && !internal::Catch(cut).ok();
  });
  writing_ = false;
  written_.NotifyAll();

  if (status.ok()) {
    offset_ += bytes;
    durable_ += count;
    if (sync) {
      synced_ = durable_;
      synced_at_ = Clock::now();
    }
  } else {
    failure_ = status;
    tail_is_uncertain_ = uncertain;
    queued_.clear();
    ++failures_;
    appended_ = durable_.load();
  }
  TellWaiters();
}

void FileLog::TellWaiters() {
  for (auto& [position, task] : waiters_) {
    if (FateOf(position) != Fate::kPending) pool_.Defer(std::exchange(task, nullptr));
  }
  std::erase_if(waiters_, [](const auto& waiter) { return waiter.second == nullptr; });
  if (!waiters_.empty()) ScheduleWriteForWaiters();
}

void FileLog::Sync() {
  const MutexLock lock(mutex_);
  SyncLocked();
}

void FileLog::SyncLocked() {
  const Position wanted = end();
  while (failures_ == wanted.failures && failure_.ok() && !closed_ && synced_ < wanted.sequence)
    writing_ ? void(written_.Wait(mutex_)) : WriteGroup(true);
  OrThrow(failure_);
}

std::uint64_t FileLog::Rotate(std::string path) {
  const MutexLock lock(mutex_);
  SyncLocked();
  while (writing_) written_.Wait(mutex_);
  OrThrow(failure_);
  file_.reset();
  path_ = std::move(path);
  offset_ = kLogHeaderBytes;
  return durable_;
}

void FileLog::Mend() {
  // Without room for this much, the next writes would only fail again.
  constexpr std::size_t kProbeBytes = 1 << 20;
  const MutexLock lock(mutex_);
  if (failure_.ok() || closed_) return;
  const WorldFiles::Place at{path_, offset_};
  bool uncertain = tail_is_uncertain_;
  const auto cut = [&] {
    OpenFile(at.path).Truncate(at.offset);
    file_->Sync();
    uncertain = false;
  };
  failure_ = internal::Catch([&] {
    cut();
    // To a reader, zeros are a torn frame.
    file_->Write(at.offset, std::string(kProbeBytes, '\0'));
    file_->Sync();
  });
  failure_.Update(internal::Catch(cut));
  tail_is_uncertain_ = uncertain;
}

void FileLog::Close() {
  const MutexLock lock(mutex_);
  while (writing_) written_.Wait(mutex_);
  closed_ = true;
  queued_.clear();
  file_.reset();
  // The world is dropped and will never be recovered, so release all waiters.
  durable_ = synced_ = appended_;
  TellWaiters();
}

}  // namespace orrery::server

#include "durable/commit_log.h"

#include "durable/log_file.h"
#include "orrery/internal/failure.h"

namespace orrery::server {

using internal::Catch;

namespace {

// A server may have more worlds than it may open files.
constexpr auto kIdleBeforeClosing = std::chrono::milliseconds(500);

}  // namespace

void CommitLog::Append(std::string record) noexcept {
  const std::scoped_lock lock(mutex_);
  if (closed_ || !failure_.ok()) return;
  waiting_.push_back(std::move(record));
  ++appended_;
}

std::uint64_t CommitLog::safe_sequence() const {
  const std::scoped_lock lock(mutex_);
  return safe_.sequence;
}

absl::Status CommitLog::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

bool CommitLog::tail_is_uncertain() const {
  const std::scoped_lock lock(mutex_);
  return tail_is_uncertain_;
}

void CommitLog::Await(std::uint64_t setbacks) {
  Lock lock(mutex_);
  Flush(lock, sync_interval_ == Clock::duration::zero());
  if (setbacks_ == setbacks) return;
  internal::Fail(Reason::kUnavailable,
                 "the disk failed during this call, so its answer is void; send it again, with the "
                 "same request id. ",
                 failure_.message());
}

void CommitLog::Sync() {
  Lock lock(mutex_);
  Flush(lock, true);
  OrThrow(failure_);
}

void CommitLog::Tend() {
  Lock lock(mutex_);
  const Clock::duration unsynced_for = Clock::now() - synced_at_;
  if (!writing_) Flush(lock, unsynced_for >= sync_interval_);
  if (!writing_ && synced_ == appended_ && Clock::now() - synced_at_ > kIdleBeforeClosing)
    file_.reset();
}

void CommitLog::Flush(Lock& lock, bool sync) {
  const std::uint64_t wanted = appended_;
  for (const std::uint64_t setbacks = setbacks_; setbacks_ == setbacks && failure_.ok() &&
                                                 !closed_ &&
                                                 (sync ? synced_ : safe_.sequence) < wanted;) {
    writing_ ? written_.wait(lock) : WriteWaiting(lock, sync);
  }
}

File& CommitLog::OpenFile() {
  if (file_ == nullptr) file_ = files_.Open(safe_.path, FileSystem::Mode::kWrite);
  return *file_;
}

void CommitLog::WriteWaiting(Lock& lock, bool sync) {
  writing_ = true;
  const std::vector<std::string> records = std::exchange(waiting_, {});
  lock.unlock();
  std::string frame;
  const absl::Status status = Catch([&] {
    if (!records.empty()) frame = MakeFrame(safe_.offset, safe_.sequence + 1, records);
    OpenFile().Write(safe_.offset, frame);
    if (!sync) return;
    const Clock::time_point began = Clock::now();
    file_->Sync();
    if (meters_ != nullptr) meters_->syncs.Observe(Clock::now() - began);
  });
  const bool uncertain = !status.ok() && file_ != nullptr && !Catch([&] {
                                                                file_->Truncate(safe_.offset);
                                                                file_->Sync();
                                                              }).ok();
  lock.lock();
  writing_ = false;
  written_.notify_all();
  if (status.ok()) {
    safe_.offset += frame.size();
    safe_.sequence += records.size();
    if (!sync) return;
    synced_ = safe_.sequence;
    synced_at_ = Clock::now();
    return;
  }
  failure_ = status;
  tail_is_uncertain_ = uncertain;
  waiting_.clear();
  appended_ = safe_.sequence;
  ++setbacks_;
}

std::uint64_t CommitLog::Rotate(std::string path) {
  Lock lock(mutex_);
  Flush(lock, true);
  written_.wait(lock, [&] { return !writing_; });
  OrThrow(failure_);
  file_.reset();
  safe_.path = std::move(path);
  safe_.offset = kLogHeaderBytes;
  return safe_.sequence;
}

void CommitLog::Mend() {
  // Without room for this much, the next writes would only cause another setback.
  constexpr std::size_t kProbeBytes = 1 << 20;
  const std::scoped_lock lock(mutex_);
  if (failure_.ok() || closed_) return;
  const auto cut = [&] {
    OpenFile().Truncate(safe_.offset);
    file_->Sync();
    tail_is_uncertain_ = false;
  };
  absl::Status status = Catch([&] {
    cut();
    // To a reader, zeros are a torn frame.
    file_->Write(safe_.offset, std::string(kProbeBytes, '\0'));
    file_->Sync();
  });
  status.Update(Catch(cut));
  failure_ = status;
}

void CommitLog::Close() {
  Lock lock(mutex_);
  written_.wait(lock, [&] { return !writing_; });
  closed_ = true;
  waiting_.clear();
  file_.reset();
}

}  // namespace orrery::server

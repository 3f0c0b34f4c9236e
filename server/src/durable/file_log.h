#pragma once

#include <atomic>
#include <vector>

#include "durable/group_sizer.h"
#include "durable/log.h"
#include "durable/world_files.h"
#include "metrics/meters.h"

namespace orrery::server {

// A log in a world's directory. A group is one frame of the newest file, and one sync.
class FileLog final : public Log, public std::enable_shared_from_this<FileLog> {
 public:
  // With a nonzero `sync_interval`, a record counts as durable once the operating system has it,
  // and Maintain schedules the sync.
  FileLog(WorldFiles files, WorldFiles::Place end, Clock::duration sync_interval, Pool& pool,
          Meters& meters);

  void Append(std::span<std::string> record) noexcept override;
  Position end() const override { return {failures_, appended_}; }
  Fate FateOf(Position position) const override;
  void WhenSettled(Position position, Pool::Task task) override;
  absl::Status failure() const override;
  std::string WhyLost() const override;

  // It also closes a file that is idle.
  void Maintain() override;

  void Sync() override;

  // Passes each durable record after number `after` to `take`, with its number, until `take`
  // returns false.
  using Take = absl::FunctionRef<bool(std::uint64_t, std::string_view)>;
  void Read(std::uint64_t after, Take take) const;

  // Syncs, and switches to the empty log file at `path`. Nothing may be appended meanwhile. Returns
  // the number of the last record.
  std::uint64_t Rotate(std::string path);

  // Truncates what a failed write left, and tests whether the disk works again. Nothing may be
  // appended meanwhile.
  void Mend();
  // Whether records that a failure dropped could still be in the file.
  bool tail_is_uncertain() const;

  // From now on it drops all records, as its world is gone.
  void Close();

 private:
  // Schedules the write now, or once more callers are waiting for it.
  void ScheduleWriteForWaiters() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ScheduleWrite() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool sync_is_due() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void WriteGroup(bool sync) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SyncLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void TellWaiters() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  File& OpenFile(const std::string& path);

  const WorldFiles files_;
  const Clock::duration sync_interval_;
  Pool& pool_;
  Meters& meters_;

  mutable Mutex mutex_;
  Condition written_;
  bool scheduled_ ABSL_GUARDED_BY(mutex_) = false;
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
  std::unique_ptr<File> file_;  // Guarded by mutex_, but the writing thread's while `writing_`.
  std::string path_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t offset_ ABSL_GUARDED_BY(mutex_);

  // These change under mutex_, and may be read without it.
  std::atomic<std::uint64_t> failures_ = 0;
  std::atomic<std::uint64_t> appended_;
  std::atomic<std::uint64_t> durable_;

  std::uint64_t synced_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point synced_at_ ABSL_GUARDED_BY(mutex_) = Clock::now();
  std::vector<std::string> queued_ ABSL_GUARDED_BY(mutex_);  // The pieces of the next frame's body.
  std::vector<std::pair<Position, Pool::Task>> waiters_ ABSL_GUARDED_BY(mutex_);
  GroupSizer group_sizer_ ABSL_GUARDED_BY(mutex_);
  std::optional<Pool::Timer> gathering_ ABSL_GUARDED_BY(mutex_);
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  bool tail_is_uncertain_ ABSL_GUARDED_BY(mutex_) = false;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace orrery::server

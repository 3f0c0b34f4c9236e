#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/status.h"

#include "durable/file_system.h"
#include "metrics/meters.h"

namespace orrery::server {

// The end of one world's log. Records are appended in memory, and whoever first needs them safe
// writes all that wait, with one sync. It is safe to use from many threads.
//
// If that fails, the log has a setback: it drops the records that were not safe, and takes no more
// until it is mended. Its world is then ahead of it, and must be read back from the files.
class CommitLog {
 public:
  using Clock = std::chrono::steady_clock;

  struct Position {
    std::string path;
    std::uint64_t offset = 0;
    std::uint64_t sequence = 0;  // Of the record before.
  };

  // With a `sync_interval` that is not zero, a record is safe once the system has it, and is synced
  // by Tend.
  CommitLog(FileSystem& files, Position end, Clock::duration sync_interval)
      : files_(files),
        sync_interval_(sync_interval),
        safe_(std::move(end)),
        appended_(safe_.sequence) {}

  // Call it before the log is shared.
  void ReportTo(std::shared_ptr<Meters> meters) { meters_ = std::move(meters); }

  void Append(std::string record) noexcept;

  std::uint64_t setbacks() const { return setbacks_; }
  std::uint64_t safe_sequence() const;
  // OK unless it needs mending.
  absl::Status failure() const;

  // Returns once all that has been appended is safe. Fails with kUnavailable unless there have been
  // just so many setbacks, since what the caller saw may then have been taken back.
  void Await(std::uint64_t setbacks);

  // The same, but it syncs in any case, and fails if the log needs mending.
  void Sync();

  // Call it often: it makes safe what nobody waits for, and closes a file that is idle.
  void Tend();

  // Syncs, and goes on in another file, which is empty. Nothing may be appended meanwhile. Returns
  // the number of the last record.
  std::uint64_t Rotate(std::string path);

  // Cuts off what a failed write left, and tries whether the disk works again. Nothing may be
  // appended meanwhile.
  void Mend();

  // Whether records that a setback dropped could be in the file all the same.
  bool tail_is_uncertain() const;

  // From now on it drops all records, as its world is gone.
  void Close();

 private:
  using Lock = std::unique_lock<std::mutex>;

  void Flush(Lock& lock, bool sync);
  void WriteWaiting(Lock& lock, bool sync);
  File& OpenFile();

  FileSystem& files_;
  const Clock::duration sync_interval_;
  std::shared_ptr<Meters> meters_;

  mutable std::mutex mutex_;  // Guards the rest; setbacks_ may also be read without it.
  std::condition_variable written_;
  bool writing_ = false;  // Then file_ is that thread's, which works outside the lock.
  std::unique_ptr<File> file_;
  Position safe_;
  std::uint64_t synced_ = safe_.sequence;
  std::uint64_t appended_;
  std::vector<std::string> waiting_;
  Clock::time_point synced_at_ = Clock::now();
  std::atomic<std::uint64_t> setbacks_ = 0;
  absl::Status failure_;
  bool tail_is_uncertain_ = false;

  bool closed_ = false;
};

}  // namespace orrery::server

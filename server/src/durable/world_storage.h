#pragma once

#include <atomic>
#include <unordered_map>

#include "absl/functional/function_ref.h"

#include "durable/file_log.h"
#include "orrery/internal/replay.h"
#include "orrery/server.h"
#include "state/notes.h"

namespace orrery::server {

// Keeps one world on disk: its log, and the checkpoints that bound it.
//
// A call needs the world's turn unless it says that any thread may make it.
class WorldStorage {
 public:
  // `found` says what the files hold; its state machine is not used.
  WorldStorage(WorldFiles files, const WorldFiles::Recovery& found, const ServerOptions& options,
               Pool& pool, Meters& meters);

  // Any thread may make these two.
  FileLog& log() const { return *log_; }
  Receipt ReceiptFor(Log::Position position) const { return {log_, position}; }

  // Of the last record that the machine includes.
  Log::Position position() const { return {failures_, log_->end().sequence}; }
  Receipt receipt() const { return ReceiptFor(position()); }

  // `cost` is how long it took, and so about how long its replay will.
  void Append(std::string&& record, Clock::duration cost = {}) noexcept;
  // The same for a commit that ended `now`, in pieces. A digest of the contents follows it if one
  // is due.
  void AppendCommit(std::span<std::string> record, Clock::time_point began, Clock::time_point now,
                    const World& world) noexcept;
  // Those that the log doesn't have yet.
  void AppendLayouts(std::span<const codec::StructLayout* const> layouts);

  // A digest covers as much of the world as takes a millisecond, and digests take a fiftieth of the
  // time. So they lag behind a burst of commits. Any thread may ask whether one is due.
  bool digest_is_due(Clock::time_point now) const {
    return lacks_digest_ && now >= digest_at_.load();
  }
  void AppendDigest(const World& world) noexcept;

  // After a log failure the machine is ahead of the log. Reload takes it back to what is durable,
  // and fails if that can't be read.
  bool must_reload() const { return log_->end().failures != failures_; }
  void Reload(StateMachine& machine);
  void OverlookFailure() { failures_ = log_->end().failures; }

  // Fails with kStorageFailed while the log can't be mended. The settings may have changed
  // meanwhile, so they are logged once it is.
  void ExpectWritable(const Settings& settings, const Attempt& attempt);

  // A checkpoint has three steps, of which only the second needs the turn. One at a time may be
  // under way, and any thread may ask whether one is due.
  struct Cut {
    View view;
    Notes notes;
    std::uint64_t log_bytes;
    Clock::rep replay_time;
  };
  bool checkpoint_is_due() const;
  bool has_records() const { return log_bytes_ > 0; }
  void BeginCheckpoint();
  Cut CutCheckpoint(const StateMachine& machine);
  void WriteCheckpoint(const Cut& cut, const Stop& stop);

  // Stops a checkpoint, and calls `drop` with the files at rest. Unless that fails, they are never
  // touched again.
  void Retire(absl::FunctionRef<void()> drop);

 private:
  void AppendPieces(std::span<std::string> record, Clock::duration cost) noexcept;
  void ExpectNotRetired() const;

  const WorldFiles files_;
  const ServerOptions& options_;
  const std::shared_ptr<FileLog> log_;

  // Guarded by the turn.
  std::uint64_t failures_ = 0;  // Of the log, when the machine was last in step with it.
  bool refusing_ = false;
  Clock::time_point next_mending_;
  std::unordered_map<std::uint64_t, std::string> logged_layouts_;
  internal::ContentSlice slice_;   // Of the last digest.
  std::uint64_t slices_left_ = 0;  // Until the last commit is covered; 0 before the first.

  std::atomic<bool> lacks_digest_ = false;
  std::atomic<Clock::time_point> digest_at_ = Clock::time_point();

  // Since the newest checkpoint.
  std::atomic<std::uint64_t> log_bytes_;
  std::atomic<Clock::rep> replay_time_;

  // A checkpoint must not cost much more than the log that it saves.
  std::atomic<std::uint64_t> checkpoint_bytes_;
  std::atomic<Clock::rep> checkpoint_time_ = 0;
  std::atomic<std::uint64_t> generation_;

  Mutex checkpoint_mutex_;  // Held while a checkpoint makes files.
  std::atomic<bool> retiring_ = false;
  std::atomic<bool> retired_ = false;
  Mutex prune_mutex_ ABSL_ACQUIRED_AFTER(checkpoint_mutex_);  // While files go, or are read back.
};

}  // namespace orrery::server

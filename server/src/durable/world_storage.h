#pragma once

#include <atomic>
#include <unordered_map>

#include "absl/functional/function_ref.h"

#include "codec/command.h"
#include "durable/log.h"
#include "orrery/internal/replay.h"
#include "orrery/server.h"
#include "state/notes.h"

namespace orrery::server {

// Keeps one world durable: its log, and the checkpoints that bound it. This class decides what is
// logged and when a checkpoint is due, and a subclass where they go.
//
// A call needs the world's turn unless it says that any thread may make it.
class WorldStorage {
 public:
  // What a recovery would have to read.
  struct Extent {
    std::uint64_t checkpoint_bytes = 0;
    std::uint64_t log_bytes = 0;
    Clock::duration replay_time = {};
  };

  WorldStorage(const WorldStorage&) = delete;
  WorldStorage& operator=(const WorldStorage&) = delete;
  virtual ~WorldStorage() = default;

  // Any thread may call these two.
  Log& log() const { return *log_; }
  Receipt ReceiptFor(Log::Position position) const { return {log_, position}; }
  // The position of the last record that the machine includes.
  Log::Position position() const { return {failures_, log_->end().sequence}; }
  Receipt receipt() const { return ReceiptFor(position()); }

  // `cost` is how long the command took, and so about how long its replay will.
  void Append(std::string&& record, Clock::duration cost = {}) noexcept;
  // The same for a commit that ended `now`, in pieces. A digest of the contents follows it if one
  // is due.
  void AppendCommit(std::span<std::string> record, Clock::time_point began, Clock::time_point now,
                    const World& world) noexcept;
  // Appends the layouts that the log doesn't have yet.
  void AppendLayouts(std::span<const codec::StructLayout* const> layouts);
  // Each digest covers about a millisecond's worth of the world, and digests take at most a
  // fiftieth of the time. So they lag behind a burst of commits. Any thread may ask whether one is
  // due.
  bool digest_is_due(Clock::time_point now) const {
    return lacks_digest_ && now >= digest_at_.load();
  }
  void AppendDigest(const World& world) noexcept;

  // Once the log has dropped records, the machine is ahead of it. Reload takes it back to what is
  // durable, and fails if that can't be read.
  bool must_reload() const { return log_->end().failures != failures_; }
  void Reload(StateMachine& machine);
  void OverlookFailure() { failures_ = log_->end().failures; }
  // Fails while the log should accept no more records.
  virtual void ExpectWritable(const Settings& settings, const Attempt& attempt) = 0;

  // A checkpoint has three steps, of which only the second needs the turn. Only one checkpoint may
  // be in progress, and any thread may ask whether one is due.
  struct Cut {
    View view;
    CheckpointNotes notes;
    std::uint64_t sequence;
    std::uint64_t log_bytes;
    Clock::rep replay_time;
  };
  virtual bool checkpoint_is_due() const;
  bool has_records() const { return log_bytes_ > 0; }
  virtual void BeginCheckpoint() = 0;
  Cut CutCheckpoint(const StateMachine& machine);
  virtual void WriteCheckpoint(const Cut& cut, const Stop& stop) = 0;
  // The longest pause between attempts at a checkpoint that keeps failing.
  virtual Clock::duration longest_pause() const = 0;

  // Calls `drop` while the storage is idle. If that succeeds, the storage is never touched again.
  virtual void Retire(absl::FunctionRef<void()> drop) = 0;

 protected:
  WorldStorage(std::shared_ptr<Log> log, const Extent& extent, const ServerOptions& options);

  const ServerOptions& options() const { return options_; }
  Clock::duration checkpoint_time() const { return Clock::duration(checkpoint_time_); }
  void NoteCheckpoint(const Cut& cut, std::uint64_t bytes, Clock::duration time);

 private:
  // For Reload. A storage whose log never drops records need not override it.
  virtual void ReadBack(StateMachine& /*machine*/) {}
  // Ends the part of the log that a checkpoint will replace, and gives its last record's number.
  virtual std::uint64_t CutLog() = 0;
  void AppendPieces(std::span<std::string> record, Clock::duration cost) noexcept;

  const ServerOptions& options_;
  const std::shared_ptr<Log> log_;

  // Guarded by the turn.
  std::uint64_t failures_ = 0;  // The log's count, when the machine last matched the log.
  std::unordered_map<std::uint64_t, std::string> logged_layouts_;
  internal::ContentSlice slice_;   // Of the last digest.
  std::uint64_t slices_left_ = 0;  // To digest until the last commit is covered; 0 at first.

  std::atomic<bool> lacks_digest_ = false;
  std::atomic<Clock::time_point> digest_at_ = Clock::time_point();
  // Since the newest checkpoint.
  std::atomic<std::uint64_t> log_bytes_;
  std::atomic<Clock::rep> replay_time_;
  // A checkpoint must not cost much more than the log that it saves.
  std::atomic<std::uint64_t> checkpoint_bytes_;
  std::atomic<Clock::rep> checkpoint_time_ = 0;
};

}  // namespace orrery::server

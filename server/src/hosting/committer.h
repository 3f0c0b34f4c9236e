#pragma once

#include "durable/world_storage.h"
#include "hosting/host_context.h"
#include "hosting/tick_reporter.h"
#include "orrery/internal/brief_stats.h"
#include "watching/watch_hub.h"

namespace orrery::server {

// Takes a command through a world's state machine, into its log and to its watchers. A job gets it
// with the world's turn, which every call needs unless it says otherwise. Nothing here waits for a
// commit to be durable: that is what a Receipt is for.
class Committer {
 public:
  // `storage` is null for a world in memory.
  Committer(std::string name, StateMachine machine, WorldStorage* storage, WatchHub& watches,
            const HostContext& context);

  // Call it first in each turn. Fails if the world can't be read.
  void BeginTurn();

  const StateMachine& machine() const { return machine_; }
  const World& world() const { return machine_.world(); }

  // A receipt for the world's current state.
  Receipt receipt() const { return storage_ == nullptr ? Receipt() : storage_->receipt(); }

  // The counts as of the last commit, and optionally a receipt for them. Any thread may call it.
  internal::WorldCounts counts(Receipt* receipt = nullptr) const;

  // For a repeat, these return the original outcome. Errors are in the outcome, which is redacted
  // for a player.
  OutcomePtr Write(const Command& command, const Stop& stop, Clock::time_point& ended);
  // Returns true if the series is new and all of it commits. Otherwise nothing is done or
  // remembered.
  bool WriteSeries(const Command& command, const Stop& stop, Clock::time_point& ended);
  // `select` runs on the revision that the tick makes.
  OutcomePtr Tick(double dt, const std::string& select, const Parameters& parameters,
                  Attempt attempt, const Stop& stop);
  // These two describe the last call of Tick.
  bool system_failed() const { return system_failed_; }
  bool crowded_out() const { return crowded_out_; }  // It lacked memory that other calls held.

  // Tells the watchers that the ticker has paused on an error, whatever its cause.
  void NotePause(const absl::Status& cause) { reporter_.ReportPause(world(), cause); }

  // For a write that never got its turn; any thread may call it. It returns the error for the
  // caller, and remembers it for repeats.
  absl::Status Refuse(const Attempt& attempt, const absl::Status& error);

  // These fail by throwing.
  void ExpectAllowed(bool tick) const;
  void SetPace(std::optional<Pace> pace);
  // Calls `drop` while the storage is idle. If that succeeds, the world takes no more writes.
  void Retire(absl::FunctionRef<void()> drop);

  void AppendDigestIfDue();
  // Clears Settings::relaxed for a final checkpoint, after which nothing can be lost.
  void EndRelaxing();

  // Uses the program's `world` in place of this one from now on. With `adopt`, this world is first
  // moved into `world`; otherwise it must be a copy of `world`.
  void BeginHosting(World& world, const HostOptions& options, bool adopt);
  // Continues with `copy`, which is read-only. Without a copy, every later turn fails.
  void EndHosting(std::optional<World> copy);
  // Updates the counts and the watchers. Call it for commits that a hosting program made itself.
  void Publish();

 private:
  bool logs() const { return storage_ != nullptr && !host_.has_value(); }
  OutcomePtr Commit(const Command& command, const Stop& stop, absl::FunctionRef<void()> check,
                    StateMachine::Complete complete, Clock::time_point& ended);
  void ExpectNotRefused(const Attempt& attempt);
  void Change(const Settings& settings);
  [[noreturn]] void FailForStopping() const;

  const std::string name_;
  const HostContext context_;
  WorldStorage* const storage_;
  WatchHub& watches_;

  StateMachine machine_;
  TickReporter reporter_;
  std::string record_;  // A buffer that is reused from one commit to the next.
  bool retired_ = false;
  bool system_failed_ = false;
  bool crowded_out_ = false;
  std::optional<HostOptions> host_;
  enum class Hosting { kNone, kOpen, kEnded, kEndedWithNothing } hosting_ = Hosting::kNone;

  mutable Mutex mutex_;
  internal::WorldCounts counts_ ABSL_GUARDED_BY(mutex_);
  Log::Position counted_at_ ABSL_GUARDED_BY(mutex_);
  RequestWindow refusals_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server

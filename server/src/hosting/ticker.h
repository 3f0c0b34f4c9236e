#pragma once

#include "hosting/running_calls.h"
#include "hosting/stats_cache.h"
#include "hosting/world_queue.h"

namespace orrery::server {

// Ticks a world at a steady rate, ahead of the jobs in its queue. When it falls behind, it goes on
// from there and doesn't try to catch up. It is safe to use from many threads.
class Ticker {
 public:
  Ticker(std::string name, WorldQueue& queue, StatsCache& stats,
         std::shared_ptr<RunningCalls> calls, const HostContext& context)
      : name_(std::move(name)),
        queue_(queue),
        stats_cache_(stats),
        calls_(std::move(calls)),
        context_(context) {}

  // Fails with kInvalidValue.
  static void Check(Pace pace);

  // Cancels a running tick, which might delay a job for long. No tick begins until each Suspend has
  // had its Unsuspend.
  void Suspend();
  void Unsuspend();

  // Starts, changes or ends the ticking, durably. It needs the turn, and fails by throwing.
  void Set(Committer& committer, std::optional<Pace> pace);
  // Resumes ticking if the world's settings have a pace.
  void Resume();

  ClockStats stats() const;

 private:
  // Ticks in a row that failed for lack of memory.
  struct Shortage {
    bool reported = false;
    int by_itself = 0;  // Failures that other calls' memory doesn't explain.
  };

  void Start(std::optional<Pace> pace);
  void Arm() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void OnAlarm(const Turn& turn);
  absl::Status Tick(Committer& committer, double dt, const std::shared_ptr<Cancellation>& stopper);
  bool WaitsForMemory(const Committer& committer, const absl::Status& error);
  void CountTick(Clock::time_point now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string name_;
  WorldQueue& queue_;
  StatsCache& stats_cache_;
  const std::shared_ptr<RunningCalls> calls_;
  const HostContext context_;
  Shortage shortage_;  // Guarded by the turn.

  mutable Mutex mutex_;
  std::optional<Pace> pace_ ABSL_GUARDED_BY(mutex_);
  int suspensions_ ABSL_GUARDED_BY(mutex_) = 0;
  std::shared_ptr<Cancellation> tick_ ABSL_GUARDED_BY(mutex_);  // Of the latest tick.
  Clock::time_point due_ ABSL_GUARDED_BY(mutex_);
  ClockStats stats_ ABSL_GUARDED_BY(mutex_);

  // The rate is measured over a second at a time.
  Clock::time_point measured_from_ ABSL_GUARDED_BY(mutex_);
  double measured_ticks_ ABSL_GUARDED_BY(mutex_) = 0;
  bool first_second_ ABSL_GUARDED_BY(mutex_) = true;
};

}  // namespace orrery::server

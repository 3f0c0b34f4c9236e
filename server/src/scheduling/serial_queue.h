#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"

#include "orrery/stop.h"
#include "scheduling/cancellation.h"
#include "scheduling/pool.h"

namespace orrery::server {

// When a job gives up waiting for its turn.
struct WaitLimit {
  // The same limits, for the work in the turn.
  Stop ToStop() const;

  Clock::time_point deadline = Clock::time_point::max();
  std::shared_ptr<Cancellation> cancellation = nullptr;
};

// Jobs that run one at a time, in order, on a pool's threads; or while the queue is lent, on the
// thread that calls Serve. A job has the queue's *turn* while it runs, and what only such jobs
// touch needs no lock. It is safe to use from many threads.
class SerialQueue : public std::enable_shared_from_this<SerialQueue> {
 public:
  // A job is called with OK when it has the turn. If its WaitLimit ends first, it is called with
  // that error, and without the turn. It must not throw.
  using Job = absl::AnyInvocable<void(const absl::Status&)>;

  explicit SerialQueue(Pool& pool) : pool_(pool) {}

  Pool& pool() const { return pool_; }

  void Post(Job job, WaitLimit wait_limit = {});

  // Runs `task` in the first turn at or after `time`, replacing any earlier alarm. If alarms come
  // back to back, jobs get as much time between them as the last alarm took.
  void SetAlarm(Clock::time_point time, Pool::Task task);
  void ClearAlarm() { SetAlarm(Clock::time_point::max(), nullptr); }

  // These three need the turn.
  // Whether a job that has more to do should post the rest.
  bool ShouldYield(Clock::time_point now) const { return now >= yield_at_; }
  // Keeps the turn past the job's end, until the result is dropped.
  std::shared_ptr<void> HoldTurn();
  // Once the job ends, the turn belongs to the thread that calls Serve, even between its calls.
  void Lend();

  // Only the thread that the queue is lent to may call these.
  bool has_work() const { return has_work_.load(std::memory_order_relaxed); }
  // Runs the waiting jobs, and those that arrive before `until`.
  void Serve(Clock::time_point until);
  void EndHosting();

 private:
  struct Entry {
    Job job;
    WaitLimit wait_limit;
  };

  // Why the job should not run, or OK.
  absl::Status Expiry(const Entry& entry, Clock::time_point now) const;

  // Returns whether the caller must schedule Drain.
  bool Claim() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Drain();
  bool HasWork(Clock::time_point now) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !jobs_.empty() || alarm_at_ <= now;
  }
  void RunNext(Clock::time_point now, Clock::time_point slice_end)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ReleaseTurn();

  void SweepBy(Clock::time_point time) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void WakeBy(Clock::time_point time) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Wake();

  Pool& pool_;
  Clock::time_point yield_at_;  // Guarded by the turn.
  std::atomic<bool> has_work_ = false;
  std::atomic<bool> hosted_ = false;

  mutable Mutex mutex_;
  Condition posted_;
  std::deque<Entry> jobs_ ABSL_GUARDED_BY(mutex_);
  bool draining_ ABSL_GUARDED_BY(mutex_) = false;
  bool held_ ABSL_GUARDED_BY(mutex_) = false;

  Pool::Task alarm_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point alarm_at_ ABSL_GUARDED_BY(mutex_) = Clock::time_point::max();
  // After an alarm, at least one job runs before the next alarm, and jobs keep that priority until
  // `jobs_first_until_`.
  bool owes_job_ ABSL_GUARDED_BY(mutex_) = false;
  Clock::time_point jobs_first_until_ ABSL_GUARDED_BY(mutex_);

  // When to check next for jobs whose WaitLimit has ended.
  Clock::time_point sweep_at_ ABSL_GUARDED_BY(mutex_) = Clock::time_point::max();
  Clock::time_point swept_at_ ABSL_GUARDED_BY(mutex_);
  std::optional<Pool::Timer> timer_ ABSL_GUARDED_BY(mutex_);  // For the alarm or the sweep.
};

}  // namespace orrery::server

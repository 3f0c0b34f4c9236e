// The threads on which a server does everything. There are about as many as cores, and one more for
// each task that is long or waits: a monitor stops counting a task that has run for 2 ms, so that
// another may start beside it.
//
// Waking a thread takes longer than a small call does. So the threads take turns at polling the
// network, and the one that gets a message goes on to do the work that follows from it. If that
// takes more than a millisecond, the monitor gives the polling and the rest of the work to others.

#pragma once

#include <array>
#include <chrono>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <thread>

#include "absl/functional/any_invocable.h"

#include "orrery/internal/mutex.h"

namespace orrery::server {

using Clock = std::chrono::steady_clock;
using internal::Condition;
using internal::Mutex;
using internal::MutexLock;
using internal::Unlocked;

// It is safe to use from many threads.
class Pool {
 public:
  // It must not throw.
  using Task = absl::AnyInvocable<void()>;

  // Each kind has a limit of its own on the tasks that run at once.
  enum class Kind {
    kCall,   // One for each core.
    kWatch,  // One fewer, so that watches can't crowd out the writers.
    kDisk,   // For tasks that mostly wait for a sync.
  };

  using Timer = std::pair<Clock::time_point, std::uint64_t>;

  explicit Pool(std::size_t cores = std::thread::hardware_concurrency());
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { Stop(); }

  void Post(Kind kind, Task task);
  // Queues a kCall task for this thread to run when its current task ends. On a thread outside the
  // pool, it is the same as Post.
  void Defer(Task task);

  // Posts the task once polling finds no pending message, or after 2 ms at most.
  void PostWhenIdle(Kind kind, Task task);

  // Queues the task at `time`, ahead of the tasks that are waiting.
  Timer At(Clock::time_point time, Kind kind, Task task);
  // The task may have started anyway.
  void Cancel(const Timer& timer);

  // Makes some threads call `poll` in a loop. Each call handles one event, and blocks for it if
  // `wait` is true.
  enum class Polled { kEvent, kNothing, kEnd };
  void Poll(std::function<Polled(bool wait)> poll);

  // Call it from a task that is about to block or run long. The task at once stops counting against
  // its kind's limit.
  static void MarkBlocking();

  // Drops the timers, and waits for the tasks and the polling to end. Later tasks are dropped.
  void Stop();

 private:
  static constexpr std::size_t kKinds = 3;

  struct Worker {
    enum class State { kBetweenTasks, kCounted, kLong, kAside };

    explicit Worker(Pool* its_pool) : pool(its_pool) {}

    Pool* pool;
    std::thread thread = {};
    Condition woken = {};
    bool idle = false;
    bool polled = false;             // It has run only its deferred tasks since it polled.
    std::uint64_t quick_events = 0;  // Consecutive ones. Only its own thread uses this.
    State state = State::kBetweenTasks;
    Kind kind = Kind::kCall;
    Clock::time_point began = {};
    std::deque<Task> deferred = {};
  };

  struct Queue {
    std::size_t limit = 0;
    std::size_t counted = 0;
    std::deque<Task> tasks = {};

    std::size_t room() const { return limit - std::min(limit, counted); }
  };

  Queue& QueueOf(Kind kind) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return queues_[static_cast<std::size_t>(kind)];
  }

  void Work(std::list<Worker>::iterator place);
  bool DoSomething(Worker& self) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Run(Worker& self, Kind kind, std::deque<Task>& from) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void PollOnce(Worker& self) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Polled AwaitEvent(Worker& self);
  bool Sleep(Worker& self) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SetState(Worker& worker, Worker::State state) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void PostIdleTasks() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ShareDeferred(Worker& worker) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Wakes or starts a thread for each task that may start, and `pollers` more for polling.
  void WakeWorkers(std::size_t pollers = 0) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  void Monitor();
  void AlertMonitor() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Hands work that slow tasks hold up to other threads. Returns whether anything is still waiting,
  // so that the monitor must check again.
  bool Relieve(Clock::time_point now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  static thread_local Worker* current_;

  const std::size_t cores_;
  std::function<Polled(bool)> poll_;  // Set once, before there are pollers.

  Mutex mutex_;  // It also guards each Worker.
  std::array<Queue, kKinds> queues_ ABSL_GUARDED_BY(mutex_);
  std::list<Worker> workers_ ABSL_GUARDED_BY(mutex_);
  std::vector<Worker*> idle_ ABSL_GUARDED_BY(mutex_);  // Most recently idle last.
  std::size_t waking_ ABSL_GUARDED_BY(mutex_) = 0;
  std::size_t long_tasks_ ABSL_GUARDED_BY(mutex_) = 0;
  std::thread exited_ ABSL_GUARDED_BY(mutex_);  // The next thread that exits joins it.

  std::size_t vacant_pollers_ ABSL_GUARDED_BY(mutex_) = 0;
  Clock::time_point vacant_since_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::pair<Kind, Task>> when_idle_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point when_idle_since_ ABSL_GUARDED_BY(mutex_);

  std::map<Timer, std::pair<Kind, Task>> timers_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t timers_made_ ABSL_GUARDED_BY(mutex_) = 0;

  Condition monitor_woken_;
  bool alerted_ ABSL_GUARDED_BY(mutex_) = false;  // Since the monitor's last check.
  bool monitor_looks_ ABSL_GUARDED_BY(mutex_) = false;
  Clock::time_point monitor_wakes_at_ ABSL_GUARDED_BY(mutex_) = Clock::time_point::max();
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread monitor_;
};

}  // namespace orrery::server

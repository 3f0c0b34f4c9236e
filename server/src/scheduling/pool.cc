#include "scheduling/pool.h"

#include <algorithm>
#include <system_error>

namespace orrery::server {
namespace {

constexpr auto kBetweenLooks = std::chrono::milliseconds(1);
constexpr auto kLongTask = std::chrono::milliseconds(2);
constexpr auto kIdleBeforeExit = std::chrono::seconds(2);
constexpr std::size_t kDiskTasks = 8;

}  // namespace

thread_local Pool::Worker* Pool::current_ = nullptr;

Pool::Pool(std::size_t cores)
    : cores_(std::max<std::size_t>(cores, 2)),
      queues_{Queue{cores_}, Queue{cores_ - 1}, Queue{kDiskTasks}},
      monitor_([this] { Monitor(); }) {}

void Pool::Post(Kind kind, Task task) {
  const MutexLock lock(mutex_);
  if (stopped_) return;
  QueueOf(kind).tasks.push_back(std::move(task));
  WakeWorkers();
}

void Pool::Defer(Task task) {
  if (current_ == nullptr || current_->pool != this) return Post(Kind::kCall, std::move(task));
  const MutexLock lock(mutex_);
  current_->deferred.push_back(std::move(task));
  if (current_->state == Worker::State::kLong || current_->state == Worker::State::kAside) {
    ShareDeferred(*current_);
    WakeWorkers();
  }
  AlertMonitor();
}

void Pool::PostWhenIdle(Kind kind, Task task) {
  const MutexLock lock(mutex_);
  if (stopped_) return;
  if (when_idle_.empty()) when_idle_since_ = Clock::now();
  when_idle_.emplace_back(kind, std::move(task));
  vacant_pollers_ < cores_ / 2 ? PostIdleTasks() : AlertMonitor();
}

void Pool::PostIdleTasks() {
  for (auto& [kind, task] : when_idle_) QueueOf(kind).tasks.push_back(std::move(task));
  when_idle_.clear();
  WakeWorkers();
}

Pool::Timer Pool::At(Clock::time_point time, Kind kind, Task task) {
  const MutexLock lock(mutex_);
  const Timer timer(time, ++timers_made_);
  if (stopping_) return timer;
  timers_.try_emplace(timer, kind, std::move(task));
  if (time < monitor_wakes_at_) monitor_woken_.NotifyOne();
  return timer;
}

void Pool::Cancel(const Timer& timer) {
  decltype(timers_)::node_type cancelled;  // Freed after unlocking: it may use the pool.
  const MutexLock lock(mutex_);
  cancelled = timers_.extract(timer);
}

void Pool::Poll(std::function<Polled(bool)> poll) {
  const MutexLock lock(mutex_);
  poll_ = std::move(poll);
  vacant_pollers_ = cores_ / 2;
  WakeWorkers(vacant_pollers_);
}

void Pool::MarkBlocking() {
  if (current_ == nullptr) return;
  Pool& pool = *current_->pool;
  const MutexLock lock(pool.mutex_);
  if (current_->state == Worker::State::kAside) return;
  pool.SetState(*current_, Worker::State::kAside);
  pool.ShareDeferred(*current_);
  pool.WakeWorkers(pool.vacant_pollers_);
}

void Pool::Stop() {
  if (!monitor_.joinable()) return;
  decltype(timers_) dropped;
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
    dropped.swap(timers_);
    for (Worker* worker : idle_) worker->woken.NotifyOne();
    monitor_woken_.NotifyOne();
  }
  dropped.clear();
  monitor_.join();
  const MutexLock lock(mutex_);
  if (exited_.joinable()) exited_.join();
}

void Pool::Work(std::list<Worker>::iterator place) {
  Worker& self = *(current_ = &*place);
  std::thread earlier;
  {
    const MutexLock lock(mutex_);
    do {
      --waking_;
      while (DoSomething(self)) continue;
    } while (Sleep(self));
    earlier = std::exchange(exited_, std::move(self.thread));
    workers_.erase(place);
    if (stopping_) monitor_woken_.NotifyOne();
  }
  if (earlier.joinable()) earlier.join();
}

bool Pool::DoSomething(Worker& self) {
  if (!self.deferred.empty() && QueueOf(Kind::kCall).room() > 0) {
    Run(self, Kind::kCall, self.deferred);
    return true;
  }
  ShareDeferred(self);
  // A thread that came from polling goes back to it, or steady work would starve the network.
  if (!self.polled || vacant_pollers_ == 0) {
    self.polled = false;
    for (const Kind kind : {Kind::kDisk, Kind::kCall, Kind::kWatch}) {
      Queue& queue = QueueOf(kind);
      if (queue.tasks.empty() || queue.room() == 0) continue;
      Run(self, kind, queue.tasks);
      return true;
    }
  }
  if (vacant_pollers_ == 0) return false;
  PollOnce(self);
  return true;
}

void Pool::Run(Worker& self, Kind kind, std::deque<Task>& from) {
  Task task = std::move(from.front());
  from.pop_front();
  self.kind = kind;
  self.began = Clock::now();
  SetState(self, Worker::State::kCounted);
  WakeWorkers();
  Unlocked(mutex_, [&] { std::exchange(task, nullptr)(); });
  SetState(self, Worker::State::kBetweenTasks);
}

void Pool::PollOnce(Worker& self) {
  --vacant_pollers_;
  WakeWorkers();
  const bool wait = when_idle_.empty();
  const Polled polled = Unlocked(mutex_, [&] { return wait ? AwaitEvent(self) : poll_(false); });
  if (polled != Polled::kEvent) PostIdleTasks();
  self.polled = polled != Polled::kEnd;
  if (!self.polled) return;
  if (vacant_pollers_++ == 0) vacant_since_ = Clock::now();
}

// A core that has gone to sleep adds a quarter to a small call's round trip. So while events come
// in quick succession, the thread stays awake between them. It stops spinning after the first wait
// that times out.
Pool::Polled Pool::AwaitEvent(Worker& self) {
  constexpr auto kMostSpinning = std::chrono::microseconds(80);
  constexpr std::uint64_t kSuccession = 16;
  const Clock::time_point until = Clock::now() + kMostSpinning;
  Polled polled = Polled::kNothing;
  while (self.quick_events >= kSuccession && (polled = poll_(false)) == Polled::kNothing &&
         Clock::now() < until)
    continue;
  if (polled == Polled::kNothing) polled = poll_(true);
  self.quick_events = Clock::now() < until ? self.quick_events + 1 : 0;
  return polled;
}

bool Pool::Sleep(Worker& self) {
  self.idle = true;
  idle_.push_back(&self);
  const Clock::time_point until = Clock::now() + kIdleBeforeExit;
  while (self.idle && !stopping_ && self.woken.Wait(mutex_, until)) continue;
  if (self.idle) std::erase(idle_, &self);
  return !self.idle;
}

void Pool::SetState(Worker& worker, Worker::State state) {
  using enum Worker::State;
  const auto change = [&](Worker::State of) { return (state == of) - (worker.state == of); };
  QueueOf(worker.kind).counted += change(kCounted);
  long_tasks_ += change(kLong);
  worker.state = state;
}

void Pool::ShareDeferred(Worker& worker) {
  for (; !worker.deferred.empty(); worker.deferred.pop_front())
    QueueOf(Kind::kCall).tasks.push_back(std::move(worker.deferred.front()));
}

void Pool::WakeWorkers(std::size_t pollers) {
  std::size_t wanted = pollers;
  bool waits = vacant_pollers_ > 0;
  for (const Queue& queue : queues_) {
    wanted += std::min(queue.tasks.size(), queue.room());
    waits |= !queue.tasks.empty();
  }
  if (waits) AlertMonitor();
  for (; waking_ < wanted; ++waking_) {
    if (!idle_.empty()) {
      idle_.back()->idle = false;
      idle_.back()->woken.NotifyOne();
      idle_.pop_back();
      continue;
    }
    const auto place = workers_.emplace(workers_.end(), this);
    try {
      place->thread = std::thread([this, place] { Work(place); });
    } catch (const std::system_error&) {
      workers_.erase(place);
      return;  // The monitor tries again.
    }
  }
}

void Pool::AlertMonitor() {
  alerted_ = true;
  if (!std::exchange(monitor_looks_, true)) monitor_woken_.NotifyOne();
}

void Pool::Monitor() {
  const MutexLock lock(mutex_);
  Clock::time_point next_look;
  while (true) {
    const Clock::time_point now = Clock::now();
    const auto not_due = timers_.upper_bound({now, ~std::uint64_t{0}});
    for (auto due = not_due; due != timers_.begin();) {
      auto& [kind, task] = (--due)->second;
      QueueOf(kind).tasks.push_front(std::move(task));
    }
    timers_.erase(timers_.begin(), not_due);
    if (now >= next_look) {
      next_look = now + kBetweenLooks;
      monitor_looks_ = Relieve(now) || std::exchange(alerted_, false);
    }
    WakeWorkers();
    if (stopping_ && workers_.empty()) break;
    monitor_wakes_at_ =
        std::min(monitor_looks_ ? next_look : Clock::time_point::max(),
                 timers_.empty() ? Clock::time_point::max() : timers_.begin()->first.first);
    monitor_woken_.Wait(mutex_, monitor_wakes_at_);
  }
  stopped_ = true;
}

bool Pool::Relieve(Clock::time_point now) {
  if (now - when_idle_since_ >= kBetweenLooks) PostIdleTasks();
  bool waits = vacant_pollers_ > 0 || !when_idle_.empty();
  for (Worker& worker : workers_) {
    if (worker.state == Worker::State::kBetweenTasks) continue;
    const Clock::duration time = now - worker.began;
    if (time >= kBetweenLooks) ShareDeferred(worker);
    waits |= !worker.deferred.empty();
    // On a busy machine every task seems long, and more threads would only make that worse.
    if (worker.state == Worker::State::kCounted && !QueueOf(worker.kind).tasks.empty() &&
        worker.kind != Kind::kDisk && time >= kLongTask * (1 + long_tasks_)) {
      SetState(worker, Worker::State::kLong);
    }
  }
  WakeWorkers(now - vacant_since_ >= kBetweenLooks ? vacant_pollers_ : 0);
  return waits;
}

}  // namespace orrery::server

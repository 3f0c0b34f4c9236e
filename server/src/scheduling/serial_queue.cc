#include "scheduling/serial_queue.h"

#include <algorithm>

#include "orrery/internal/failure.h"

namespace orrery::server {
namespace {

// After this long, a queue with more work yields its thread and goes behind the pool's other tasks.
constexpr auto kSlice = std::chrono::milliseconds(1);
// A sweep for expired jobs visits every job, so sweeps are spaced out.
constexpr auto kBetweenSweeps = std::chrono::milliseconds(5);

}  // namespace

Stop WaitLimit::ToStop() const {
  Stop stop;
  if (deadline != Clock::time_point::max()) stop.deadline = deadline;
  if (cancellation != nullptr) stop.cancelled = [asked = cancellation] { return asked->Ask(); };
  return stop;
}

void SerialQueue::Post(Job job, WaitLimit wait_limit) {
  const std::shared_ptr<Cancellation> cancellation = wait_limit.cancellation;
  if (cancellation != nullptr) {
    cancellation->OnCancel([weak = weak_from_this()] {
      const std::shared_ptr<SerialQueue> self = weak.lock();
      if (self == nullptr) return;
      const MutexLock lock(self->mutex_);
      if (!self->jobs_.empty()) self->SweepBy({});
    });
  }
  {
    const MutexLock lock(mutex_);
    SweepBy(cancellation != nullptr && cancellation->cancelled() ? Clock::time_point()
                                                                 : wait_limit.deadline);
    jobs_.push_back({std::move(job), std::move(wait_limit)});
    if (!Claim()) return;
  }
  pool_.Defer([self = shared_from_this()] { self->Drain(); });
}

void SerialQueue::SetAlarm(Clock::time_point time, Pool::Task task) {
  const MutexLock lock(mutex_);
  alarm_.swap(task);
  alarm_at_ = time;
  if (!draining_) WakeBy(time);
}

absl::Status SerialQueue::Expiry(const Entry& entry, Clock::time_point now) const {
  const Cancellation* cancellation = entry.wait_limit.cancellation.get();
  if (cancellation != nullptr && cancellation->cancelled()) return cancellation->Error();
  if (now < entry.wait_limit.deadline) return absl::OkStatus();
  return internal::MakeError(
      Reason::kDeadlineExceeded,
      internal::Cat("the deadline passed ",
                    hosted_ ? "before the program that hosts the world called Poll"
                            : "while the world was busy",
                    ", so this attempt changed nothing"));
}

bool SerialQueue::Claim() {
  if (!hosted_) return !held_ && !std::exchange(draining_, true);
  has_work_ = true;
  posted_.NotifyOne();
  return false;
}

void SerialQueue::Drain() {
  {
    const MutexLock lock(mutex_);
    Clock::time_point now = Clock::now();
    const Clock::time_point slice_end = now + kSlice;
    for (; now < slice_end && !held_ && !hosted_ && HasWork(now); now = Clock::now())
      RunNext(now, slice_end);
    draining_ = false;
    if (!HasWork(now) || !Claim()) return WakeBy(alarm_at_);
  }
  pool_.Post(Pool::Kind::kCall, [self = shared_from_this()] { self->Drain(); });
}

void SerialQueue::RunNext(Clock::time_point now, Clock::time_point slice_end) {
  if (alarm_at_ <= now && (jobs_.empty() || (!owes_job_ && now >= jobs_first_until_))) {
    Pool::Task alarm = std::exchange(alarm_, nullptr);
    alarm_at_ = Clock::time_point::max();
    Unlocked(mutex_, [&] { std::exchange(alarm, nullptr)(); });
    const Clock::time_point end = Clock::now();
    owes_job_ = !jobs_.empty();
    jobs_first_until_ = alarm_at_ <= end ? end + (end - now) : end;
    return;
  }
  Entry entry = std::move(jobs_.front());
  jobs_.pop_front();
  owes_job_ = false;
  yield_at_ = std::min(slice_end, std::max(alarm_at_, jobs_first_until_));
  Unlocked(mutex_, [&] {
    Entry ending = std::move(entry);
    ending.job(Expiry(ending, now));
  });
}

std::shared_ptr<void> SerialQueue::HoldTurn() {
  const MutexLock lock(mutex_);
  held_ = true;
  return {this, [self = shared_from_this()](void*) { self->ReleaseTurn(); }};
}

void SerialQueue::ReleaseTurn() {
  {
    const MutexLock lock(mutex_);
    held_ = false;
    if (!Claim()) return;
  }
  pool_.Defer([self = shared_from_this()] { self->Drain(); });
}

void SerialQueue::Lend() { hosted_ = true; }

void SerialQueue::Serve(Clock::time_point until) {
  // The next call of a session comes only once this one is done, and shouldn't wait a whole tick.
  constexpr auto kForNextCall = std::chrono::microseconds(200);
  constexpr auto kMostExtra = std::chrono::milliseconds(2);
  const MutexLock lock(mutex_);
  const Clock::time_point limit = std::max(until, Clock::now() + kMostExtra);
  std::size_t owed = jobs_.size();
  for (Clock::time_point wait_limit = until, now = Clock::now();; now = Clock::now()) {
    if (!HasWork(now)) {
      if (now >= wait_limit) break;
      posted_.Wait(mutex_, wait_limit);
      continue;
    }
    if (owed == 0 && now >= limit) return;
    owed -= owed > 0 ? 1 : 0;
    const bool was_job = !jobs_.empty();
    RunNext(now, now + kSlice);
    if (was_job) wait_limit = std::clamp(Clock::now() + kForNextCall, until, limit);
  }
  has_work_ = false;
}

void SerialQueue::EndHosting() {
  {
    const MutexLock lock(mutex_);
    hosted_ = false;
  }
  ReleaseTurn();
}

void SerialQueue::SweepBy(Clock::time_point time) {
  if (time >= sweep_at_) return;
  WakeBy(sweep_at_ = std::max(time, swept_at_ + kBetweenSweeps));
}

void SerialQueue::WakeBy(Clock::time_point time) {
  if (time == Clock::time_point::max() || (timer_.has_value() && timer_->first <= time)) return;
  if (timer_.has_value()) pool_.Cancel(*timer_);
  timer_ = pool_.At(time, Pool::Kind::kCall, [weak = weak_from_this()] {
    if (const std::shared_ptr<SerialQueue> self = weak.lock()) self->Wake();
  });
}

void SerialQueue::Wake() {
  std::vector<std::pair<Job, absl::Status>> expired;
  bool claimed = false;
  {
    const MutexLock lock(mutex_);
    const Clock::time_point now = Clock::now();
    if (timer_.has_value() && timer_->first <= now) timer_.reset();
    if (sweep_at_ <= now) {
      Clock::time_point next = Clock::time_point::max();
      for (Entry& entry : jobs_) {
        if (absl::Status expiry = Expiry(entry, now); !expiry.ok()) {
          expired.emplace_back(std::exchange(entry.job, nullptr), std::move(expiry));
        } else {
          next = std::min(next, entry.wait_limit.deadline);
        }
      }
      std::erase_if(jobs_, [](const Entry& entry) { return entry.job == nullptr; });
      swept_at_ = now;
      sweep_at_ = std::max(next, now + kBetweenSweeps);
    }
    WakeBy(sweep_at_);
    alarm_at_ <= now ? void(claimed = Claim()) : WakeBy(alarm_at_);
  }
  for (auto& [job, expiry] : expired) job(expiry);
  if (claimed) Drain();
}

}  // namespace orrery::server

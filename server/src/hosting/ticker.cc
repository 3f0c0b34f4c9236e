#include "hosting/ticker.h"

#include <cmath>

#include "orrery/internal/text.h"

namespace orrery::server {

void Ticker::Check(Pace pace) {
  if (!(pace.rate >= 1e-3 && pace.rate <= 1e6)) {
    internal::Fail(Reason::kInvalidValue,
                   "the rate must be from 0.001 to 1000000 ticks a second, not ",
                   internal::FormatFloat(pace.rate));
  }
  if (!std::isfinite(pace.dt)) {
    internal::Fail(Reason::kInvalidValue, "dt must be a finite number, not ",
                   internal::FormatFloat(pace.dt));
  }
}

void Ticker::Suspend() {
  const MutexLock lock(mutex_);
  ++suspensions_;
  if (tick_ != nullptr) tick_->Cancel(Cancellation::Cause::kCallerGone);
  Arm();
}

void Ticker::Unsuspend() {
  const MutexLock lock(mutex_);
  --suspensions_;
  Arm();
}

void Ticker::Set(Committer& committer, std::optional<Pace> pace) {
  committer.ExpectAllowed(true);
  committer.SetPace(pace);
  Start(pace);
}

void Ticker::Resume() {
  const auto resume = [this](Committer& committer) {
    const std::optional<Pace> pace = committer.machine().settings().pace;
    if (!pace.has_value()) return;
    Check(*pace);
    Start(pace);
  };
  queue_.Submit([this, resume](const Turn& turn) {
    const absl::Status resumed = internal::Catch([&] { resume(*OrThrow(turn)); });
    if (!resumed.ok())
      context_.Warn(internal::Cat("world ", name_, " is paused: ", resumed.message()));
  });
}

ClockStats Ticker::stats() const {
  const MutexLock lock(mutex_);
  return stats_;
}

void Ticker::Start(std::optional<Pace> pace) {
  shortage_ = {};
  const MutexLock lock(mutex_);
  pace_ = pace;
  stats_ = pace.has_value() ? ClockStats{.running = true, .rate = pace->rate}
                            : ClockStats{.rate = stats_.rate, .overruns = stats_.overruns};
  measured_from_ = due_ = Clock::now();
  measured_ticks_ = 0;
  first_second_ = true;
  Arm();
}

void Ticker::Arm() {
  if (suspensions_ > 0 || !pace_.has_value()) return queue_.serial().ClearAlarm();
  queue_.SetAlarm(due_, [this](const Turn& turn) { OnAlarm(turn); });
}

void Ticker::OnAlarm(const Turn& turn) {
  constexpr auto kBetweenTries = std::chrono::milliseconds(100);
  const auto stopper = std::make_shared<Cancellation>();
  double dt = 0;
  {
    const MutexLock lock(mutex_);
    if (suspensions_ > 0 || !pace_.has_value()) return;
    tick_ = stopper;
    dt = pace_->dt;
  }
  const absl::Status ticked = turn.ok() ? Tick(**turn, dt, stopper) : turn.status();
  if (ReasonOf(ticked) == Reason::kCancelled) return;  // Unsuspend sets the alarm again.

  if (ticked.ok()) {
    shortage_ = {};
  } else if (ReasonOf(ticked) != Reason::kUnavailable &&  // The log may recover, so retry.
             (!turn.ok() || !WaitsForMemory(**turn, ticked))) {
    const auto pause = [&] {
      (*turn)->NotePause(ticked);
      (*turn)->SetPace(std::nullopt);
    };
    if (turn.ok()) internal::Catch(pause).IgnoreError();
    Start(std::nullopt);
    return context_.Warn(internal::Cat("world ", name_, " is paused: ", ticked.message()));
  }
  const MutexLock lock(mutex_);
  ticked.ok() ? CountTick(Clock::now()) : void(due_ = Clock::now() + kBetweenTries);
  Arm();
}

absl::Status Ticker::Tick(Committer& committer, double dt,
                          const std::shared_ptr<Cancellation>& stopper) {
  stats_cache_.RefreshIfCheap(committer);
  const RunningCalls::Entry listed(calls_, "Run", "", stopper);
  return committer.Tick(dt, "", {}, {}, WaitLimit{.cancellation = stopper}.ToStop())->failure;
}

bool Ticker::WaitsForMemory(const Committer& committer, const absl::Status& error) {
  if (ReasonOf(error) != Reason::kOutOfMemory) return false;
  // Allow one retry: a call may have just released a view.
  if (!committer.crowded_out()) return ++shortage_.by_itself < 2;
  if (!std::exchange(shortage_.reported, true)) {
    context_.Warn(internal::Cat("world ", name_,
                                " waits for memory that calls are holding: ", error.message()));
  }
  return true;
}

void Ticker::CountTick(Clock::time_point now) {
  using Seconds = std::chrono::duration<double>;
  // Timers run a little late, so less than this share of the rate is falling behind.
  constexpr double kKeepingUp = 0.95;
  due_ += std::chrono::duration_cast<Clock::duration>(Seconds(1 / pace_->rate));
  if (now > due_) {
    ++stats_.overruns;
    due_ = now;
  }
  // Measure up to when the next tick is due, so that whole periods are counted.
  const double seconds = Seconds(due_ - measured_from_).count();
  ++measured_ticks_;
  if (seconds < 1 && !first_second_) return;
  stats_.measured_rate = measured_ticks_ / seconds;
  stats_.behind = stats_.measured_rate < kKeepingUp * pace_->rate;
  if (seconds < 1) return;
  first_second_ = false;
  measured_from_ = due_;
  measured_ticks_ = 0;
}

}  // namespace orrery::server

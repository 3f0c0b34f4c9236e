#include "scheduling/metronome.h"

namespace orrery::server {

using Clock = Stop::Clock;
using Seconds = std::chrono::duration<double>;

void Metronome::Start(double rate, Beat beat) {
  const std::scoped_lock control(control_);
  HaltLocked();
  const std::scoped_lock lock(mutex_);
  halting_ = false;
  thread_ = std::thread([this, rate, beat = std::move(beat)] { Loop(rate, beat); });
  stats_ = {.running = true, .rate = rate};
}

void Metronome::Halt() {
  const std::scoped_lock control(control_);
  HaltLocked();
}

void Metronome::HaltLocked() {
  {
    const std::scoped_lock lock(mutex_);
    halting_ = true;
  }
  halted_.notify_all();
  if (thread_.joinable()) thread_.join();
}

ClockStats Metronome::stats() const {
  const std::scoped_lock lock(mutex_);
  return stats_;
}

void Metronome::Loop(double rate, const Beat& beat) {
  // Sleeps run a little long, so less than this share of the rate is falling behind.
  constexpr double kKeepingUp = 0.95;
  const auto period = std::chrono::duration_cast<Clock::duration>(Seconds(1 / rate));
  const Stop stop{.cancelled = [this] { return halting_.load(); }};
  Clock::time_point due = Clock::now();
  Clock::time_point measured_from = due;
  double beats = 0;
  bool first_second = true;

  std::unique_lock lock(mutex_);
  while (!halted_.wait_until(lock, due, [this] { return halting_.load(); })) {
    lock.unlock();
    const bool go_on = beat(stop);
    lock.lock();
    if (!go_on) break;
    const Clock::time_point now = Clock::now();
    due += period;
    if (now > due) {
      ++stats_.overruns;
      due = now;
    }
    // Up to when the next is due, so that whole periods are counted.
    const double seconds = Seconds(due - measured_from).count();
    ++beats;
    if (seconds < 1 && !first_second) continue;
    stats_.measured_rate = beats / seconds;
    stats_.behind = stats_.measured_rate < kKeepingUp * rate;
    if (seconds < 1) continue;
    first_second = false;
    measured_from = due;
    beats = 0;
  }
  stats_ = {.rate = rate, .overruns = stats_.overruns};
}

}  // namespace orrery::server

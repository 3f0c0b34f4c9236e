#include "hosting/hosted_world.h"

#include <cmath>
#include <system_error>

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {

using internal::Cat;
using internal::Catch;
using internal::Fail;
using internal::FormatFloat;

namespace {

void CheckPace(Pace pace) {
  if (!(pace.rate >= 1e-3 && pace.rate <= 1e6)) {
    Fail(Reason::kInvalidValue, "the rate must be from 0.001 to 1000000 ticks a second, not ",
         FormatFloat(pace.rate));
  }
  if (!std::isfinite(pace.dt))
    Fail(Reason::kInvalidValue, "dt must be a finite number, not ", FormatFloat(pace.dt));
}

}  // namespace

HostedWorld::HostedWorld(std::string name, Image image, std::unique_ptr<Keeper> keeper, Warn warn)
    : name_(std::move(name)),
      epoch_(image.epoch),
      warn_(std::move(warn)),
      keeper_(std::move(keeper)),
      image_(std::move(image)) {}

View HostedWorld::TakeView(const Stop& stop) {
  return Read(stop, [](const World& world) { return OrThrow(world.View()); });
}

WorldStats HostedWorld::Stats(const Stop& stop) {
  WorldStats stats = Read(stop, [](const World& world) { return world.Stats(); });
  stats.clock = metronome_.stats();
  return stats;
}

std::shared_ptr<const Outcome> HostedWorld::Apply(Batch& batch, Attempt attempt, const Stop& stop) {
  internal::Program& program = internal::ProgramOf(batch);
  if (!internal::Prepare(program) || program.dry_run) {
    // Nothing will be kept, so it need not hold up the writers.
    World copy = Read(stop, [](const World& world) { return OrThrow(world.Fork()); });
    return std::make_shared<const Outcome>(Outcome{OrThrow(copy.Apply(batch, stop)), epoch_});
  }
  attempt.fingerprint = Fingerprint(program);
  std::string record = keeper_ == nullptr ? "" : BatchRecord(attempt, program);
  return Once(attempt, stop, [&] {
    return Logged(attempt, std::move(record), false, [&] {
      return Outcome{OrThrow(image_.world.Apply(batch, stop)), epoch_};
    });
  });
}

Outcome HostedWorld::Logged(const Attempt& attempt, std::string record, bool tick,
                            absl::FunctionRef<Outcome()> write) {
  if (keeper_ == nullptr) return write();
  keeper_->ExpectWritable(image_, attempt);
  const Keeper::Clock::time_point start = Keeper::Clock::now();
  absl::StatusOr<Outcome> tried = Catch(write);
  if (!tried.ok() && !attempt.request_id.empty() && RequestWindow::IsVerdict(tried.status())) {
    keeper_->Append(FailureRecord(attempt, tried.status()));
  }
  Outcome outcome = OrThrow(std::move(tried));
  Seal(record, image_.world, tick ? nullptr : &outcome.result);
  keeper_->Append(std::move(record), Keeper::Clock::now() - start);
  return outcome;
}

std::shared_ptr<const Outcome> HostedWorld::Once(const Attempt& attempt, const Stop& stop,
                                                 absl::FunctionRef<Outcome()> write) {
  std::optional<Turn> turn;
  const absl::Status waited = Catch([&] { turn.emplace(*this, stop); });
  const bool repeat = attempt.first_sent.has_value();
  if (!waited.ok()) {
    if (repeat) internal::Throw(Unanswered(attempt, waited));
    const std::scoped_lock guard(refusals_mutex_);
    return refusals_.Once(attempt, [&]() -> Outcome { internal::Throw(waited); });
  }
  return image_.window.Once(attempt, [&] {
    // Later writes of its pipeline may have been applied since it was refused.
    if (repeat) {
      const std::scoped_lock guard(refusals_mutex_);
      OrThrow(refusals_.ErrorOf(attempt.request_id));
    }
    return write();
  });
}

std::shared_ptr<const Outcome> HostedWorld::Tick(double dt, const std::string& select,
                                                 const Parameters& parameters, Attempt attempt,
                                                 const Stop& stop) {
  attempt.fingerprint = Fingerprint(Cat("tick ", FormatFloat(dt), " ", select), parameters);
  bool system_failed = false;
  const auto tick = [&] {
    internal::CheckQuery(image_.world, select, parameters);
    absl::StatusOr<Outcome> outcome =
        Catch([&] { return TickAndSelect(image_, dt, select, parameters, stop); });
    system_failed = !outcome.ok() && image_.world.Stats().failure.has_value();
    return OrThrow(std::move(outcome));
  };
  auto outcome = Catch([&] {
    return Once(attempt, stop, [&] {
      return Logged(attempt, TickRecord(attempt, dt, select, parameters), true, tick);
    });
  });
  if (system_failed) Pause();
  return OrThrow(std::move(outcome));
}

void HostedWorld::Run(double rate, std::optional<double> dt) {
  const Pace pace{rate, dt.value_or(1 / rate)};
  CheckPace(pace);
  SetPace(pace);
}

void HostedWorld::SetPace(std::optional<Pace> pace) {
  const std::scoped_lock lock(pace_mutex_);
  metronome_.Halt();
  {
    const Turn turn(*this, {});
    NotePace(pace);
  }
  if (pace.has_value()) Start(*pace);
}

void HostedWorld::NotePace(std::optional<Pace> pace) {
  if (!pace.has_value() && !image_.pace.has_value()) return;
  if (keeper_ != nullptr && pace.has_value()) keeper_->ExpectWritable(image_, {});
  image_.pace = pace;
  if (keeper_ != nullptr) keeper_->Append(SettingsRecord(image_));
}

void HostedWorld::Resume() {
  const std::scoped_lock lock(pace_mutex_);
  const absl::Status resumed = Catch([&] {
    const std::optional<Pace> pace = Read({}, [&](const World&) { return image_.pace; });
    if (!pace.has_value()) return;
    CheckPace(*pace);
    Start(*pace);
  });
  if (!resumed.ok() && warn_) warn_(Cat("world ", name_, " is paused: ", resumed.message()));
}

void HostedWorld::Start(Pace pace) {
  try {
    metronome_.Start(pace.rate, [this, pace](const Stop& stop) { return Beat(pace.dt, stop); });
  } catch (const std::system_error& error) {
    Fail(Reason::kLimitExceeded, "can't start a thread to tick the world: ", error.what());
  }
}

bool HostedWorld::Beat(double dt, const Stop& stop) {
  const absl::Status status = Catch([&] {
    const Turn turn(*this, stop);
    const absl::Status ticked = Catch([&] {
      Logged({}, TickRecord({}, dt, "", {}), true,
             [&] { return TickAndSelect(image_, dt, "", {}, stop); });
    });
    if (!ticked.ok() && ReasonOf(ticked) != Reason::kCancelled)
      Catch([&] { NotePace(std::nullopt); }).IgnoreError();
    OrThrow(ticked);
  });
  if (!status.ok() && ReasonOf(status) != Reason::kCancelled && warn_)
    warn_(Cat("world ", name_, " is paused: ", status.message()));
  return status.ok();
}

void HostedWorld::TendLog() {
  if (keeper_ != nullptr) keeper_->log()->Tend();
}

void HostedWorld::CheckpointIfDue(const Stop& stop) {
  if (keeper_ != nullptr && keeper_->checkpoint_is_due()) Checkpoint(stop, false);
}

void HostedWorld::Checkpoint(const Stop& stop, bool last) {
  const absl::Status status = Catch([&] {
    keeper_->Checkpoint(
        [&](absl::FunctionRef<void(Image&)> fn) {
          const Turn turn(*this, stop);
          if (last) image_.relaxed = false;
          fn(image_);
        },
        stop);
  });
  if (!status.ok() && ReasonOf(status) != Reason::kCancelled && warn_) {
    warn_(Cat("world ", name_,
              " has no new checkpoint, so its log goes on growing: ", status.message()));
  }
}

void HostedWorld::Shutdown() {
  metronome_.Halt();
  if (keeper_ == nullptr) return;
  // First, so that nothing is at stake if there is no time or room for the rest.
  Catch([&] { keeper_->log()->Sync(); }).IgnoreError();
  const auto relaxed =
      Catch([&] { return Read({}, [&](const World&) { return image_.relaxed; }); });
  if (keeper_->has_records() || relaxed.value_or(false)) Checkpoint({}, true);
}

void HostedWorld::Retire(absl::FunctionRef<void(const World&)> drop) {
  const auto locked = [&](absl::FunctionRef<void(Image&)> fn) {
    const Turn turn(*this, {});
    fn(image_);
  };
  keeper_ == nullptr ? Read({}, drop) : keeper_->Retire(locked, drop);
  metronome_.Halt();
}

}  // namespace orrery::server

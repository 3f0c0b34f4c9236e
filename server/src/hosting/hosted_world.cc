// A HostedWorld's turns, reads, writes and ticks.

#include "hosting/hosted_world.h"

#include <cmath>
#include <system_error>

#include "orrery/internal/brief_stats.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "scheduling/time_limit.h"

namespace orrery::server {

using internal::Cat;
using internal::Catch;
using internal::Fail;
using internal::FormatFloat;

namespace {

void AddRows(absl::StatusOr<std::vector<StatementResult>> selected, Outcome& tick) {
  if (selected.ok()) {
    tick.result.statements = *std::move(selected);
    return;
  }
  tick.error = internal::Reword(
      selected.status(),
      Cat("the tick was committed, but its SELECT failed: ", selected.status().message()));
}

absl::StatusOr<Outcome> CatchAnything(absl::FunctionRef<Outcome()> write) {
  try {
    return Catch(write);
  } catch (const std::exception& fault) {
    return internal::MakeError(Reason::kInternal, Cat("internal error: ", fault.what()));
  }
}

void CheckPace(Pace pace) {
  if (!(pace.rate >= 1e-3 && pace.rate <= 1e6)) {
    Fail(Reason::kInvalidValue, "the rate must be from 0.001 to 1000000 ticks a second, not ",
         FormatFloat(pace.rate));
  }
  if (!std::isfinite(pace.dt))
    Fail(Reason::kInvalidValue, "dt must be a finite number, not ", FormatFloat(pace.dt));
}

}  // namespace

HostedWorld::HostedWorld(std::string name, Image image, std::unique_ptr<Keeper> keeper,
                         const ServerOptions& options, std::shared_ptr<Meters> meters)
    : name_(std::move(name)),
      epoch_(image.epoch),
      warn_(options.on_warning),
      time_limit_(options.statement_timeout),
      meters_(std::move(meters)),
      keeper_(std::move(keeper)),
      history_(std::make_shared<History>(image.world.Revision(), options.watch_history_bytes)),
      image_(std::move(image)) {
  if (keeper_ != nullptr) keeper_->log()->ReportTo(meters_);
}

void HostedWorld::Warn(const std::string& trouble) const {
  if (warn_) warn_(Cat("world ", name_, " ", trouble));
}

void HostedWorld::InTurn(const Stop& stop, absl::FunctionRef<void()> work, Streak* streak) {
  while (!lent_ || !mailbox_.Post(stop, work)) {
    std::optional<FairMutex::Lock> lock;
    if (streak == nullptr || was_lent()) {
      lock.emplace(mutex_, stop);
    } else if (!streak->active()) {
      streak->lock_.emplace(mutex_, stop);
      streak->world_ = shared_from_this();
      streak->began_ = Stop::Clock::now();
    }
    if (lent_) continue;
    if (abandoned_)
      Fail(Reason::kUnavailable, "the program that hosts world ", name_, " is stopping");
    if (logs() && keeper_->must_reload()) {
      history_->Restart(0);
      keeper_->Reload(image_);
      history_->Advance(image_.world.Revision());
    }
    return work();
  }
}

View HostedWorld::TakeView(const Stop& stop) {
  return Read(stop, [](const World& world) { return OrThrow(world.View()); });
}

void HostedWorld::ReadInTurnOrView(const Stop& stop, absl::FunctionRef<void(const Reader&)> read) {
  constexpr auto kMoment = std::chrono::milliseconds(1);
  std::optional<View> view;
  Read(stop, [&](const World& world) {
    const absl::Status status = Catch([&] {
      const Stop soon = Stop::After(kMoment);
      const internal::Interrupt interrupt(soon);
      read(world);
    });
    if (ReasonOf(status) != Reason::kDeadlineExceeded) return OrThrow(status);
    view = OrThrow(world.View());
  });
  if (!view.has_value()) return;
  const TimeLimit limit(stop, time_limit_);
  const internal::Interrupt interrupt(limit.stop());
  read(*view);
}

FramePtr HostedWorld::FrameNow() {
  return history_->Take(image_.current(), logs() ? keeper_->receipt() : Receipt());
}

FramePtr HostedWorld::TakeFrame(const Stop& stop) {
  return Read(stop, [&](const World&) { return FrameNow(); });
}

WorldStats HostedWorld::BriefStats(const Stop& stop) {
  WorldStats stats = Read(stop, [](const World& world) { return internal::BriefStats(world); });
  stats.clock = metronome_.stats();
  return stats;
}

WorldStats HostedWorld::Stats(const Stop& stop) {
  WorldStats stats;
  std::optional<WorldStats> live;  // A view doesn't know how the systems have fared.
  ReadInTurnOrView(stop, [&](const Reader& world) {
    if (!live.has_value()) live = internal::BriefStats(world);
    stats = world.Stats();
  });
  stats.systems = std::move(live->systems);
  stats.failure = std::move(live->failure);
  stats.clock = metronome_.stats();
  history_->AddTo(stats.watches);
  feeds_.AddTo(stats.watches);
  stats.server = {reads_, writes_, MemoryInUse(), MemoryLimit()};
  return stats;
}

std::shared_ptr<const Outcome> HostedWorld::Apply(Batch& batch, bool writes, Attempt attempt,
                                                  const Stop& stop, Streak* streak) {
  constexpr auto kLongestStreak = std::chrono::milliseconds(2);
  internal::Program& program = internal::ProgramOf(batch);
  const bool keeps = writes && !program.dry_run;
  if (streak != nullptr && (!keeps || streak->world_.get() != this ||
                            Stop::Clock::now() - streak->began_ > kLongestStreak)) {
    streak->End();
  }
  if (!keeps) {
    // Nothing will be kept, so it need not hold up the writers.
    World copy = Read(stop, [](const World& world) { return OrThrow(world.Fork()); });
    const TimeLimit limit(stop, time_limit_);
    return std::make_shared<const Outcome>(
        Outcome{OrThrow(copy.Apply(batch, limit.stop())), epoch_});
  }
  attempt.fingerprint = Fingerprint(program);
  std::string record = keeper_ == nullptr ? "" : BatchRecord(attempt, program);
  return Once(
      attempt, stop,
      [&] {
        return Commit(attempt, std::move(record), false, [&] {
          const TimeLimit limit(stop, time_limit_);
          return Outcome{OrThrow(image_.current().Apply(batch, limit.stop())), epoch_};
        });
      },
      streak);
}

void HostedWorld::ExpectAllowed(bool tick) const {
  if (retired_) Fail(Reason::kWorldNotFound, "world ", name_, " was dropped");
  if (!host_.has_value()) return;
  if (!lent_) Fail(Reason::kUnavailable, "the program that hosts world ", name_, " is stopping");
  if (tick ? host_->allow_ticks : host_->allow_writes) return;
  Fail(Reason::kReadOnly, "the program that hosts world ", name_, " doesn't allow ",
       tick ? "ticks" : "writes", " (HostOptions::", tick ? "allow_ticks" : "allow_writes",
       "); a fork of it takes them");
}

Outcome HostedWorld::Commit(const Attempt& attempt, std::string record, bool tick,
                            absl::FunctionRef<Outcome()> write) {
  ExpectAllowed(tick);
  if (logs()) keeper_->ExpectWritable(image_, attempt);
  const auto start = logs() ? Keeper::Clock::now() : Keeper::Clock::time_point();
  const std::uint64_t before = image_.current().Revision();
  const auto log = [&](const Outcome* outcome) {
    Seal(record, attempt, image_.world, outcome);
    keeper_->AppendCommit(std::move(record), Keeper::Clock::now() - start, image_.world);
  };
  absl::StatusOr<Outcome> outcome = CatchAnything(write);
  const std::uint64_t revision = image_.current().Revision();
  if (logs() && outcome.ok()) {
    log(&*outcome);
  } else if (logs() && revision != before) {
    // Whatever went wrong after the commit, the world must not be ahead of its log.
    log(nullptr);
    outcome = Outcome{
        {.revision = revision},
        epoch_,
        internal::MakeError(Reason::kResultNotKept,
                            Cat("this write was committed as revision ", revision,
                                ", but its result was lost: ", outcome.status().message()))};
  } else if (logs() && !attempt.request_id.empty() && RequestWindow::IsVerdict(outcome.status())) {
    keeper_->Append(FailureRecord(attempt, outcome.status()));
  }
  history_->Advance(revision);
  return OrThrow(std::move(outcome));
}

std::shared_ptr<const Outcome> HostedWorld::Once(const Attempt& attempt, const Stop& stop,
                                                 absl::FunctionRef<Outcome()> write,
                                                 Streak* streak) {
  const bool repeat = attempt.first_sent.has_value();
  bool had_turn = false;
  std::shared_ptr<const Outcome> outcome;
  const absl::Status status = Catch([&] {
    InTurn(
        stop,
        [&] {
          had_turn = true;
          outcome = image_.window.Once(attempt, [&] {
            // Later writes of its pipeline may have been applied since it was refused.
            if (repeat) {
              const std::scoped_lock guard(refusals_mutex_);
              OrThrow(refusals_.ErrorOf(attempt.request_id));
            }
            return write();
          });
        },
        streak);
  });
  if (status.ok()) return outcome;
  if (had_turn) internal::Throw(status);
  Refuse(attempt, status);
}

void HostedWorld::Refuse(const Attempt& attempt, const absl::Status& error) {
  if (attempt.first_sent.has_value()) internal::Throw(Unanswered(attempt, error));
  const std::scoped_lock guard(refusals_mutex_);
  refusals_.Once(attempt, [&]() -> Outcome { internal::Throw(error); });
  internal::Throw(error);
}

std::shared_ptr<const Outcome> HostedWorld::Tick(double dt, const std::string& select,
                                                 const Parameters& parameters, Attempt attempt,
                                                 const Stop& stop) {
  attempt.fingerprint = Fingerprint(Cat("tick ", FormatFloat(dt), " ", select), parameters);
  bool system_failed = false;
  const auto tick = [&] {
    if (!select.empty()) {
      const TimeLimit limit(stop, time_limit_);
      const internal::Interrupt interrupt(limit.stop());
      internal::CheckQuery(image_.current(), select, parameters);
    }
    absl::StatusOr<Outcome> outcome = Catch([&] { return TickNow(dt, select, parameters, stop); });
    // A lack of memory may be another call's doing, so the clock's own ticks judge that.
    system_failed = !outcome.ok() && ReasonOf(outcome.status()) != Reason::kOutOfMemory &&
                    internal::BriefStats(image_.current()).failure.has_value();
    return OrThrow(std::move(outcome));
  };
  auto outcome = Catch([&] {
    return Once(attempt, stop,
                [&] { return Commit(attempt, TickRecord(attempt, dt), true, tick); });
  });
  if (system_failed) Pause({});
  return OrThrow(std::move(outcome));
}

Outcome HostedWorld::TickNow(double dt, const std::string& select, const Parameters& parameters,
                             const Stop& stop) {
  const auto began = Stop::Clock::now();
  const TimeLimit limit(stop, time_limit_);
  World& world = image_.current();
  {
    internal::MemoryAccount account(internal::MemoryAccount::Owner::kTick);
    const internal::MemoryAccount::Scope booked(&account);
    const absl::Status ticked = world.Tick(dt, limit.stop());
    crowded_out_ = account.crowded_out();
    OrThrow(ticked);
  }
  Outcome outcome{{.revision = world.Revision()}, epoch_};
  if (!select.empty())
    AddRows(std::as_const(world).Execute(select, parameters, limit.stop()), outcome);
  meters_->ticks.Observe(Stop::Clock::now() - began);
  return outcome;
}

void HostedWorld::Run(double rate, std::optional<double> dt, const Stop& stop) {
  const Pace pace{rate, dt.value_or(1 / rate)};
  CheckPace(pace);
  SetPace(pace, stop);
}

void HostedWorld::SetPace(std::optional<Pace> pace, const Stop& stop) {
  const FairMutex::Lock lock(pace_mutex_, stop);
  const bool was_running = metronome_.stats().running;
  // First, since that also stops a tick which would keep this from its turn.
  metronome_.Halt();
  const absl::Status noted = Catch([&] {
    InTurn(stop, [&] {
      ExpectAllowed(true);
      NotePace(pace);
    });
  });
  const Reason reason = ReasonOf(noted);
  if (was_running && (reason == Reason::kDeadlineExceeded || reason == Reason::kCancelled))
    Start(running_pace_);
  OrThrow(noted);
  if (pace.has_value()) Start(*pace);
}

void HostedWorld::NotePace(std::optional<Pace> pace) {
  if (!logs() || (!pace.has_value() && !image_.pace.has_value())) return;
  if (pace.has_value()) keeper_->ExpectWritable(image_, {});
  image_.pace = pace;
  keeper_->Append(SettingsRecord(image_));
}

void HostedWorld::Start(Pace pace) {
  CheckPace(pace);
  try {
    metronome_.Start(pace.rate, [this, pace, shortage = Shortage()](const Stop& stop) mutable {
      return Beat(pace.dt, stop, shortage);
    });
    running_pace_ = pace;
  } catch (const std::system_error& error) {
    Fail(Reason::kLimitExceeded, "can't start a thread to tick the world: ", error.what());
  }
}

bool HostedWorld::Beat(double dt, const Stop& stop, Shortage& shortage) {
  constexpr auto kBetweenTries = std::chrono::milliseconds(100);
  if (Stop::Clock::now() < shortage.next_try) return true;
  const auto tick = [&] {
    const absl::Status ticked = Catch(
        [&] { Commit({}, TickRecord({}, dt), true, [&] { return TickNow(dt, "", {}, stop); }); });
    if (ticked.ok()) shortage = {};
    if (ReasonOf(ticked) == Reason::kOutOfMemory) {
      shortage.next_try = Stop::Clock::now() + kBetweenTries;
      if (crowded_out_ && !std::exchange(shortage.reported, true))
        Warn(Cat("waits for memory that calls are holding: ", ticked.message()));
      // Once is not enough: a view that a call held may just have been let go.
      if (crowded_out_ || ++shortage.by_itself < 2) return;
    }
    if (!ticked.ok() && ReasonOf(ticked) != Reason::kCancelled) NotePace(std::nullopt);
    OrThrow(ticked);
  };
  try {
    InTurn(stop, tick);
    return true;
  } catch (const std::exception& error) {
    if (!stop.cancelled()) Warn(Cat("is paused: ", error.what()));
    return false;
  }
}

}  // namespace orrery::server

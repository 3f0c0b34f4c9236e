#include "hosting/hosted_world.h"

#include <cmath>
#include <random>
#include <system_error>

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {

using internal::Cat;
using internal::Fail;
using internal::FormatFloat;

namespace {

std::uint64_t NewEpoch() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1)(device);
}

}  // namespace

HostedWorld::HostedWorld(std::string name, World world, Warn warn)
    : name_(std::move(name)),
      epoch_(NewEpoch()),
      warn_(std::move(warn)),
      world_(std::move(world)) {}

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
  return Once(attempt, stop, [&] { return Outcome{OrThrow(world_.Apply(batch, stop)), epoch_}; });
}

std::shared_ptr<const Outcome> HostedWorld::Once(const Attempt& attempt, const Stop& stop,
                                                 absl::FunctionRef<Outcome()> write) {
  std::optional<FairMutex::Lock> lock;
  const absl::Status waited = internal::Catch([&] { lock.emplace(mutex_, stop); });
  const bool repeat = attempt.first_sent.has_value();
  if (!waited.ok()) {
    if (repeat) internal::Throw(Unanswered(attempt, waited));
    const std::scoped_lock guard(refusals_mutex_);
    return refusals_.Once(attempt, [&]() -> Outcome { internal::Throw(waited); });
  }
  return window_.Once(attempt, [&] {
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
    internal::CheckQuery(world_, select, parameters);
    const absl::Status ticked = world_.Tick(dt, stop);
    system_failed = !ticked.ok() && world_.Stats().failure.has_value();
    OrThrow(ticked);
    Outcome outcome{{.revision = world_.Revision()}, epoch_};
    if (select.empty()) return outcome;
    if (auto rows = std::as_const(world_).Execute(select, parameters, stop); rows.ok()) {
      outcome.result.statements = *std::move(rows);
    } else {
      outcome.error = internal::Reword(
          rows.status(),
          Cat("the tick was committed, but its SELECT failed: ", rows.status().message()));
    }
    return outcome;
  };
  auto outcome = internal::Catch([&] { return Once(attempt, stop, tick); });
  if (system_failed) Pause();
  return OrThrow(std::move(outcome));
}

void HostedWorld::Run(double rate, std::optional<double> dt) {
  if (!(rate >= 1e-3 && rate <= 1e6)) {
    Fail(Reason::kInvalidValue, "the rate must be from 0.001 to 1000000 ticks a second, not ",
         FormatFloat(rate));
  }
  const double step = dt.value_or(1 / rate);
  if (!std::isfinite(step))
    Fail(Reason::kInvalidValue, "dt must be a finite number, not ", FormatFloat(step));
  const auto beat = [this, step](const Stop& stop) {
    const absl::Status status = internal::Catch([&] {
      const FairMutex::Lock lock(mutex_, stop);
      OrThrow(world_.Tick(step, stop));
    });
    if (!status.ok() && ReasonOf(status) != Reason::kCancelled && warn_) {
      warn_(Cat("world ", name_, " is paused: ", status.message()));
    }
    return status.ok();
  };
  try {
    metronome_.Start(rate, beat);
  } catch (const std::system_error& error) {
    Fail(Reason::kLimitExceeded, "can't start a thread to tick the world: ", error.what());
  }
}

}  // namespace orrery::server

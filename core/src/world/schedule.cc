// World's calls for systems and ticks.

#include "world/schedule.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "absl/cleanup/cleanup.h"

#include "bind/effects.h"
#include "exec/random_streams.h"
#include "exec/script.h"
#include "orrery/internal/replay.h"
#include "orrery/internal/text.h"
#include "orrery/internal/whole_ticks.h"
#include "orrery/limits.h"
#include "orrery/world.h"
#include "storage/write/emission.h"
#include "storage/write/savepoint.h"
#include "storage/write/schema/schema_changes.h"
#include "world/engine.h"

namespace orrery {

using internal::Catch;
using internal::Engine;
using internal::Fail;
using internal::Schedule;
using internal::Transaction;

namespace {

class FunctionSystem final : public System {
 public:
  explicit FunctionSystem(std::function<absl::Status(World&, double)> update)
      : update_(std::move(update)) {}

  absl::Status Update(World& world, double dt) override { return update_(world, dt); }

 private:
  std::function<absl::Status(World&, double)> update_;
};

void ExpectIdle(const Engine& engine, const char* action) {
  engine.locks.ExpectNotReadOnly();
  engine.locks.ExpectUnlocked(action);
  if (engine.schedule.ticking) Fail(Reason::kLocked, "can't ", action, " during a tick");
}

// One tick of one world.
class TickRunner {
 public:
  TickRunner(World& world, double dt, const Stop& stop)
      : world_(world), engine_(Engine::Of(world)), dt_(dt), stop_(stop) {}

  absl::Status Run() {
    engine_.schedule.laps.clear();
    const absl::Status status = engine_.schedule.natives.empty()  ? RunWhole()
                                : engine_.schedule.undoes_natives ? RunOrRestore()
                                                                  : RunOneByOne();
    if (status.ok()) {
      engine_.schedule.failure.reset();
      engine_.schedule.KeepLaps(engine_.state());
      return status;
    }
    const Reason reason = ReasonOf(status);
    if (running_ == nullptr) return status;
    if (reason == Reason::kCancelled || reason == Reason::kDeadlineExceeded) {
      if (engine_.schedule.natives.empty() || engine_.schedule.undoes_natives) return status;
      return internal::Reword(
          status, "the tick was stopped at system " + *running_ + "; the work before that is kept");
    }
    engine_.schedule.failure = {*running_, internal::MessageOf(status)};
    return internal::Reword(status,
                            internal::Cat("system ", *running_, " failed: ", status.message()));
  }

 private:
  // The stop covers only statements, and not the C++ systems and listeners that run between them.
  absl::Status Commit(absl::FunctionRef<void(Transaction&)> work) {
    absl::Status status = Catch([&] {
      Transaction transaction(engine_.store, Transaction::kManyWrites);
      const internal::Interrupt interrupt(stop_);
      work(transaction);
      transaction.CheckInterruptBeforeCommit();
      transaction.Commit();
    });
    engine_.DeliverEvents();
    return status;
  }

  internal::Progress& progress() const { return engine_.store.state.progress; }

  void CheckStop() const {
    const internal::Interrupt interrupt(stop_);
    internal::CheckInterrupt();
  }

  absl::Status RunWhole() {
    return Commit([&](Transaction& transaction) {
      progress().CountCommit();
      progress().dt = dt_;
      for (const internal::StoredSystem& system : *systems_) {
        if (!IsDue(system)) continue;
        Timed(system.place, system.info.name,
              [&] { RunStatements(transaction, system, &system == &systems_->back()); });
      }
      progress().phase = 0;
      ++progress().tick;
    });
  }

  absl::Status RunOneByOne() {
    progress().dt = dt_;
    engine_.schedule.ticking = true;
    const absl::Cleanup done = [&] {
      engine_.schedule.ticking = false;
      progress().phase = 0;
      progress().CountCommit();
    };
    return Catch([&] {
      auto next = systems_->begin();
      const auto run_statements_before = [&](std::uint64_t place) {
        for (; next != systems_->end() && next->rank <= place; ++next) {
          if (!IsDue(*next)) continue;
          Timed(next->place, next->info.name, [&] {
            OrThrow(
                Commit([&](Transaction& transaction) { RunStatements(transaction, *next, true); }));
            OrThrow(world_.Flush());
          });
        }
      };
      for (const Schedule::Native& native : engine_.schedule.natives) {
        run_statements_before(native.place);
        CheckStop();
        Timed(native.place, native.name, [&] {
          progress().events_from = std::max(progress().events_from, native.added);
          OrThrow(native.system->Update(world_, dt_));
          OrThrow(world_.Flush());
          Transaction transaction(engine_.store, Transaction::kOneWrite);
          transaction.NoteRun(native.place);
          transaction.Commit();
        });
      }
      run_statements_before(std::numeric_limits<std::uint64_t>::max());
      engine_.store.events_held_from = internal::StampOf(revision_, 0);
      internal::TrimEvents(engine_.store);
      ++progress().tick;
    });
  }

  absl::Status RunOrRestore() {
    absl::StatusOr<internal::State> before = Catch([&] { return engine_.state(); });
    if (!before.ok()) return before.status();
    absl::Status status = RunOneByOne();
    if (!status.ok()) internal::RestoreState(*std::move(before), engine_.store);
    return status;
  }

  void RunStatements(Transaction& transaction, const internal::StoredSystem& system,
                     bool ends_commit) {
    transaction.NoteRun(system.place);
    const WarningSink warn = [this](std::size_t /*statement*/,
                                    const std::vector<StatementWarning>& some) {
      warnings_.insert(warnings_.end(), some.begin(), some.end());
    };
    const auto run = [&] {
      internal::RunScript(*system.script, transaction,
                          {.parameters = system.info.parameters,
                           .threads = engine_.threads,
                           .ends_commit = ends_commit,
                           .warn = &warn,
                           .recurs = true});
      transaction.ExpectConstraintsHold();
    };
    if (system.info.options.on_error == SystemOptions::OnError::kPause) return run();
    internal::Savepoint before(transaction);
    skipped_ = internal::CatchUnlessStopped(run);
    if (skipped_.ok()) return;
    std::move(before).Restore();
    progress().statements += std::ranges::count_if(
        system.script->syntax().statements, [&](const internal::ast::Statement& one) {
          return internal::MovesRandomStream(one, *engine_.state().catalog);
        });
  }

  bool IsDue(const internal::StoredSystem& system) const {
    return system.info.options.enabled && progress().tick % system.info.options.every == 0;
  }

  void Timed(std::uint64_t place, const std::string& name, absl::FunctionRef<void()> work) {
    running_ = &name;
    ++progress().phase;
    progress().system_place = place;
    progress().events_from = progress().last_run = engine_.state().last_runs[place];
    progress().events_until = internal::StampOf(revision_, progress().phase);
    internal::BeginSystemStream(name, progress());

    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    engine_.schedule.laps.push_back(
        {place, taken.count(), std::exchange(skipped_, {}), std::exchange(warnings_, {})});
  }

  World& world_;
  Engine& engine_;
  double dt_;
  const Stop& stop_;
  const internal::Cow<std::vector<internal::StoredSystem>> systems_ = engine_.state().systems;
  const std::uint64_t revision_ = progress().revision + 1;  // The tick's revision.
  absl::Status skipped_;                                    // Why the running system was skipped.
  std::vector<StatementWarning> warnings_;                  // The running system's warnings.
  const std::string* running_ = nullptr;  // The name of the last system that began.
};

}  // namespace

absl::Status World::Tick(double dt, const Stop& stop) {
  absl::Status status = Catch([&] {
    ExpectIdle(engine(), "tick");
    if (!std::isfinite(dt)) {
      Fail(Reason::kInvalidValue, "dt must be a finite number, not ", internal::FormatFloat(dt));
    }
  });
  if (status.ok()) status = Flush();
  return status.ok() ? TickRunner(*this, dt, stop).Run() : status;
}

absl::StatusOr<SystemId> World::AddSystem(std::string name, std::shared_ptr<System> system) {
  return Catch([&] {
    ExpectIdle(engine(), "add a system");
    internal::CheckName("system", name);
    if (system == nullptr) Fail(Reason::kInvalidRequest, "the system ", name, " is null");
    Schedule& schedule = engine().schedule;
    const std::vector<SystemStats> all = schedule.Stats(engine().state());
    if (all.size() >= kMaxSystems) {
      Fail(Reason::kLimitExceeded, "a world can have at most ", kMaxSystems, " systems");
    }
    for (const SystemStats& other : all) {
      if (other.name == name)
        Fail(Reason::kAlreadyExists, "there is already a system named ", name);
    }
    for (const Schedule::Native& other : schedule.natives) {
      if (other.system == system) {
        Fail(Reason::kAlreadyExists, "this system was already added, as ", other.name);
      }
    }
    OrThrow(system->Init(*this));
    const std::uint64_t place = TakeSystemPlace(engine().store.state.progress);
    const internal::Stamp next = internal::StampOf(Revision() + 1, 0);
    if (schedule.natives.empty()) engine().store.events_held_from = next;
    schedule.natives.push_back({place, std::move(name), std::move(system), next});
    return SystemId{place};
  });
}

absl::StatusOr<SystemId> World::AddSystem(std::string name,
                                          std::function<absl::Status(World&, double)> update) {
  return AddSystem(std::move(name),
                   update ? std::make_shared<FunctionSystem>(std::move(update)) : nullptr);
}

absl::Status World::RemoveSystem(SystemId id) {
  return Catch([&] {
    ExpectIdle(engine(), "remove a system");
    auto& natives = engine().schedule.natives;
    const auto found = std::find_if(natives.begin(), natives.end(), [&](const auto& native) {
      return SystemId{native.place} == id;
    });
    if (found == natives.end()) Fail(Reason::kSystemNotFound, "this world has no such system");
    const std::shared_ptr<System> system = found->system;
    natives.erase(found);
    if (natives.empty()) engine().store.events_held_from.reset();
    system->Cleanup(*this);
  });
}

absl::Status World::RemoveSystem(const System& system) {
  for (const Schedule::Native& native : engine().schedule.natives) {
    if (native.system.get() == &system) return RemoveSystem(SystemId{native.place});
  }
  return RemoveSystem(SystemId{});
}

namespace internal {

void UndoFailedTicks(World& world) { Engine::Of(world).schedule.undoes_natives = true; }

void ReplayTick(World& world, double dt, Semantics semantics) {
  const Engine::OldSemantics old(Engine::Of(world), semantics);
  OrThrow(world.Tick(dt));
}

void Schedule::KeepLaps(const State& state) {
  for (const SystemRun& lap : laps) {
    SystemStats& timing = timings[lap.place];
    ++timing.runs;
    timing.last_seconds = lap.seconds;
    timing.total_seconds += lap.seconds;
    timing.warnings = lap.warnings;
    if (lap.skipped.ok()) continue;
    ++skips;
    ++timing.skips;
    timing.last_error = MessageOf(lap.skipped);
    timing.last_error_tick = state.progress.tick - 1;
  }
  if (timings.size() <= state.systems->size() + natives.size()) return;
  std::map<std::uint64_t, SystemStats> kept;
  for (const StoredSystem& system : *state.systems) kept.insert(timings.extract(system.place));
  for (const Native& native : natives) kept.insert(timings.extract(native.place));
  timings = std::move(kept);
}

std::vector<SystemStats> Schedule::Stats(const State& state) const {
  std::vector<SystemStats> all;
  const auto add = [&](std::uint64_t place, const std::string& name) -> SystemStats& {
    const auto timing = timings.find(place);
    SystemStats& stats = all.emplace_back(timing != timings.end() ? timing->second : SystemStats());
    stats.name = name;
    return stats;
  };
  auto native = natives.begin();
  for (const StoredSystem& system : *state.systems) {
    for (; native != natives.end() && native->place < system.rank; ++native)
      add(native->place, native->name).native = true;
    add(system.place, system.info.name).options = system.info.options;
  }
  for (; native != natives.end(); ++native) add(native->place, native->name).native = true;
  return all;
}

std::vector<NativeSystem> Schedule::NativeSystems() const {
  std::vector<NativeSystem> all;
  all.reserve(natives.size());
  for (const Native& native : natives) all.push_back({native.name, native.place});
  return all;
}

}  // namespace internal
}  // namespace orrery

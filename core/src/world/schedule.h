#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "exec/schema/definitions.h"
#include "orrery/stats.h"
#include "orrery/system.h"
#include "storage/state.h"

namespace orrery::internal {

// A world's C++ systems, and the statistics of all its systems. Statement systems are in the State.
struct Schedule {
  struct Native {
    std::uint64_t place;  // Serves as its SystemId.
    std::string name;
    std::shared_ptr<System> system;
    Stamp added;  // When the system was added. It reads no earlier event.
  };

  // One system's part of a tick.
  struct SystemRun {
    std::uint64_t place;
    double seconds;
    absl::Status skipped;  // The error, if the run was skipped.
    std::vector<StatementWarning> warnings;
  };

  // In the order in which they run.
  std::vector<SystemStats> Stats(const State& state) const;
  std::vector<NativeSystem> NativeSystems() const;

  // Adds the laps to the timings, and drops the timings of systems that are gone.
  void KeepLaps(const State& state);

  std::vector<Native> natives;
  std::vector<SystemRun> laps;                   // The system runs of this tick.
  std::map<std::uint64_t, SystemStats> timings;  // By place; without names.
  std::optional<TickFailure> failure;
  std::uint64_t skips = 0;  // Skipped runs of all systems, including dropped systems.
  bool ticking = false;
  bool undoes_natives = false;  // See UndoFailedTicks.
};

}  // namespace orrery::internal

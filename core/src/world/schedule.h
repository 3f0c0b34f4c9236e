#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "orrery/stats.h"
#include "orrery/system.h"
#include "storage/state.h"

namespace orrery::internal {

// A world's C++ systems, and how all its systems have fared. Statement systems are in the State.
struct Schedule {
  struct Native {
    std::uint64_t place;  // Serves as its SystemId.
    std::string name;
    std::shared_ptr<System> system;
  };

  // In the order in which they run.
  std::vector<SystemStats> Stats(const State& state) const;
  std::vector<std::string> NativeNames() const;

  // Adds the laps to the timings, and drops the timings of systems that are gone.
  void KeepLaps();

  std::vector<Native> natives;
  std::vector<std::pair<std::uint64_t, double>> laps;  // The places and seconds of this tick.
  std::map<std::uint64_t, SystemStats> timings;        // By place; without names.
  std::optional<TickFailure> failure;
  bool ticking = false;
};

}  // namespace orrery::internal

#pragma once

#include "orrery/stats.h"

namespace orrery {

class Reader;

namespace internal {

// Reader::Stats without the lists of archetypes, components and kinds, which take long to make.
WorldStats BriefStats(const Reader& world);

// The numbers that cost nothing to read.
struct WorldCounts {
  std::uint64_t revision = 0;
  std::uint64_t tick = 0;
  std::uint64_t seed = 0;
  std::uint64_t entities = 0;
  bool tick_failed = false;
  std::uint64_t skips = 0;  // Of all its systems.
};
WorldCounts CountsOf(const Reader& world);
const std::optional<TickFailure>& FailureOf(const Reader& world);

}  // namespace internal
}  // namespace orrery

#pragma once

#include <vector>

#include "hosting/served_world.h"

namespace orrery::server {

// What the metrics tell of a world, or the sum of several.
struct WorldMetrics {
  WorldMetrics& operator+=(const WorldMetrics& other);

  std::uint64_t entities = 0;
  std::uint64_t bytes = 0;
  std::uint64_t revision = 0;
  std::uint64_t tick = 0;
  std::uint64_t overruns = 0;
  std::uint64_t skips = 0;
  std::uint64_t running = 0;
  std::uint64_t tick_failed = 0;
  std::uint64_t storage_failed = 0;
  std::uint64_t watch_lag = 0;
};

// Waits at most 100 ms for busy worlds.
std::vector<WorldMetrics> MetricsOf(const std::vector<WorldPtr>& worlds);

}  // namespace orrery::server

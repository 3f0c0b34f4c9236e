#pragma once

#include <string>

#include "metrics/meters.h"
#include "orrery/internal/failure.h"
#include "orrery/server.h"
#include "scheduling/pool.h"
#include "scheduling/time_limit.h"
#include "state/command.h"

namespace orrery::server {

// What all the worlds of a server share. It outlives the pool's tasks.
struct HostContext {
  void Warn(const std::string& trouble) const {
    if (options.on_warning) options.on_warning(trouble);
  }

  template <class... Parts>
  void Notice(const Parts&... parts) const {
    if (options.on_notice)
      internal::Catch([&] { options.on_notice(internal::Cat(parts...)); }).IgnoreError();
  }

  // The time limit for a call's statements. Players have a limit of their own.
  TimeLimit LimitOf(const Stop& stop, bool of_player,
                    TimeLimit::Pausing pausing = TimeLimit::Pausing::kNever,
                    Stop::Clock::time_point began = Stop::Clock::now()) const {
    if (of_player && options.players.timeout.count() > 0)
      return {stop, options.players.timeout, pausing, began, "--player-timeout"};
    return {stop, options.statement_timeout, pausing, began};
  }

  // For a new world.
  Settings NewSettings() const {
    return {.epoch = NewEpoch(), .relaxed = options.sync_interval.count() > 0};
  }

  const ServerOptions& options;
  Pool& pool;
  Meters& meters;
};

}  // namespace orrery::server

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "hosting/host_context.h"
#include "orrery/internal/brief_stats.h"
#include "watching/watch_hub.h"

namespace orrery::server {

// Tells a world's watchers of a failed tick, and the server's log of skipped systems. Every call
// needs the world's turn.
class TickReporter {
 public:
  TickReporter(std::string world_name, WatchHub& watches, const HostContext& context)
      : world_name_(std::move(world_name)), watches_(watches), context_(context) {}

  // Call it after each commit, with the world's counts. It also withdraws a failure that is over.
  void ReportFailure(const World& world, const internal::WorldCounts& now) {
    if (now.tick_failed || (failed_at_tick_.has_value() && now.tick != failed_at_tick_))
      UpdateWatchers(world, now);
  }

  // The ticker has paused on an error, which the world itself may know nothing of.
  void ReportPause(const World& world, const absl::Status& cause);

  // Call it after a tick that committed.
  void ReportSkips(const World& world);

 private:
  void UpdateWatchers(const World& world, const internal::WorldCounts& now);

  const std::string world_name_;
  WatchHub& watches_;
  const HostContext context_;

  std::optional<std::uint64_t> failed_at_tick_;  // While the watchers know of a failure.
  std::uint64_t reported_skips_ = 0;
  Clock::time_point next_report_;
};

}  // namespace orrery::server

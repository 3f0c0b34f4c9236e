#include "hosting/tick_reporter.h"

#include <utility>

#include "orrery/internal/text.h"

namespace orrery::server {

void TickReporter::UpdateWatchers(const World& world, const internal::WorldCounts& now) {
  watches_.SetFailure(internal::FailureOf(world));
  failed_at_tick_ = now.tick_failed ? std::optional(now.tick) : std::nullopt;
}

void TickReporter::ReportPause(const World& world, const absl::Status& cause) {
  if (internal::FailureOf(world).has_value()) return;
  watches_.SetFailure(TickFailure{"", internal::MessageOf(cause)});
  failed_at_tick_ = internal::CountsOf(world).tick;
}

void TickReporter::ReportSkips(const World& world) {
  // A system that fails in every tick must not flood the log.
  constexpr auto kBetweenReports = std::chrono::seconds(10);
  const internal::WorldCounts now = internal::CountsOf(world);
  if (std::exchange(reported_skips_, now.skips) == now.skips || Clock::now() < next_report_) return;
  next_report_ = Clock::now() + kBetweenReports;
  for (const SystemStats& system : internal::BriefStats(world).systems) {
    if (system.skips == 0 || system.last_error_tick + 1 != now.tick) continue;
    context_.Warn(internal::Cat("world ", world_name_, " skipped system ", system.name, " in tick ",
                                system.last_error_tick, " (", system.skips,
                                " so far): ", system.last_error));
  }
}

}  // namespace orrery::server

#include "hosting/stats_cache.h"

#include "orrery/internal/interrupt.h"
#include "scheduling/time_limit.h"

namespace orrery::server {

void StatsCache::Get(Detail detail, Clock::duration wait_limit, Answer answer) {
  queue_.Submit(
      [this, detail, answer = std::move(answer)](const Turn& turn) mutable {
        if (turn.ok()) return AnswerInTurn(**turn, detail, std::move(answer));
        if (ReasonOf(turn.status()) != Reason::kDeadlineExceeded) return answer(turn.status(), {});
        AnswerStale(std::move(answer));
      },
      {.deadline = Clock::now() + wait_limit});
}

void StatsCache::AnswerInTurn(const Committer& committer, Detail detail, Answer answer) {
  const World& world = committer.world();
  const Receipt receipt = committer.receipt();
  if (detail == Detail::kBrief)
    return answer(internal::Catch([&] { return internal::BriefStats(world); }), receipt);
  if (TryRefresh(world)) {
    const auto known = [&] {
      const MutexLock lock(mutex_);
      return known_;
    };
    return answer(internal::Catch(known), receipt);
  }

  // Count on a view, outside the turn. A view lacks the systems' statistics, so take those now.
  auto taken = internal::Catch(
      [&] { return std::pair(OrThrow(world.View()), internal::BriefStats(world)); });
  if (!taken.ok()) return answer(taken.status(), receipt);
  context_.pool.Defer([limit = context_.options.statement_timeout, taken = *std::move(taken),
                       receipt, answer = std::move(answer)]() mutable {
    const auto count = [&] {
      const Stop none;
      const TimeLimit time(none, limit);
      const internal::Interrupt interrupt(time.stop());
      WorldStats stats = taken.first.Stats();
      stats.systems = std::move(taken.second.systems);
      stats.failure = std::move(taken.second.failure);
      return stats;
    };
    answer(internal::CatchAnything(count), receipt);
  });
}

void StatsCache::AnswerStale(Answer answer) {
  // Queue a refresh, so that even a world that is always busy gets newer statistics.
  if (!refresh_waits_.exchange(true)) {
    queue_.Submit([this](const Turn& turn) {
      refresh_waits_ = false;
      if (turn.ok()) TryRefresh((*turn)->world());
    });
  }
  Receipt receipt;
  const auto known = [&] {
    const internal::WorldCounts counts = committer_.counts(&receipt);
    const MutexLock lock(mutex_);
    WorldStats stats = known_;
    stats.stale = true;
    stats.revision = counts.revision;
    stats.tick = counts.tick;
    stats.seed = counts.seed;
    stats.entities.alive = counts.entities;
    return stats;
  };
  absl::StatusOr<WorldStats> stats = internal::Catch(known);
  answer(std::move(stats), receipt);
}

void StatsCache::RefreshIfCheap(const Committer& committer) {
  constexpr int kTimesTheCostBetween = 200;
  const Clock::time_point began = Clock::now();
  if (began < next_refresh_) return;
  TryRefresh(committer.world());
  next_refresh_ = began + kTimesTheCostBetween * (Clock::now() - began);
}

bool StatsCache::TryRefresh(const World& world) {
  constexpr auto kMoment = std::chrono::milliseconds(1);
  const auto refresh = [&] {
    const Stop soon = Stop::After(kMoment);
    const internal::Interrupt interrupt(soon);
    WorldStats stats = world.Stats();
    const MutexLock lock(mutex_);
    std::swap(known_, stats);
  };
  return internal::Catch(refresh).ok();
}

}  // namespace orrery::server

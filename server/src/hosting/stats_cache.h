#pragma once

#include "hosting/world_queue.h"

namespace orrery::server {

// A world's statistics, available even while a long statement has its turn. It is safe to use from
// many threads.
class StatsCache {
 public:
  enum class Detail { kBrief, kFull };  // kBrief is internal::BriefStats.
  using Answer = absl::AnyInvocable<void(absl::StatusOr<WorldStats>, const Receipt&)>;

  // It may only use the parts of the committer that need no turn.
  StatsCache(WorldQueue& queue, const Committer& committer, const HostContext& context)
      : queue_(queue), committer_(committer), context_(context) {}

  // If it gets no turn within `wait_limit`, it answers with the last known statistics, marked as
  // stale. `answer` may be called in the world's turn.
  void Get(Detail detail, Clock::duration wait_limit, Answer answer);

  // Call it in the turn, before work that may be long. It takes 0.5% of the time at most.
  void RefreshIfCheap(const Committer& committer);

 private:
  void AnswerInTurn(const Committer& committer, Detail detail, Answer answer);
  void AnswerStale(Answer answer);
  // Gives up and returns false if the refresh takes more than a millisecond.
  bool TryRefresh(const World& world);

  WorldQueue& queue_;
  const Committer& committer_;
  const HostContext context_;
  Clock::time_point next_refresh_;  // Guarded by the turn.
  std::atomic<bool> refresh_waits_ = false;

  Mutex mutex_;
  WorldStats known_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server

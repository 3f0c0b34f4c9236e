#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "orrery/internal/live_query.h"
#include "orrery/internal/memory.h"
#include "watching/history.h"

namespace orrery::server {

// One query, for all its watchers. Those that stand at the same frame get the same step, which one
// of them works out. It is safe to use from many threads.
class Feed {
 public:
  struct Step {
    FramePtr to;
    std::shared_ptr<const WatchUpdate> update;
  };

  Feed(std::string select, Parameters parameters, std::chrono::milliseconds time_limit)
      : time_limit_(time_limit), query_(std::move(select), std::move(parameters)) {}

  // `from` is null for a reset. The step may end short of `to`, if another has just made that one.
  Step StepFrom(const FramePtr& from, FramePtr to, const Stop& stop);

  // Lets go of steps that are too old to be shared.
  void Forget();

 private:
  struct Shared {
    std::weak_ptr<const Frame> from;
    std::weak_ptr<const Frame> to;
    bool resets = false;
    std::atomic<History::Clock::time_point> finished = History::Clock::time_point::max();

    std::mutex mutex;  // Guards the rest, and is held while they are worked out.
    std::optional<WatchUpdate> update;
    internal::MemoryCharge memory;
  };

  const std::chrono::milliseconds time_limit_;
  internal::LiveQuery query_;
  std::mutex mutex_;  // Guards steps_.
  std::vector<std::shared_ptr<Shared>> steps_;
};

// A world's feeds, each for as long as it has a watcher. It is safe to use from many threads.
class Feeds {
 public:
  // The limit is that of one step.
  explicit Feeds(std::chrono::milliseconds time_limit) : time_limit_(time_limit) {}

  std::shared_ptr<Feed> For(const std::string& select, const Parameters& parameters);

  // Call it often.
  void Forget();

  void AddTo(WatchStats& stats);

 private:
  void Prune();

  const std::chrono::milliseconds time_limit_;

  std::mutex mutex_;  // Guards the rest.
  std::map<std::string, std::weak_ptr<Feed>> feeds_;
  std::size_t prune_at_ = 0;
};

}  // namespace orrery::server

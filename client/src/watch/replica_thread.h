#pragma once

#include <thread>

#include "connection/multiplexer.h"

namespace orrery::internal {

// The one thread that keeps all the replicas of a connection current. It is safe to use from many
// threads.
class ReplicaThread {
 public:
  class Follower {
   public:
    virtual ~Follower() = default;
    // Applies the updates that have arrived. Returns when to call it again if no more arrive.
    virtual Stop::Clock::time_point CatchUp() = 0;
  };

  explicit ReplicaThread(std::shared_ptr<Multiplexer> multiplexer)
      : multiplexer_(std::move(multiplexer)),
        thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  // For the followers' lanes.
  const std::shared_ptr<Multiplexer::Waiter>& observer() const { return observer_; }

  void Add(std::shared_ptr<Follower> follower);
  // The thread may hold the follower a moment longer.
  void Remove(const std::shared_ptr<Follower>& follower);

 private:
  void Run(const std::stop_token& stop);

  const std::shared_ptr<Multiplexer> multiplexer_;
  const std::shared_ptr<Multiplexer::Waiter> observer_ = std::make_shared<Multiplexer::Waiter>();
  std::atomic<bool> has_new_ = false;

  Mutex mutex_;
  std::vector<std::shared_ptr<Follower>> followers_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;  // Last, so that it stops first.
};

}  // namespace orrery::internal

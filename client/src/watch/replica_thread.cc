#include "watch/replica_thread.h"

#include <algorithm>

namespace orrery::internal {

void ReplicaThread::Add(std::shared_ptr<Follower> follower) {
  const MutexLock lock(mutex_);
  followers_.push_back(std::move(follower));
  has_new_ = true;
}

void ReplicaThread::Remove(const std::shared_ptr<Follower>& follower) {
  const MutexLock lock(mutex_);
  std::erase(followers_, follower);
}

void ReplicaThread::Run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::vector<std::shared_ptr<Follower>> followers;
    {
      const MutexLock lock(mutex_);
      followers = followers_;
      has_new_ = false;
    }
    Stop::Clock::time_point until = Stop::Clock::time_point::max();
    for (const auto& follower : std::exchange(followers, {}))
      until = std::min(until, follower->CatchUp());
    multiplexer_->AwaitNews(*observer_, {until, [&] { return has_new_ || stop.stop_requested(); }});
  }
}

}  // namespace orrery::internal

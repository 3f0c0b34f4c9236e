#pragma once

#include "scheduling/pool.h"

namespace orrery::server {

// Runs blocking tasks on a pool's threads, in order and at most `most` at once, so that a burst of
// them takes few threads. It is safe to use from many threads, and must outlive the pool's tasks.
class TaskLimiter {
 public:
  TaskLimiter(Pool& pool, std::size_t most) : pool_(pool), room_(most) {}

  void Post(Pool::Task task) {
    const MutexLock lock(mutex_);
    tasks_.push_back(std::move(task));
    if (room_ == 0) return;
    --room_;
    pool_.Post(Pool::Kind::kDisk, [this] { Work(); });
  }

 private:
  void Work() {
    Pool::MarkBlocking();
    const MutexLock lock(mutex_);
    while (!tasks_.empty()) {
      Pool::Task task = std::move(tasks_.front());
      tasks_.pop_front();
      Unlocked(mutex_, [&] { std::exchange(task, nullptr)(); });
    }
    ++room_;
  }

  Pool& pool_;
  Mutex mutex_;
  std::size_t room_ ABSL_GUARDED_BY(mutex_);
  std::deque<Pool::Task> tasks_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server

// std::mutex, with the annotations by which clang checks ABSL_GUARDED_BY. Abseil's own mutex has
// them, but ThreadSanitizer can't see into a packaged build of it.

#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "absl/base/thread_annotations.h"

namespace orrery::internal {

class ABSL_LOCKABLE Mutex {
 public:
  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  void Unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }

 private:
  friend class Condition;

  std::mutex mutex_;
};

class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : mutex_(mutex) {
    mutex_.Lock();
  }
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() ABSL_UNLOCK_FUNCTION() { mutex_.Unlock(); }

 private:
  Mutex& mutex_;
};

// Unlocks the mutex, calls `work`, and locks the mutex again, even if `work` throws.
template <class F>
decltype(auto) Unlocked(Mutex& mutex, F&& work)
    ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  struct Relock {
    ~Relock() ABSL_NO_THREAD_SAFETY_ANALYSIS { mutex.Lock(); }
    Mutex& mutex;
  };
  mutex.Unlock();
  const Relock relock{mutex};
  return work();
}

// Wait may wake spuriously, so call it in a loop.
class Condition {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // False if the time is up.
  bool Wait(Mutex& mutex, Time until = Time::max()) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    bool in_time = true;
    if (until == Time::max()) {
      condition_.wait(lock);
    } else {
      in_time = condition_.wait_until(lock, until) == std::cv_status::no_timeout;
    }
    lock.release();
    return in_time;
  }

  void NotifyOne() { condition_.notify_one(); }
  void NotifyAll() { condition_.notify_all(); }

 private:
  std::condition_variable condition_;
};

}  // namespace orrery::internal

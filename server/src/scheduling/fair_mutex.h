#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "orrery/stop.h"

namespace orrery::server {

// A lock that is granted in the order in which it was asked for, so that a world that ticks without
// pause still lets requests in, and that a caller can give up waiting for.
class FairMutex {
 public:
  class Lock {
   public:
    // Fails with kDeadlineExceeded or kCancelled.
    Lock(FairMutex& mutex, const Stop& stop) : mutex_(mutex) { mutex_.Acquire(stop); }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() { mutex_.Release(); }

   private:
    FairMutex& mutex_;
  };

 private:
  struct Waiter {
    std::condition_variable woken;
    bool granted = false;
  };

  void Acquire(const Stop& stop);
  void Release();

  std::mutex mutex_;  // Guards the rest.
  bool held_ = false;
  std::list<Waiter*> waiters_;
};

}  // namespace orrery::server

#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "orrery/stats.h"
#include "scheduling/cancellation.h"

namespace orrery::server {

// The calls that are under way on one world, for its statistics and for an admin to cancel. It is
// safe to use from many threads.
class RunningCalls {
 public:
  // Lists one call for as long as the entry lives. The strings must outlive the entry.
  class Entry {
   public:
    Entry(std::shared_ptr<RunningCalls> calls, std::string_view method, std::string_view caller,
          std::shared_ptr<Cancellation> cancellation);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    // Call it for each command of the call. An admin's cancel affects only the current command.
    void Begin(Clock::time_point now, std::string_view statements);
    void set_waiting(bool waiting) { waiting_.store(waiting, std::memory_order_relaxed); }

   private:
    friend class RunningCalls;

    const std::shared_ptr<RunningCalls> calls_;
    const std::string_view method_;
    const std::string_view caller_;
    const std::shared_ptr<Cancellation> cancellation_;
    std::atomic<bool> waiting_ = false;

    // Guarded by the mutex of calls_.
    std::list<Entry*>::iterator place_;
    std::uint64_t id_ = 0;  // 0 until it has been listed.
    Clock::time_point began_ = Clock::now();
    std::string statements_;
  };

  // How much of a script is shown.
  static constexpr std::size_t kShownBytes = 500;

  std::vector<RunningCall> List();
  // False if there is none with that id.
  bool Cancel(std::uint64_t id);

 private:
  Mutex mutex_;
  std::list<Entry*> entries_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t last_id_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace orrery::server

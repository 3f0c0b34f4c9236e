#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>

#include "absl/functional/function_ref.h"

#include "orrery/stop.h"

namespace orrery::server {

// Work that other threads have for the one that owns a world. They wait until it has been done.
class Mailbox {
 public:
  // Has the owner call `work`, and passes on what that throws. Fails with kDeadlineExceeded or
  // kCancelled if it has not begun by then. False if the mailbox is closed first.
  bool Post(const Stop& stop, absl::FunctionRef<void()> work);

  // The rest are the owner's.

  bool has_mail() const { return has_mail_.load(std::memory_order_relaxed); }

  // Does the work that waits, and what comes until then.
  void Serve(Stop::Clock::time_point until);

  void SetOpen(bool open);

 private:
  struct Letter {
    absl::FunctionRef<void()> work;
    bool begun = false;
    bool done = false;
    std::exception_ptr error = {};
    std::condition_variable answered = {};
  };

  std::atomic<bool> has_mail_ = false;
  std::mutex mutex_;  // Guards the rest, and each Letter.
  std::condition_variable posted_;
  std::list<Letter*> letters_;
  bool open_ = false;
};

}  // namespace orrery::server

#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <mutex>
#include <optional>

#include "orrery/internal/call_context.h"
#include "orrery/internal/failure.h"
#include "orrery/stop.h"

// How deadlines and cancellation reach the work. A call wraps its Stop in an Interrupt, and every
// loop whose length depends on a request calls Spend.

namespace orrery::internal {

// While an Interrupt exists, CheckInterrupt on this thread and its workers checks the Stop, and the
// Stops of the enclosing Interrupts. After one failure every later check fails too, so the error
// can't be swallowed.
class Interrupt {
 public:
  // `stop` must outlive this.
  explicit Interrupt(const Stop& stop) : stop_(stop) {}

  // The earliest deadline that applies on this thread.
  static std::optional<Stop::Clock::time_point> Deadline();

 private:
  friend void CheckInterrupt();

  void Check();

  const Stop& stop_;
  const ScopedSetting<&CallContext::interrupt, Interrupt*> setting_{this};
  std::atomic<bool> failed_ = false;
  std::mutex mutex_;  // Guards the rest, and calls of stop_.cancelled.
  std::exception_ptr error_;
  Stop::Clock::time_point next_question_;
};

// Suspends the enclosing Interrupts, for a user's callback or for work that can't be undone.
class Uninterrupted {
 private:
  const ScopedSetting<&CallContext::interrupt, Interrupt*> setting_{nullptr};
};

// Fails with kDeadlineExceeded or kCancelled if the call should stop, and with kOutOfMemory if the
// call has outgrown even the reserve. It costs a reading of the clock.
void CheckInterrupt();

// Counts work, very roughly in nanoseconds, and calls CheckInterrupt when there has been enough.
inline void Spend(std::size_t work) {
  constexpr std::size_t kWorkBetweenChecks = 1 << 17;
  static constinit thread_local std::size_t spent = 0;
  if ((spent += work) < kWorkBetweenChecks) return;
  spent = 0;
  CheckInterrupt();
}

// Like Catch, for a caller that has a fallback after an error. Running out of time or memory says
// nothing about the work, and would not recur in a replay, so those errors are rethrown.
template <class F>
auto CatchUnlessStopped(F&& fn) {
  auto result = Catch(fn);
  const absl::Status* status = nullptr;
  if constexpr (std::is_same_v<decltype(result), absl::Status>) {
    status = &result;
  } else {
    status = &result.status();
  }
  if (!status->ok()) CheckInterrupt();
  if (ReasonOf(*status) == Reason::kOutOfMemory) Throw(*status);
  return result;
}

}  // namespace orrery::internal

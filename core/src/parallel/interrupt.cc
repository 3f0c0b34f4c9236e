#include "parallel/interrupt.h"

#include "orrery/internal/failure.h"

namespace orrery::internal {

void Interrupt::CheckClock() {
  // Asking may cost a system call.
  constexpr auto kBetweenQuestions = std::chrono::milliseconds(1);
  const auto now = Stop::Clock::now();
  if (stop_.deadline.has_value() && now >= *stop_.deadline) {
    Fail(Reason::kDeadlineExceeded, "the deadline passed; what was stopped left no trace");
  }
  if (const std::unique_lock lock(mutex_, std::try_to_lock);
      lock.owns_lock() && stop_.cancelled && now >= next_question_) {
    next_question_ = now + kBetweenQuestions;
    if (stop_.cancelled()) cancelled_ = true;
  }
  if (cancelled_)
    Fail(Reason::kCancelled, "the call was cancelled; what was stopped left no trace");
}

}  // namespace orrery::internal

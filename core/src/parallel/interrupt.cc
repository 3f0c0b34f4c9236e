#include "orrery/internal/interrupt.h"

#include "orrery/internal/memory.h"

namespace orrery::internal {

std::optional<Stop::Clock::time_point> Interrupt::Deadline() {
  std::optional<Stop::Clock::time_point> earliest;
  for (const Interrupt* at = current_call.interrupt; at != nullptr; at = at->setting_.previous()) {
    if (const auto deadline = at->stop_.deadline)
      earliest = std::min(*deadline, earliest.value_or(*deadline));
  }
  return earliest;
}

void Interrupt::Check() {
  // Limit how often `cancelled` is polled, since it may make a system call.
  constexpr auto kBetweenQuestions = std::chrono::milliseconds(1);
  if (!stop_.deadline.has_value() && !stop_.cancelled) return;
  const auto now = Stop::Clock::now();
  const bool late = stop_.deadline.has_value() && now >= *stop_.deadline;
  std::unique_lock lock(mutex_, std::defer_lock);
  if (late || failed_) {
    lock.lock();
  } else if (!stop_.cancelled || !lock.try_lock()) {
    return;
  }
  if (failed_) std::rethrow_exception(error_);
  if (!late && now < next_question_) return;
  next_question_ = now + kBetweenQuestions;
  try {
    // Poll `cancelled` even after the deadline, since it may throw an error that names the limit.
    const Uninterrupted callback;
    const bool cancelled = stop_.cancelled && stop_.cancelled();
    if (late)
      Fail(Reason::kDeadlineExceeded, "the deadline passed; what was stopped left no trace");
    if (cancelled)
      Fail(Reason::kCancelled, "the call was cancelled; what was stopped left no trace");
  } catch (...) {
    error_ = std::current_exception();
    failed_ = true;
    throw;
  }
}

void CheckInterrupt() {
  if (current_call.interrupt == nullptr) return;
  for (Interrupt* at = current_call.interrupt; at != nullptr; at = at->setting_.previous())
    at->Check();
  ExpectCallWithinReserve();
}

}  // namespace orrery::internal

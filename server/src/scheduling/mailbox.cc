#include "scheduling/mailbox.h"

#include <algorithm>

#include "orrery/internal/failure.h"

namespace orrery::server {

using namespace std::chrono_literals;
using Clock = Stop::Clock;

bool Mailbox::Post(const Stop& stop, absl::FunctionRef<void()> work) {
  constexpr auto kBetweenChecks = 20ms;
  std::unique_lock lock(mutex_);
  Letter letter{work};
  const auto place = letters_.insert(letters_.end(), &letter);
  has_mail_ = true;
  posted_.notify_one();
  while (!letter.begun) {
    const bool late = stop.deadline.has_value() && Clock::now() >= *stop.deadline;
    if (!open_ || late || (stop.cancelled && stop.cancelled())) {
      letters_.erase(place);
      if (!open_) return false;
      internal::Fail(
          late ? Reason::kDeadlineExceeded : Reason::kCancelled,
          late ? "the deadline passed" : "the call was cancelled",
          " before the program that hosts the world called Poll, so this attempt changed nothing");
    }
    letter.answered.wait_for(lock, kBetweenChecks);
  }
  letter.answered.wait(lock, [&] { return letter.done; });
  if (letter.error != nullptr) std::rethrow_exception(letter.error);
  return true;
}

void Mailbox::Serve(Clock::time_point until) {
  // The next call of a pipeline comes only once this one is done, and shouldn't wait a whole tick.
  constexpr auto kForNextCall = 200us;
  constexpr auto kMostExtra = 2ms;
  const Clock::time_point limit = std::max(until, Clock::now() + kMostExtra);
  std::unique_lock lock(mutex_);
  std::size_t owed = letters_.size();
  for (Clock::time_point patience = until;
       posted_.wait_until(lock, patience, [&] { return !letters_.empty(); });) {
    if (owed == 0 && Clock::now() >= limit) return;
    owed -= owed > 0 ? 1 : 0;
    Letter& letter = *letters_.front();
    letters_.pop_front();
    letter.begun = true;
    lock.unlock();
    std::exception_ptr error;
    try {
      letter.work();
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    letter.error = std::move(error);
    letter.done = true;
    letter.answered.notify_one();
    patience = std::clamp(Clock::now() + kForNextCall, until, limit);
  }
  has_mail_ = false;
}

void Mailbox::SetOpen(bool open) {
  const std::scoped_lock lock(mutex_);
  open_ = open;
  for (Letter* letter : letters_) letter->answered.notify_one();
}

}  // namespace orrery::server

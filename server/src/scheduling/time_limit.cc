#include "scheduling/time_limit.h"

#include "orrery/internal/failure.h"

namespace orrery::server {

TimeLimit::TimeLimit(const Stop& outer, std::chrono::milliseconds limit)
    : outer_(outer), limit_(limit), stop_{.deadline = outer.deadline} {
  stop_.cancelled = [this] {
    const bool counts = limit_.count() > 0 && !paused_;
    const auto spent =
        std::chrono::duration_cast<std::chrono::milliseconds>(Stop::Clock::now() - began_.load());
    if (counts && spent >= limit_) {
      internal::Fail(Reason::kLimitExceeded, "this took longer than the ", limit_.count(),
                     " ms that --statement-timeout allows; what was stopped left no trace");
    }
    return outer_.cancelled && outer_.cancelled();
  };
}

}  // namespace orrery::server

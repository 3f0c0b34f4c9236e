#include "scheduling/time_limit.h"

#include "orrery/internal/failure.h"

namespace orrery::server {

constexpr char kErrorEnd[] = " allows; what was stopped left no trace";

bool TimeLimit::IsItsError(const absl::Status& error) {
  return ReasonOf(error) == Reason::kLimitExceeded &&
         internal::MessageOf(error).find(kErrorEnd) != std::string::npos;
}

TimeLimit::TimeLimit(const Stop& outer, std::chrono::milliseconds limit, Pausing pausing,
                     Stop::Clock::time_point began, const char* flag)
    : outer_(outer), limit_(limit), flag_(flag), began_(began), stop_{.deadline = outer.deadline} {
  if (limit.count() > 0 && limit < std::chrono::years(100) && pausing == Pausing::kNever) {
    const Stop::Clock::time_point end = began_.load() + limit;
    stop_.deadline = std::min(end, outer.deadline.value_or(end));
  }
  stop_.cancelled = [this] {
    const bool counts = limit_.count() > 0 && !paused_;
    const auto spent =
        std::chrono::duration_cast<std::chrono::milliseconds>(Stop::Clock::now() - began_.load());
    if (counts && spent >= limit_) {
      internal::FailInPublic(Reason::kLimitExceeded, "this took longer than the ", limit_.count(),
                             " ms that ", flag_, kErrorEnd);
    }
    return outer_.cancelled && outer_.cancelled();
  };
}

}  // namespace orrery::server

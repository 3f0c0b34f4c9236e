#include "state/attempt.h"

#include <algorithm>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/limits.h"

namespace orrery::server {

OutcomePtr Failed(absl::Status failure) {
  return std::make_shared<const Outcome>(Outcome{.failure = std::move(failure)});
}

void ForgetRows(Outcome& outcome, std::string_view why) {
  for (StatementResult& statement : outcome.result.statements) statement.rows = {};
  outcome.error = internal::MakeError(Reason::kResultNotKept,
                                      internal::Cat("this write was committed as revision ",
                                                    outcome.result.revision, ", but ", why));
}

std::size_t BytesOf(const Outcome& outcome) {
  std::size_t bytes = outcome.result.spawned.size() * sizeof(Entity) +
                      outcome.error.message().size() + outcome.failure.message().size();
  for (const StatementResult& statement : outcome.result.statements) {
    bytes += sizeof(statement) + statement.spawned.size() * sizeof(Entity);
    for (const StatementWarning& warning : statement.warnings)
      bytes += sizeof(warning) + warning.message.size();
    for (const Column& column : statement.rows.columns)
      bytes += sizeof(column) + internal::BytesOf(column);
  }
  return bytes;
}

bool IsRememberedFailure(const absl::Status& failure) {
  const Reason reason = ReasonOf(failure);
  return reason != Reason::kCancelled && reason != Reason::kUnavailable;
}

absl::Status OutcomeUnknownIfRepeat(const Attempt& attempt, const absl::Status& error) {
  if (!attempt.first_sent.has_value()) return error;
  return internal::MakeError(
      error.code(), Reason::kOutcomeUnknown,
      internal::Cat(error.message(), "; an earlier attempt may have been applied"));
}

void Horizon::NoteForgotten(Clock::time_point written) {
  // A repeat's age leaves out the time that it spent on its way here.
  constexpr auto kInTransit = std::chrono::milliseconds(250);
  time_ = std::max(time_, written + kInTransit);
}

void Horizon::ExpectNew(const Attempt& attempt) const {
  if (!attempt.first_sent.has_value() || *attempt.first_sent > time_) return;
  internal::Fail(Reason::kOutcomeUnknown,
                 "the server can no longer tell whether this write was applied");
}

std::size_t WindowBytes() { return std::min<std::size_t>(64 << 20, MemoryLimit() / 16); }

}  // namespace orrery::server

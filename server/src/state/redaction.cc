#include "state/redaction.h"

#include "absl/strings/cord.h"

#include "orrery/internal/failure.h"

namespace orrery::server {
namespace {

constexpr char kCausePayload[] = "orrery.v1.HiddenCause";

// Null for a reason that stays hidden.
const char* FixedWordsFor(Reason reason) {
  switch (reason) {
      // clang-format off
    case Reason::kWorldNotFound: return "there is no such world";
    case Reason::kEpochChanged: return "the world is not the one that was opened; open it again, and forget its old handles";
    case Reason::kReadOnly: return "this would write, which a query, a watch or this world doesn't allow";
    case Reason::kOutOfMemory: return "the server is short of memory";
    case Reason::kDeadlineExceeded: return "the deadline passed";
    case Reason::kCancelled: return "the call was cancelled";
    case Reason::kCancelledByAdmin: return "an administrator cancelled the call";
    case Reason::kUnavailable: return "the server can't answer now; send the call again";
    case Reason::kStorageFailed: return "the server can't store writes now";
    case Reason::kOutcomeUnknown: return "the server can't tell whether this call was applied";
    case Reason::kResultNotKept: return "this call was committed, but its rows are no longer known";
    default: return nullptr;
      // clang-format on
  }
}

}  // namespace

absl::Status Redacted(const absl::Status& error) {
  if (error.ok() || ReasonOf(error) == Reason::kCallFailed) return error;
  if (const std::optional<std::string> words = internal::PublicMessageOf(error))
    return internal::Reword(error, *words);
  if (const char* words = FixedWordsFor(ReasonOf(error))) return internal::Reword(error, words);
  absl::Status failed = internal::MakeError(
      Reason::kCallFailed, "the call failed, and changed nothing; the server's log says why");
  failed.SetPayload(kCausePayload, absl::Cord(error.message()));
  return failed;
}

std::optional<std::string> HiddenCauseOf(const absl::Status& redacted) {
  const auto cause = redacted.GetPayload(kCausePayload);
  return cause.has_value() ? std::optional(std::string(*cause)) : std::nullopt;
}

void Redact(Outcome& outcome) {
  outcome.failure = Redacted(outcome.failure);
  outcome.error = Redacted(outcome.error);
  for (StatementResult& statement : outcome.result.statements) {
    StatementResult shown;
    shown.rows = std::move(statement.rows);
    shown.revision = statement.revision;
    statement = std::move(shown);
  }
}

}  // namespace orrery::server

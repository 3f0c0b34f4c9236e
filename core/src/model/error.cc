#include "orrery/error.h"

#include <array>

#include "absl/strings/cord.h"

#include "orrery/internal/failure.h"

namespace orrery {
namespace {

using Code = absl::StatusCode;

constexpr char kReasonPayload[] = "orrery.v1.Reason";
constexpr char kPublicPayload[] = "orrery.v1.PublicMessage";

struct ReasonInfo {
  std::string_view name;
  Code code;
};

// In the order of the enum.
constexpr auto kReasons = std::to_array<ReasonInfo>({
    {"NONE", Code::kUnknown},
    {"ENTITY_NOT_FOUND", Code::kNotFound},
    {"COMPONENT_NOT_FOUND", Code::kNotFound},
    {"WORLD_NOT_FOUND", Code::kNotFound},
    {"SYSTEM_NOT_FOUND", Code::kNotFound},
    {"ALREADY_EXISTS", Code::kAlreadyExists},
    {"UNKNOWN_COMPONENT", Code::kInvalidArgument},
    {"UNKNOWN_FIELD", Code::kInvalidArgument},
    {"SYNTAX", Code::kInvalidArgument},
    {"INVALID_STATEMENT", Code::kInvalidArgument},
    {"INVALID_VALUE", Code::kInvalidArgument},
    {"INVALID_REQUEST", Code::kInvalidArgument},
    {"READ_ONLY", Code::kInvalidArgument},
    {"ARITHMETIC", Code::kOutOfRange},
    {"SCHEMA_MISMATCH", Code::kFailedPrecondition},
    {"IN_USE", Code::kFailedPrecondition},
    {"LOCKED", Code::kFailedPrecondition},
    {"REQUIRE_FAILED", Code::kFailedPrecondition},
    {"EPOCH_CHANGED", Code::kFailedPrecondition},
    {"CONFLICT", Code::kAborted},
    {"LIMIT_EXCEEDED", Code::kResourceExhausted},
    {"OUT_OF_MEMORY", Code::kResourceExhausted},
    {"DEADLINE_EXCEEDED", Code::kDeadlineExceeded},
    {"CANCELLED", Code::kCancelled},
    {"UNAVAILABLE", Code::kUnavailable},
    {"OUTCOME_UNKNOWN", Code::kUnknown},
    {"KIND_MISMATCH", Code::kFailedPrecondition},
    {"HISTORY_LOST", Code::kOutOfRange},
    {"DATA_LOSS", Code::kDataLoss},
    {"UNSUPPORTED_FORMAT", Code::kFailedPrecondition},
    {"STORAGE_FAILED", Code::kFailedPrecondition},
    {"UNAUTHENTICATED", Code::kUnauthenticated},
    {"PERMISSION_DENIED", Code::kPermissionDenied},
    {"INTERNAL", Code::kInternal},
    {"RESULT_NOT_KEPT", Code::kOutOfRange},
    {"CANCELLED_BY_ADMIN", Code::kCancelled},
    {"SERVER_TOO_OLD", Code::kUnimplemented},
    {"CONSTRAINT_VIOLATED", Code::kFailedPrecondition},
    {"CALL_FAILED", Code::kFailedPrecondition},
});
static_assert(kReasons.size() == static_cast<std::size_t>(Reason::kCallFailed) + 1);

}  // namespace

Reason ReasonOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kReasonPayload);
  if (!payload.has_value()) return Reason::kNone;
  return internal::ParseReason(std::string(*payload)).value_or(Reason::kNone);
}

std::string_view ReasonName(Reason reason) {
  return kReasons.at(static_cast<std::size_t>(reason)).name;
}

Error::Error(absl::Status status)
    : std::runtime_error(internal::MessageOf(status)), status_(std::move(status)) {}

namespace internal {

std::optional<Reason> ParseReason(std::string_view name) {
  for (std::size_t i = 0; i < kReasons.size(); ++i) {
    if (kReasons[i].name == name) return static_cast<Reason>(i);
  }
  return std::nullopt;
}

absl::Status MakeError(Reason reason, const std::string& message) {
  return MakeError(kReasons.at(static_cast<std::size_t>(reason)).code, reason, message);
}

absl::Status MakeError(Code code, Reason reason, const std::string& message) {
  absl::Status status(code, message);
  status.SetPayload(kReasonPayload, absl::Cord(ForAbseil(ReasonName(reason))));
  return status;
}

absl::Status Reword(const absl::Status& status, const std::string& message) {
  absl::Status reworded = MakeError(status.code(), ReasonOf(status), message);
  if (const auto words = status.GetPayload(kPublicPayload))
    reworded.SetPayload(kPublicPayload, *words);
  return reworded;
}

absl::Status MadePublic(absl::Status status, const std::string& words) {
  status.SetPayload(kPublicPayload, absl::Cord(words));
  return status;
}

std::optional<std::string> PublicMessageOf(const absl::Status& status) {
  const auto words = status.GetPayload(kPublicPayload);
  return words.has_value() ? std::optional(std::string(*words)) : std::nullopt;
}

void Throw(absl::Status status) {
  switch (ReasonOf(status)) {
    case Reason::kEntityNotFound:
      throw EntityNotFoundError(std::move(status));
    case Reason::kComponentNotFound:
    case Reason::kUnknownComponent:
      throw ComponentNotFoundError(std::move(status));
    default:
      throw OperationFailedError(std::move(status));
  }
}

}  // namespace internal
}  // namespace orrery

#pragma once

#include <stdexcept>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace orrery {

// Why a call failed, for programs; the status's message is for people. Each reason has one status
// code, given here, and is the same embedded and remote. Later releases may add reasons.
enum class Reason {
  kNone,               // Success, or a status that did not come from Orrery.
  kEntityNotFound,     // NOT_FOUND: a dead handle, or a name that no entity has.
  kComponentNotFound,  // NOT_FOUND: the entity lacks the component.
  kWorldNotFound,      // NOT_FOUND
  kSystemNotFound,     // NOT_FOUND
  kAlreadyExists,      // ALREADY_EXISTS: the name is taken, or the entity has the component.
  kUnknownComponent,   // INVALID_ARGUMENT: the world has no such component type or resource.
  kUnknownField,       // INVALID_ARGUMENT
  kSyntax,             // INVALID_ARGUMENT: a statement can't be parsed.
  kInvalidStatement,   // INVALID_ARGUMENT: it parses but has no meaning, as with mismatched types.
  kInvalidValue,       // INVALID_ARGUMENT: a value doesn't fit where it should go.
  kInvalidRequest,     // INVALID_ARGUMENT: a malformed call or message.
  kReadOnly,           // INVALID_ARGUMENT: a statement that writes, where only reads are allowed.
  kArithmetic,         // OUT_OF_RANGE: integer overflow, division by zero, an index out of range.
  kSchemaMismatch,     // FAILED_PRECONDITION: a struct or column disagrees with the schema.
  kInUse,              // FAILED_PRECONDITION: a ref, kind, system or bound struct still uses it.
  kLocked,             // FAILED_PRECONDITION: not allowed during this iteration or tick.
  kRequireFailed,      // FAILED_PRECONDITION: a REQUIRE statement did not hold.
  kEpochChanged,       // FAILED_PRECONDITION: the world was replaced since it was opened.
  kConflict,           // ABORTED: the world changed since it was read.
  kLimitExceeded,      // RESOURCE_EXHAUSTED: see limits.h.
  kOutOfMemory,        // RESOURCE_EXHAUSTED
  kDeadlineExceeded,   // DEADLINE_EXCEEDED
  kCancelled,          // CANCELLED
  kUnavailable,        // UNAVAILABLE: the server can't be reached, or is stopping.
  // A write was sent, and may or may not have been applied. The code says why no answer came:
  // DEADLINE_EXCEEDED, CANCELLED, UNAVAILABLE, or UNKNOWN if the server no longer remembers the
  // outcome.
  kOutcomeUnknown,
  kKindMismatch,       // FAILED_PRECONDITION: violates an entity's or a ref's kind.
  kHistoryLost,        // OUT_OF_RANGE: the world's history doesn't go back that far.
  kDataLoss,           // DATA_LOSS: saved data is damaged or cut short.
  kUnsupportedFormat,  // FAILED_PRECONDITION: saved data is from a newer release.
  kStorageFailed,      // FAILED_PRECONDITION: a file or stream can't be read or written.
  kUnauthenticated,    // UNAUTHENTICATED: the server wants a token, or doesn't know this one.
  kPermissionDenied,   // PERMISSION_DENIED: the token lacks the role, on that world.
  kInternal,           // INTERNAL: a fault in Orrery.
  // OUT_OF_RANGE: a write was applied, but its result rows weren't kept, as for some repeats.
  kResultNotKept,
  kCancelledByAdmin,    // CANCELLED: see RemoteWorld::Cancel. A cancelled write has no effect.
  kServerTooOld,        // UNIMPLEMENTED: the server's release is older than this client's.
  kConstraintViolated,  // FAILED_PRECONDITION: violates a unique index, a CHECK or ACYCLIC.
  kCallFailed,  // FAILED_PRECONDITION: a player's call failed; the server's log has the cause.
};

Reason ReasonOf(const absl::Status& status);

// The reason as the protocol spells it, such as "ENTITY_NOT_FOUND".
std::string_view ReasonName(Reason reason);

// What OrThrow throws: always one of the three classes below.
class Error : public std::runtime_error {
 public:
  explicit Error(absl::Status status);

  const absl::Status& status() const { return status_; }
  Reason reason() const { return ReasonOf(status_); }

 private:
  absl::Status status_;
};

// Reason::kEntityNotFound.
class EntityNotFoundError : public Error {
 public:
  using Error::Error;
};

// Reason::kComponentNotFound and Reason::kUnknownComponent.
class ComponentNotFoundError : public Error {
 public:
  using Error::Error;
};

// Any other reason.
class OperationFailedError : public Error {
 public:
  using Error::Error;
};

namespace internal {
[[noreturn]] void Throw(absl::Status status);
}  // namespace internal

// Returns a call's value, or throws its error. It also accepts a plain value, so that the same code
// works with a World, where some calls can't fail, and a RemoteWorld, where all can.
inline void OrThrow(const absl::Status& status) {
  if (!status.ok()) internal::Throw(status);
}

template <class T>
T OrThrow(absl::StatusOr<T> result) {
  if (!result.ok()) internal::Throw(std::move(result).status());
  return *std::move(result);
}

template <class T>
T OrThrow(T value) {
  return value;
}

}  // namespace orrery

// Inside Orrery an error travels as an exception, so that one mechanism, unwinding, undoes a write
// whether a check failed, memory ran out or a user's constructor threw. Each public call turns it
// into a status with Catch.

#pragma once

#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "absl/strings/str_cat.h"

#include "orrery/error.h"

namespace orrery::internal {

absl::Status MakeError(Reason reason, const std::string& message);

absl::Status MakeError(absl::StatusCode code, Reason reason, const std::string& message);

// The same code and reason, with a different message.
absl::Status Reword(const absl::Status& status, const std::string& message);

std::optional<Reason> ParseReason(std::string_view name);

inline std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

// Debian's Abseil has a string_view of its own, and doesn't take the standard one.
template <class T>
decltype(auto) ForAbseil(const T& part) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    return absl::string_view(part.data(), part.size());
  } else {
    return (part);
  }
}

template <class... Parts>
std::string Cat(const Parts&... parts) {
  return absl::StrCat(ForAbseil(parts)...);
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(Reason reason, const Parts&... parts) {
  Throw(MakeError(reason, Cat(parts...)));
}

// A player sees only an error's public message. That message must reveal nothing about a world
// except what its author or the player wrote.
absl::Status MadePublic(absl::Status status, const std::string& words);
inline absl::Status MadePublic(const absl::Status& status) {
  return MadePublic(status, MessageOf(status));
}
std::optional<std::string> PublicMessageOf(const absl::Status& status);

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void FailInPublic(Reason reason, const Parts&... parts) {
  Throw(MadePublic(MakeError(reason, Cat(parts...))));
}

inline absl::Status OutOfMemory() { return MakeError(Reason::kOutOfMemory, "out of memory"); }

// Runs `fn`, and returns its result or its error. Exceptions that are not ours pass through.
template <class F, class T = std::invoke_result_t<F>>
std::conditional_t<std::is_void_v<T>, absl::Status, absl::StatusOr<T>> Catch(F&& fn) {
  try {
    if constexpr (std::is_void_v<T>) {
      fn();
      return absl::OkStatus();
    } else {
      return fn();
    }
  } catch (const Error& error) {
    return error.status();
  } catch (const std::bad_alloc&) {
    return OutOfMemory();
  }
}

// Runs `fn`, and makes its errors public. The core does so only for a player, so that other callers
// get the same status from an embedded world as from a remote one.
template <class F>
decltype(auto) InPublic(F&& fn, bool for_player = true) {
  try {
    return fn();
  } catch (const Error& error) {
    Throw(for_player ? MadePublic(error.status()) : error.status());
  }
}

// Like Catch, but turns any other std::exception into kInternal, so that a server survives its own
// bugs.
template <class F>
auto CatchAnything(F&& fn) -> decltype(Catch(fn)) {
  try {
    return Catch(fn);
  } catch (const std::exception& fault) {
    return MakeError(Reason::kInternal, Cat("internal error: ", fault.what()));
  }
}

}  // namespace orrery::internal

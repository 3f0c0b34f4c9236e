#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "orrery/internal/scalar.h"

namespace orrery::internal {

// The types that expressions compute in. All integers but u64 are widened to i64.
enum class Lane : std::uint8_t {
  kNull,
  kBool,
  kInt,
  kUInt,
  kF32,
  kF64,
  kString,
  kBytes,
  kEntity,
  kDate
};

// A bool, or one row of a mask: 0 or 1.
using Flag = std::uint8_t;

constexpr bool IsInteger(Lane lane) { return lane == Lane::kInt || lane == Lane::kUInt; }
constexpr bool IsFloat(Lane lane) { return lane == Lane::kF32 || lane == Lane::kF64; }
constexpr bool IsNumber(Lane lane) { return IsInteger(lane) || IsFloat(lane); }
constexpr bool IsText(Lane lane) { return lane == Lane::kString || lane == Lane::kBytes; }

constexpr Lane LaneOf(ScalarType scalar) {
  switch (scalar) {
    // clang-format off
    case ScalarType::kBool: return Lane::kBool;
    case ScalarType::kU64: return Lane::kUInt;
    case ScalarType::kF32: return Lane::kF32;
    case ScalarType::kF64: return Lane::kF64;
    case ScalarType::kString: return Lane::kString;
    case ScalarType::kBytes: return Lane::kBytes;
    case ScalarType::kEntity: return Lane::kEntity;
    case ScalarType::kDate: return Lane::kDate;
    default: return Lane::kInt;
      // clang-format on
  }
}

// The widest field type of a lane.
constexpr ScalarType ScalarOf(Lane lane) {
  using enum ScalarType;
  constexpr ScalarType kScalars[] = {kBool, kBool,   kI64,   kU64,    kF32,
                                     kF64,  kString, kBytes, kEntity, kDate};
  return kScalars[static_cast<std::size_t>(lane)];
}

// The type in which a field of type T is computed.
template <class T>
using Computed = std::conditional_t<
    std::is_same_v<T, bool>, Flag,
    std::conditional_t<std::is_integral_v<T> && !std::is_same_v<T, std::uint64_t>, std::int64_t,
                       std::conditional_t<std::is_trivially_copyable_v<T>, T, std::string_view>>>;

// Calls `fn.template operator()<T>()` with the type of the lane's values.
template <class F>
decltype(auto) WithLane(Lane lane, F&& fn) {
  switch (lane) {
    // clang-format off
    case Lane::kInt: return fn.template operator()<std::int64_t>();
    case Lane::kUInt: return fn.template operator()<std::uint64_t>();
    case Lane::kF32: return fn.template operator()<float>();
    case Lane::kF64: return fn.template operator()<double>();
    case Lane::kString:
    case Lane::kBytes: return fn.template operator()<std::string_view>();
    case Lane::kEntity: return fn.template operator()<Entity>();
    case Lane::kDate: return fn.template operator()<CalendarDate>();
    default: return fn.template operator()<Flag>();
      // clang-format on
  }
}

template <class F>
decltype(auto) WithFloat(Lane lane, F&& fn) {
  return lane == Lane::kF32 ? fn.template operator()<float>() : fn.template operator()<double>();
}

// Holds any sum, difference or quotient of two 64-bit integers of either sign.
__extension__ using Wide = __int128;

}  // namespace orrery::internal

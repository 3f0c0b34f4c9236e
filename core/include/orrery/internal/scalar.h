// The correspondence between ScalarType and C++ types.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "orrery/schema.h"

namespace orrery::internal {

inline constexpr ScalarType kLastScalar = ScalarType::kDate;

template <class T>
inline constexpr bool kIsScalar =
    (std::is_arithmetic_v<T> && sizeof(T) <= 8) || std::is_enum_v<T> ||
    std::is_same_v<T, std::string> || std::is_same_v<T, Bytes> || std::is_same_v<T, Entity> ||
    std::is_same_v<T, CalendarDate>;

template <class T>
constexpr ScalarType ScalarTypeOf() {
  static_assert(kIsScalar<T>, "not a type that a field can have");
  if constexpr (std::is_enum_v<T>) {
    return ScalarTypeOf<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return ScalarType::kBool;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr ScalarType kNarrowest = std::is_signed_v<T> ? ScalarType::kI8 : ScalarType::kU8;
    constexpr int kDoublings = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return static_cast<ScalarType>(static_cast<int>(kNarrowest) + kDoublings);
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? ScalarType::kF32 : ScalarType::kF64;
  } else if constexpr (std::is_same_v<T, Entity>) {
    return ScalarType::kEntity;
  } else if constexpr (std::is_same_v<T, CalendarDate>) {
    return ScalarType::kDate;
  } else {
    return std::is_same_v<T, Bytes> ? ScalarType::kBytes : ScalarType::kString;
  }
}

// Calls `fn.template operator()<T>()` with the C++ type that holds `scalar`.
template <class F>
decltype(auto) WithScalar(ScalarType scalar, F&& fn) {
  switch (scalar) {
    // clang-format off
    case ScalarType::kBool: return fn.template operator()<bool>();
    case ScalarType::kI8: return fn.template operator()<std::int8_t>();
    case ScalarType::kI16: return fn.template operator()<std::int16_t>();
    case ScalarType::kI32: return fn.template operator()<std::int32_t>();
    case ScalarType::kI64: return fn.template operator()<std::int64_t>();
    case ScalarType::kU8: return fn.template operator()<std::uint8_t>();
    case ScalarType::kU16: return fn.template operator()<std::uint16_t>();
    case ScalarType::kU32: return fn.template operator()<std::uint32_t>();
    case ScalarType::kU64: return fn.template operator()<std::uint64_t>();
    case ScalarType::kF32: return fn.template operator()<float>();
    case ScalarType::kF64: return fn.template operator()<double>();
    case ScalarType::kString: return fn.template operator()<std::string>();
    case ScalarType::kBytes: return fn.template operator()<Bytes>();
    case ScalarType::kDate: return fn.template operator()<CalendarDate>();
    case ScalarType::kEntity: break;
      // clang-format on
  }
  return fn.template operator()<Entity>();
}

constexpr bool IsText(ScalarType scalar) {
  return scalar == ScalarType::kString || scalar == ScalarType::kBytes;
}
constexpr bool IsInteger(ScalarType scalar) {
  return scalar >= ScalarType::kI8 && scalar <= ScalarType::kU64;
}
constexpr bool IsFloat(ScalarType scalar) {
  return scalar == ScalarType::kF32 || scalar == ScalarType::kF64;
}

// The size of one element inside a component.
inline std::size_t SizeOf(ScalarType scalar) {
  return WithScalar(scalar, []<class T>() { return sizeof(T); });
}

}  // namespace orrery::internal

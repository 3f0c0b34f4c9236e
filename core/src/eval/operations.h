// What operators and functions do to one row. Kernels and program steps both use these, and so give
// the same bits. The integer operations take Wide or int64_t.

#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "eval/ordering.h"
#include "eval/random.h"

namespace orrery::internal::operations {

// An integer's divisor is neither 0 nor, for an int64_t, -1.
inline constexpr auto kRemainder = []<class T>(T a, T b) -> T {
  if constexpr (std::is_floating_point_v<T>) {
    return std::fmod(a, b);
  } else {
    return a % b;
  }
};

inline constexpr auto kWrap = []<class T>(T a, T b) -> T {
  if (a >= 0 && a < b) return a;
  const T rest = kRemainder(a, b) + T{0};
  if (rest == 0 || (rest < 0) == (b < 0)) return rest;
  return rest + b == b ? T{0} : rest + b;  // Rounding must not produce `b` itself.
};

inline constexpr auto kIsPeriod = [](auto period) { return period > 0 && !std::isinf(period); };

inline constexpr auto kShorterWay = []<class T>(T gap, T period) {
  const T direct = std::fabs(gap);
  return period - direct < direct ? period - direct : direct;
};

inline constexpr auto kShorterGap = []<class T>(T gap, T period) {
  const T direct = std::fabs(gap);
  return period - direct < direct ? gap - std::copysign(period, gap) : gap;
};

inline constexpr auto kAbs = []<class T>(T x) -> T {
  if constexpr (std::is_floating_point_v<T>) return std::fabs(x);
  return x < 0 ? -x : x;
};

inline constexpr auto kSign = []<class T>(T x) -> T { return x > 0 ? 1 : x < 0 ? -1 : x; };

inline constexpr auto kLeast = []<class T>(T a, T b) { return SortsBefore(b, a) ? b : a; };
inline constexpr auto kGreatest = []<class T>(T a, T b) { return SortsBefore(a, b) ? b : a; };

// IEEE 754 defines these exactly, so they are the same on every machine.
inline constexpr auto kFloor = [](auto x) { return std::floor(x); };
inline constexpr auto kCeil = [](auto x) { return std::ceil(x); };
inline constexpr auto kTrunc = [](auto x) { return std::trunc(x); };
inline constexpr auto kRound = [](auto x) { return std::round(x); };
inline constexpr auto kSqrt = [](auto x) { return std::sqrt(x); };
inline constexpr auto kSquare = [](auto x) { return x * x; };

// A vector's element divided by the vector's length.
inline constexpr auto kShare = []<class T>(T part, T length) {
  return length == 0 ? T{0} : part / length;
};

// `low` is at most `high`.
inline constexpr auto kBetween = [](std::uint64_t bits, std::int64_t low, std::int64_t high) {
  return static_cast<std::int64_t>(low + ToBelow(bits, Wide{high} - low + 1));
};

}  // namespace orrery::internal::operations

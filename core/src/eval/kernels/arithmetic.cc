#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <limits>

#include "eval/evaluator.h"
#include "eval/kernels.h"
#include "parallel/simd.h"

namespace orrery::internal::kernels {
namespace {

// `fn(row)` gives the exact result, which must fit the node's lane.
template <class F>
void ExactIntegers(Call& call, F fn) {
  const bool is_unsigned = call.node().lane == Lane::kUInt;
  const Wide least = is_unsigned ? 0 : std::numeric_limits<std::int64_t>::min();
  const Wide most = is_unsigned ? Wide{std::numeric_limits<std::uint64_t>::max()}
                                : std::numeric_limits<std::int64_t>::max();
  auto* out = call.Out<std::uint64_t>();
  for (std::size_t i = 0; i < call.count(); ++i) {
    const Wide result = fn(i);
    if (result < least || result > most) {
      call.Reject(i, Reason::kArithmetic, "integer overflow: the result doesn't fit ",
                  is_unsigned ? "u64" : "i64");
    }
    out[i] = static_cast<std::uint64_t>(result);
  }
}

template <class F>
void TwoFloats(Call& call, F fn) {
  WithFloat(call.node().lane, [&]<class T>() {
    MapRows(call.count(), call.Out<T>(), fn, call.In<T>(0), call.In<T>(1));
  });
}

template <class F>
void TwoNumbers(Call& call, F fn) {
  if (IsFloat(call.node().lane)) return TwoFloats(call, fn);
  if (call.node().lane == Lane::kUInt) {
    return ExactIntegers(call,
                         [&](std::size_t i) { return fn(call.Integer(0, i), call.Integer(1, i)); });
  }
  const auto* a = call.In<std::int64_t>(0);
  const auto* b = call.In<std::int64_t>(1);
  ExactIntegers(call, [&](std::size_t i) { return fn(Wide{a[i]}, Wide{b[i]}); });
}

template <class F>
void Dividing(Call& call, F fn) {
  ExactIntegers(call, [&](std::size_t i) -> Wide {
    const Wide a = call.Integer(0, i);
    const Wide b = call.Integer(1, i);
    if (b == 0) {
      call.Reject(i, Reason::kArithmetic, "division by zero");
      return 0;
    }
    // A 64-bit division is several times faster.
    const auto small = [](Wide x) { return x == static_cast<std::int64_t>(x); };
    if (small(a) && small(b) && b != -1) {
      return fn(static_cast<std::int64_t>(a), static_cast<std::int64_t>(b));
    }
    return fn(a, b);
  });
}

template <class F>
void OneNumber(Call& call, F fn) {
  if (!IsFloat(call.node().lane)) {
    return ExactIntegers(call, [&](std::size_t i) { return fn(call.Integer(0, i)); });
  }
  WithFloat(call.node().lane,
            [&]<class T>() { MapRows(call.count(), call.Out<T>(), fn, call.In<T>(0)); });
}

// To the nearest multiple of 10^zeros, with halves away from zero.
Wide RoundOff(Wide number, Wide zeros) {
  Wide unit = 1;
  for (Wide i = 0; i < std::min<Wide>(zeros, 30); ++i) unit *= 10;
  return (number + (number < 0 ? -unit : unit) / 2) / unit * unit;
}

// Rounds the digits that the number is printed with, so 1.005 goes up as it looks that it should.
template <class T>
T RoundDecimal(T number, Wide digits) {
  if (!std::isfinite(number)) return number;
  std::array<char, 48> text{};
  std::to_chars(text.begin(), text.end(), std::fabs(number), std::chars_format::scientific);
  std::int64_t mantissa = 0;
  int exponent = 1;
  const char* at = text.data();
  for (; *at != 'e'; ++at) {
    if (*at == '.') continue;
    mantissa = 10 * mantissa + (*at - '0');
    --exponent;
  }
  exponent += std::atoi(at + 1);
  const std::string rounded =
      Cat(static_cast<std::int64_t>(RoundOff(mantissa, -digits - exponent)), "e", exponent);
  T result = std::numeric_limits<T>::infinity();  // If it is out of range.
  std::from_chars(rounded.data(), rounded.data() + rounded.size(), result);
  return std::copysign(result, number);
}

}  // namespace

void RoundToDigits(Call& call) {
  if (!IsFloat(call.node().lane)) {
    return ExactIntegers(
        call, [&](std::size_t i) { return RoundOff(call.Integer(0, i), -call.Integer(1, i)); });
  }
  WithFloat(call.node().lane, [&]<class T>() {
    T* out = call.Out<T>();
    for (std::size_t i = 0; i < call.count(); ++i)
      out[i] = RoundDecimal(call.In<T>(0)[i], call.Integer(1, i));
  });
}

void Add(Call& call) { TwoNumbers(call, std::plus<>()); }
void Subtract(Call& call) { TwoNumbers(call, std::minus<>()); }

void Multiply(Call& call) {
  if (call.node().lane != Lane::kUInt) return TwoNumbers(call, std::multiplies<>());
  ExactIntegers(call, [&](std::size_t i) {
    Wide product = 0;
    return __builtin_mul_overflow(call.Integer(0, i), call.Integer(1, i), &product) ? -1 : product;
  });
}

void Divide(Call& call) {
  if (IsFloat(call.node().lane)) return TwoFloats(call, std::divides<>());
  Dividing(call, std::divides<>());
}

void Remainder(Call& call) {
  if (IsFloat(call.node().lane))
    return TwoFloats(call, [](auto a, auto b) { return std::fmod(a, b); });
  Dividing(call, std::modulus<>());
}

void Wrap(Call& call) {
  if (!IsFloat(call.node().lane)) {
    return Dividing(call, [](auto a, auto b) {
      const auto rest = a % b;
      return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    });
  }
  TwoFloats(call, []<class T>(T a, T b) {
    if (a >= 0 && a < b) return a;
    const T rest = std::fmod(a, b) + T{0};
    if (rest == 0 || (rest < 0) == (b < 0)) return rest;
    return rest + b == b ? T{0} : rest + b;  // Rounding must not reach the far edge.
  });
}

void ShorterWay(Call& call) {
  WithFloat(call.node().lane, [&]<class T>() {
    for (std::size_t i = 0; call.node().fallible && i < call.count(); ++i) {
      if (const T period = call.In<T>(1)[i]; !(period > 0) || std::isinf(period))
        call.Reject(i, Reason::kInvalidValue, "a period must be above 0 and finite, not ",
                    call.ValueAt(1, i).ToString());
    }
  });
  TwoFloats(call, []<class T>(T gap, T period) {
    const T direct = std::fabs(gap);
    return period - direct < direct ? period - direct : direct;
  });
}

void Negate(Call& call) { OneNumber(call, std::negate<>()); }

void Abs(Call& call) {
  OneNumber(call, []<class T>(T x) -> T {
    if constexpr (std::is_floating_point_v<T>) return std::fabs(x);
    return x < 0 ? -x : x;
  });
}

void Sign(Call& call) {
  OneNumber(call, []<class T>(T x) -> T { return x > 0 ? 1 : x < 0 ? -1 : x; });
}

void CheckIndex(Call& call) {
  const auto* in = call.In<std::int64_t>(0);
  auto* out = call.Out<std::int64_t>();
  const std::int64_t length = call.node().number;
  for (std::size_t i = 0; i < call.count(); ++i) {
    const bool valid = in[i] >= 0 && in[i] < length;
    if (!valid) {
      call.Reject(i, Reason::kArithmetic, "there is no element ", in[i], " in an array of ", length,
                  " (the first is 0)");
    }
    out[i] = valid ? in[i] : 0;
  }
}

}  // namespace orrery::internal::kernels

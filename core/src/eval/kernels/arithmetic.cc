#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <limits>

#include "eval/evaluator.h"
#include "eval/kernels.h"
#include "eval/operations.h"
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

template <class F>
void OnRing(Call& call, F fn) {
  WithFloat(call.node().lane, [&]<class T>() {
    for (std::size_t i = 0; call.node().fallible && i < call.count(); ++i) {
      if (!operations::kIsPeriod(call.In<T>(1)[i]))
        call.Reject(i, Reason::kInvalidValue, "a period must be above 0 and finite, not ",
                    call.ValueAt(1, i).ToString());
    }
  });
  TwoFloats(call, fn);
}

template <class F>
void Bitwise(Call& call, F fn) {
  using Bits = std::uint64_t;
  MapRows(call.count(), call.Out<Bits>(), fn, call.In<Bits>(0), call.In<Bits>(1));
}

template <class F>
void Shift(Call& call, F fn) {
  auto* out = call.Out<std::uint64_t>();
  for (std::size_t i = 0; i < call.count(); ++i) {
    const Wide count = call.Integer(1, i);
    if (count < 0 || count > 63) {
      call.Reject(i, Reason::kArithmetic, "a shift is by 0 to 63 bits, not ",
                  call.ValueAt(1, i).ToString());
    }
    out[i] = fn(call.Integer(0, i), static_cast<int>(count & 63));
  }
}

// To a multiple of 10^zeros: the nearest, with halves away from zero, or else toward zero.
Wide RoundOff(Wide number, Wide zeros, bool nearest) {
  Wide unit = 1;
  for (Wide i = 0; i < std::min<Wide>(zeros, 30); ++i) unit *= 10;
  return (number + (!nearest ? 0 : number < 0 ? -unit : unit) / 2) / unit * unit;
}

// Rounds the number's printed decimal digits, so 1.005 rounds up, as a reader expects.
template <class T>
T RoundDecimal(T number, Wide digits, bool nearest) {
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
  const std::string rounded = Cat(
      static_cast<std::int64_t>(RoundOff(mantissa, -digits - exponent, nearest)), "e", exponent);
  T result = std::numeric_limits<T>::infinity();  // Stays if the result is out of range.
  std::from_chars(rounded.data(), rounded.data() + rounded.size(), result);
  return std::copysign(result, number);
}

void ToDigits(Call& call, bool nearest) {
  if (!IsFloat(call.node().lane)) {
    return ExactIntegers(call, [&](std::size_t i) {
      return RoundOff(call.Integer(0, i), -call.Integer(1, i), nearest);
    });
  }
  WithFloat(call.node().lane, [&]<class T>() {
    T* out = call.Out<T>();
    for (std::size_t i = 0; i < call.count(); ++i)
      out[i] = RoundDecimal(call.In<T>(0)[i], call.Integer(1, i), nearest);
  });
}

}  // namespace

void RoundToDigits(Call& call) { ToDigits(call, true); }
void TruncToDigits(Call& call) { ToDigits(call, false); }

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
  if (IsFloat(call.node().lane)) return TwoFloats(call, operations::kRemainder);
  Dividing(call, operations::kRemainder);
}

void Wrap(Call& call) {
  if (IsFloat(call.node().lane)) return TwoFloats(call, operations::kWrap);
  Dividing(call, operations::kWrap);
}

void ShorterWay(Call& call) { OnRing(call, operations::kShorterWay); }
void ShorterGap(Call& call) { OnRing(call, operations::kShorterGap); }
void Share(Call& call) { TwoFloats(call, operations::kShare); }

void Negate(Call& call) { OneNumber(call, std::negate<>()); }

void Abs(Call& call) { OneNumber(call, operations::kAbs); }
void Sign(Call& call) { OneNumber(call, operations::kSign); }

void BitAnd(Call& call) { Bitwise(call, std::bit_and<>()); }
void BitOr(Call& call) { Bitwise(call, std::bit_or<>()); }

void ShiftLeft(Call& call) {
  Shift(call, [](Wide x, int count) { return static_cast<std::uint64_t>(x) << count; });
}
void ShiftRight(Call& call) {
  Shift(call, [](Wide x, int count) { return static_cast<std::uint64_t>(x >> count); });
}

void RandomInteger(Call& call) {
  auto* out = call.Out<std::int64_t>();
  for (std::size_t i = 0; i < call.count(); ++i) {
    const std::int64_t low = call.In<std::int64_t>(1)[i];
    const std::int64_t high = call.In<std::int64_t>(2)[i];
    if (low > high)
      call.Reject(i, Reason::kInvalidValue, "there is no integer from ", low, " to ", high);
    out[i] = operations::kBetween(call.In<std::uint64_t>(0)[i], low, std::max(low, high));
  }
}

void CheckWeight(Call& call) {
  auto* out = call.Out<double>();
  for (std::size_t i = 0; i < call.count(); ++i) {
    const double weight = call.In<double>(0)[i];
    const bool valid = weight >= 0 && !std::isinf(weight);
    if (!valid) {
      call.Reject(i, Reason::kInvalidValue, "a weight must be finite and not negative, not ",
                  call.ValueAt(0, i).ToString());
    }
    out[i] = valid ? weight : 0;
  }
}

void CheckShare(Call& call) {
  auto* out = call.Out<double>();
  for (std::size_t i = 0; i < call.count(); ++i) {
    const double share = call.In<double>(0)[i];
    const bool valid = share >= 0 && share <= 1;
    if (!valid) {
      call.Reject(i, Reason::kInvalidValue, "a quantile is from 0 to 1, not ",
                  call.ValueAt(0, i).ToString());
    }
    out[i] = valid ? share : 0;
  }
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

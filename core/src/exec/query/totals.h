#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "bind/bound.h"

namespace orrery::internal {

// The running state of an aggregate other than min and max.
struct Totals {
  // Increment `count` before calling either of these.

  template <class T>
  void AddToSum(T value) {
    if constexpr (std::is_integral_v<T>) {
      total += value;
    } else {
      sum += value;
    }
  }

  // Welford's method, which avoids cancellation when the values are large and close.
  template <class T>
  void AddToSpread(T value) {
    const double step = static_cast<double>(value) - sum;
    sum += step / static_cast<double>(count);
    squares += step * (static_cast<double>(value) - sum);
  }

  // For an aggregate that gives an f64. Returns nullopt for null.
  std::optional<double> AsFloat(const Aggregate& aggregate) const {
    using enum Aggregate::Kind;
    const Aggregate::Kind kind = aggregate.kind;
    const bool of_sample = kind == kStddev || kind == kVariance;
    if (count <= (of_sample ? 1 : 0)) return std::nullopt;
    if (kind == kSum) return sum;
    const auto n = static_cast<double>(count);
    if (kind == kAvg)
      return (IsInteger(aggregate.argument->lane) ? static_cast<double>(total) : sum) / n;
    const double variance = squares / (of_sample ? n - 1 : n);
    return kind == kStddev || kind == kStddevPop ? std::sqrt(variance) : variance;
  }

  // For an aggregate that gives an integer. Fails on overflow.
  std::optional<Wide> AsInteger(const Aggregate& aggregate) const {
    if (aggregate.kind == Aggregate::Kind::kCount) return count;
    if (count == 0 && aggregate.kind == Aggregate::Kind::kSum) return std::nullopt;
    if (total == static_cast<std::int64_t>(total) ||
        (aggregate.scalar == ScalarType::kU64 && total == static_cast<std::uint64_t>(total)))
      return total;
    Fail(Reason::kArithmetic, "integer overflow: the sum doesn't fit ",
         FieldType{aggregate.scalar}.ToString());
  }

  Wide total = 0;
  std::int64_t count = 0;
  double sum = 0;      // For a variance or a standard deviation, the mean.
  double squares = 0;  // The sum of squared deviations from the mean.
};

}  // namespace orrery::internal

// Weighted draws. Weights are scaled to 128-bit integers, whose sums are exact. So a list, running
// totals and a tree all draw the same row, in whatever order they add.

#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "eval/random.h"

namespace orrery::internal {

class WeightScale {
 public:
  // A total below this has lost significant digits, and must be recomputed with a new scale.
  static constexpr Wide kLeastTotal = Wide{1} << 64;

  explicit WeightScale(double greatest = 1) {
    std::frexp(greatest, &shift_);
    shift_ = kBitsOfGreatest - shift_;
  }

  // Whether the sum of kMaxEntities such weights would still fit.
  bool Holds(double weight) const { return std::ldexp(weight, shift_) < 0x1p95; }
  Wide Of(double weight) const { return static_cast<Wide>(std::ldexp(weight, shift_)); }

 private:
  static constexpr int kBitsOfGreatest = 84;

  int shift_ = 0;
};

// Draws one of `count` rows with `bits`, in proportion to `weight(row)`. Returns nullopt if all
// weights are 0.
template <class F>
std::optional<std::size_t> DrawWeighted(std::uint64_t bits, std::size_t count, F weight) {
  double greatest = 0;
  for (std::size_t row = 0; row < count; ++row) greatest = std::max(greatest, weight(row));
  if (greatest == 0) return std::nullopt;
  const WeightScale scale(greatest);
  Wide total = 0;
  for (std::size_t row = 0; row < count; ++row) total += scale.Of(weight(row));
  std::size_t row = 0;
  for (Wide rest = ToBelow(bits, total); (rest -= scale.Of(weight(row))) >= 0;) ++row;
  return row;
}

}  // namespace orrery::internal

#include "eval/field_range.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "eval/kernels.h"
#include "parallel/simd.h"

namespace orrery::internal {
namespace {

// The values from `low` to `high`, both included. Every comparison but != is such a range, so one
// loop serves them all.
template <class T>
struct Range {
  T low;
  T high;
};

template <class T>
constexpr Range<T> kEmptyRange = {1, 0};

// `field_first` says on which side of the operator the field stands.
template <class T, class Bound>
Range<T> RangeOf(Kernel kernel, bool field_first, Bound bound) {
  using Limits = std::numeric_limits<T>;
  constexpr Bound kLeast = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  constexpr Bound kMost = Limits::has_infinity ? Limits::infinity() : Limits::max();
  if (kernel == kernels::Less) {
    if (field_first ? bound <= kLeast : bound >= kMost) return kEmptyRange<T>;
    if constexpr (std::is_floating_point_v<T>) {
      bound = std::nextafter(bound, field_first ? kLeast : kMost);
    } else {
      bound += field_first ? -1 : 1;
    }
  }
  const bool equal = kernel == kernels::Equal;
  const Bound low = equal || !field_first ? bound : kLeast;
  const Bound high = equal || field_first ? bound : kMost;
  if (!(low <= kMost && high >= kLeast)) return kEmptyRange<T>;
  return {static_cast<T>(std::max(low, kLeast)), static_cast<T>(std::min(high, kMost))};
}

// A constant stride lets the compiler vectorize the loads.
template <std::size_t kStride, class T>
void TestEvery(const T* first, std::size_t count, Range<T> range, Flag* out) {
  Vectorized([=] {
    ORRERY_INDEPENDENT_ROUNDS
    for (std::size_t i = 0; i < count; ++i) {
      const T value = first[i * kStride];
      out[i] = static_cast<Flag>(value >= range.low) & static_cast<Flag>(value <= range.high);
    }
  });
}

template <class T>
std::optional<Vec> TestRows(const Node& node, bool field_first, const PagedColumn& column,
                            const Slice& slice, Evaluator& evaluator) {
  constexpr std::array kLoops = {TestEvery<1, T>, TestEvery<2, T>, TestEvery<3, T>,
                                 TestEvery<4, T>};
  if (column.stride % sizeof(T) != 0 || column.stride > kLoops.size() * sizeof(T))
    return std::nullopt;
  const Vec bound = evaluator.Evaluate(*node.args[field_first ? 1 : 0], Slice());
  const std::byte* first = column.pages[slice.page].data() + slice.first * column.stride +
                           node.args[field_first ? 0 : 1]->offset;
  Vec passed;
  kLoops[column.stride / sizeof(T) - 1](
      reinterpret_cast<const T*>(first), slice.count,
      RangeOf<T>(node.kernel, field_first, *bound.as<Computed<T>>()),
      passed.Allocate<Flag>(evaluator.pool()));
  return passed;
}

}  // namespace

std::optional<Vec> TestFieldRange(const Node& node, const Slice& slice, Evaluator& evaluator) {
  const bool compares = node.kernel == kernels::Less || node.kernel == kernels::LessOrEqual ||
                        node.kernel == kernels::Equal;
  if (!compares || node.nullable || node.fallible || !slice.archetype.has_value() ||
      slice.rows != nullptr || slice.flat)
    return std::nullopt;
  const bool field_first = node.args[1]->uniform;
  const Node& field = *node.args[field_first ? 0 : 1];
  const Node& bound = *node.args[field_first ? 1 : 0];
  if (field.op != Node::Op::kField || !field.args.empty() || !bound.uniform ||
      bound.lane != field.lane)
    return std::nullopt;
  const PagedColumn* column = evaluator.environment().state[*slice.archetype].Find(field.component);
  if (column == nullptr) return std::nullopt;
  switch (field.scalar) {
    case ScalarType::kF32:
      return TestRows<float>(node, field_first, *column, slice, evaluator);
    case ScalarType::kF64:
      return TestRows<double>(node, field_first, *column, slice, evaluator);
    case ScalarType::kI32:
      return TestRows<std::int32_t>(node, field_first, *column, slice, evaluator);
    default:
      return std::nullopt;
  }
}

}  // namespace orrery::internal

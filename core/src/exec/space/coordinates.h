// Reads where rows are, and shares what is built from that.

#pragma once

#include <cmath>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "exec/pieces.h"
#include "plan/join_plan.h"

namespace orrery::internal {

inline constexpr std::size_t kMostAxes = 3;

// Calls `take(i, value)` for each row of a slice, with a double. A null is NaN.
template <class F>
void ForEachNumber(const Node& node, const Slice& slice, const Flag* active, Evaluator& evaluator,
                   F take) {
  const Vec values = evaluator.Evaluate(node, slice, active);
  WithLane(node.lane, [&]<class T>() {
    if constexpr (std::is_arithmetic_v<T>) {
      const T* numbers = values.as<T>();
      const Flag* nulls = values.nulls;
      for (std::size_t i = 0, count = slice.count; i < count; ++i)
        take(i, nulls != nullptr && nulls[i] != 0 ? NAN : static_cast<double>(numbers[i]));
    }
  });
}

// Of a uniform node.
double NumberOf(const Node& node, Evaluator& evaluator);

std::size_t RowsIn(std::span<const Piece> pieces);

// The places of some rows, which are numbered in the order of a scan.
struct Coordinates {
  // By the inner values of a plan's axes, or of its keys. Fails if a period is not sound.
  static Coordinates OfAxes(const JoinPlan& plan, std::span<const Piece> pieces,
                            Evaluator& evaluator);
  static Coordinates OfKeys(const JoinPlan& plan, std::span<const Piece> pieces);

  // The world's entry for a `what` of these places. If they don't follow from pages of the world
  // alone, it is an entry that nothing shares.
  std::shared_ptr<DerivedCache::Entry> EntryFor(std::string_view what, Evaluator& evaluator) const;

  std::span<const Piece> pieces;
  std::vector<const Node*> axes;
  std::array<double, kMostAxes> periods = {INFINITY, INFINITY, INFINITY};
};

}  // namespace orrery::internal

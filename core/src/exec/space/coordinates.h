// Reads the coordinates of rows, and caches the structures that are built from them.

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

// The value of a uniform node. A null is NaN.
double NumberOf(const Node& node, Evaluator& evaluator);

std::size_t RowsIn(std::span<const Piece> pieces);

// The coordinates of some rows, which are numbered in scan order.
struct Coordinates {
  // From the inner values of a plan's axes, or of its keys. Fails unless each period is positive
  // and finite.
  static Coordinates OfAxes(const JoinPlan& plan, std::span<const Piece> pieces,
                            Evaluator& evaluator);
  static Coordinates OfKeys(const JoinPlan& plan, std::span<const Piece> pieces);

  // The world's cache entry for the structure named `what` over these coordinates. If they depend
  // on more than the world's pages, returns a private entry.
  std::shared_ptr<DerivedCache::Entry> EntryFor(std::string_view what, Evaluator& evaluator) const;

  std::span<const Piece> pieces;
  std::vector<const Node*> axes;
  std::array<double, kMostAxes> periods = {INFINITY, INFINITY, INFINITY};
};

}  // namespace orrery::internal

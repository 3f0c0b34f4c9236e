#pragma once

#include <algorithm>
#include <deque>

#include "exec/space/coordinates.h"
#include "exec/space/grid.h"
#include "orrery/internal/mutex.h"

namespace orrery::internal {

// The places of some rows, and grids over them. A grid is built for the first search whose reach is
// about its cell size. It is safe to use from many threads.
template <std::size_t kAxes, class Real>
class PointSet {
 public:
  using Cells = Grid<kAxes, Real>;
  using Place = typename Cells::Place;
  using Point = typename Cells::Point;

  // Returns the entry's PointSet, and builds it if needed. Fails if computing a coordinate fails.
  static std::shared_ptr<const PointSet> In(DerivedCache::Entry& entry,
                                            const Coordinates& coordinates, Evaluator& evaluator) {
    return entry.GetOrBuild<PointSet>(
        [&] { return std::make_shared<const PointSet>(coordinates, evaluator); });
  }

  PointSet(const Coordinates& coordinates, Evaluator& evaluator)
      : size_(RowsIn(coordinates.pieces)) {
    memory_.Add(size_ * sizeof(Place));
    places_ = std::make_unique_for_overwrite<Place[]>(size_);
    PreferHugePages(places_.get(), size_);
    low_.fill(INFINITY);
    high_.fill(-INFINITY);
    Place* next = places_.get();
    for (const Piece& piece : coordinates.pieces) {
      ForEachSlice(piece, evaluator, [&](const Slice& slice, std::size_t /*offset*/) {
        for (std::size_t axis = 0; axis < kAxes; ++axis) {
          ForEachNumber(
              *coordinates.axes[axis], slice, nullptr, evaluator,
              [=](std::size_t i, double value) { next[i][axis] = static_cast<Real>(value); });
        }
        Enclose({std::exchange(next, next + slice.count), slice.count});
      });
    }
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      period_[axis] = coordinates.periods[axis];
      least_cell_[axis] = LeastCell(axis);
    }
  }

  // By row.
  std::span<const Place> places() const { return {places_.get(), size_}; }

  // Infinite for an axis that doesn't wrap.
  const Point& period() const { return period_; }

  // Whether a box of that reach covers few cells, and the cells are not much larger than the box.
  bool Suits(const Cells& cells, const Point& reach, bool even_if_coarse = false) const {
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      const double wanted = std::max(reach[axis], least_cell_[axis]);
      if (wanted > 2 * cells.cell()[axis] || (!even_if_coarse && cells.cell()[axis] > 2 * wanted))
        return false;
    }
    return true;
  }

  // Returns null if there are too many grids already, and all are too fine.
  const Cells* CellsFor(const Point& reach) const {
    constexpr std::size_t kMostGrids = 12;
    const MutexLock lock(mutex_);
    const Cells* finest = nullptr;
    for (const Cells& cells : grids_) {
      if (Suits(cells, reach)) return &cells;
      if (Suits(cells, reach, true) && (finest == nullptr || cells.cell() < finest->cell()))
        finest = &cells;
    }
    if (grids_.size() >= (finest == nullptr ? 2 : 1) * kMostGrids) return finest;
    Point cell;
    for (std::size_t axis = 0; axis < kAxes; ++axis)
      cell[axis] = std::max(reach[axis], least_cell_[axis]);
    return &grids_.emplace_back(places(), low_, high_, cell);
  }

 private:
  void Enclose(std::span<const Place> places) {
    Point low = low_;
    Point high = high_;
    for (const Place& place : places) {
      for (std::size_t axis = 0; axis < kAxes; ++axis) {
        const double value = place[axis];
        low[axis] = value < low[axis] ? value : low[axis];
        high[axis] = value > high[axis] ? value : high[axis];
      }
    }
    low_ = low;
    high_ = high;
  }

  // The smallest usable cell. With smaller cells, the cell numbers of typical points would be out
  // of range.
  double LeastCell(std::size_t axis) const {
    std::vector<double> sizes = {0};
    for (std::size_t row = 0; row < size_; row += size_ / 256 + 1) {
      if (std::isfinite(places_[row][axis])) sizes.push_back(std::abs(places_[row][axis]));
    }
    std::nth_element(sizes.begin(), sizes.begin() + std::ssize(sizes) / 2, sizes.end());
    return std::max(sizes[sizes.size() / 2] * 0x1p-40, 1e-140);
  }

  const std::size_t size_;
  MemoryCharge memory_;
  std::unique_ptr<Place[]> places_;
  Point low_;  // The bounding box.
  Point high_;
  Point period_;
  Point least_cell_;
  mutable Mutex mutex_;
  mutable std::deque<Cells> grids_ ABSL_GUARDED_BY(mutex_);
};

// How much a search must reach beyond its terms: squares may underflow, and a place on a ring is
// rounded to the ring's precision.
inline double SlackOf(const JoinPlan::Axis& axis, double period) {
  const bool single = axis.inner->lane == Lane::kF32;
  return (single ? 1e-18 : 1e-150) +
         (axis.period == nullptr ? 0 : period * (single ? 2e-6 : 1e-14));
}

// Calls `fn.template operator()<kAxes, Real>()` for the PointSet that serves a plan.
template <class F>
auto WithPointSetOf(const JoinPlan& plan, F fn) {
  const auto with = [&]<class Real>() {
    if (plan.axes.size() == 1) return fn.template operator()<1, Real>();
    return plan.axes.size() == 2 ? fn.template operator()<2, Real>()
                                 : fn.template operator()<3, Real>();
  };
  const bool single = std::ranges::all_of(
      plan.axes, [](const JoinPlan::Axis& axis) { return axis.inner->lane == Lane::kF32; });
  return single ? with.template operator()<float>() : with.template operator()<double>();
}

// A PointSet's name in the world's DerivedCache.
inline constexpr std::string_view kPointSetName = "points";

}  // namespace orrery::internal

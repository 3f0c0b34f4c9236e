#include <limits>

#include "exec/space/neighbourhood.h"
#include "exec/space/point_set.h"
#include "parallel/simd.h"

namespace orrery::internal {
namespace {

// The greatest sum of squares whose root is within the radius, which is above 0.
template <class Real>
Real GreatestSquare(double radius, bool strict) {
  const auto within = [&](Real square) {
    return strict ? std::sqrt(square) < radius : std::sqrt(square) <= radius;
  };
  constexpr Real kEndless = std::numeric_limits<Real>::infinity();
  auto square = static_cast<Real>(radius * radius);
  while (within(square)) square = std::nextafter(square, kEndless);
  while (!within(square)) square = std::nextafter(square, -kEndless);
  return square;
}

template <std::size_t kAxes, class Real>
class BallCounter final : public Neighbourhoods {
 public:
  using Points = PointSet<kAxes, Real>;
  using Place = typename Points::Place;
  using Point = typename Points::Point;

  BallCounter(const JoinPlan& plan, std::shared_ptr<const Points> points, double radius)
      : plan_(plan),
        points_(std::move(points)),
        ball_{{}, GreatestSquare<Real>(radius, plan.axes[0].strict)} {
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      const double period = points_->period()[axis];
      reach_[axis] = radius * (1 + 1e-5) + SlackOf(plan.axes[axis], period);
      ball_.period[axis] = static_cast<Real>(period);
      rings_ |= std::isfinite(period);
    }
    cells_ = points_->CellsFor(reach_);
  }

  bool has_grid() const { return cells_ != nullptr; }

  bool Tally(const Centres& centres, const double* /*values*/, Evaluator& evaluator,
             std::int64_t* counts, double* /*sums*/) const override {
    const std::size_t count = centres.owners.count;
    const std::span<const Place> places = points_->places();
    std::array<Place, kSliceRows> at;
    for (std::size_t i = 0; centres.rows != nullptr && i < count; ++i)
      at[i] = places[centres.rows[i]];
    for (std::size_t axis = 0; centres.rows == nullptr && axis < kAxes; ++axis) {
      ForEachNumber(*plan_.axes[axis].centre, centres.owners, centres.wanted, evaluator,
                    [&](std::size_t i, double value) { at[i][axis] = static_cast<Real>(value); });
    }

    std::vector<Range> ranges;
    ranges.reserve(4 * count);
    std::array<std::uint32_t, kSliceRows + 1> first_range;
    for (std::size_t i = 0; i < count; ++i) {
      first_range[i] = ranges.size();
      Point centre;
      bool near = true;  // Near enough to 0 for the slack to cover the rounding of its box.
      bool finite = centres.wanted == nullptr || centres.wanted[i] != 0;
      for (std::size_t axis = 0; axis < kAxes; ++axis) {
        finite &= std::isfinite(centre[axis] = at[i][axis]);
        near &= std::abs(centre[axis]) < reach_[axis] * 1e9;
      }
      if (finite && !near) return false;
      if (finite) cells_->Cover(centre, reach_, points_->period(), ranges);
    }
    first_range[count] = ranges.size();
    cells_->Locate(ranges);

    std::size_t entries = 0;
    for (const auto& [first, end] : ranges) entries += end - first;
    // Leave a crowd to the join, which answers once for all rows at one place, and checks the
    // deadline.
    constexpr std::size_t kCrowd = 16'384;
    if (entries > kCrowd * count) return false;
    Spend(entries);
    rings_ ? CountAll<true>({at.data(), count}, first_range.data(), ranges, counts)
           : CountAll<false>({at.data(), count}, first_range.data(), ranges, counts);
    for (std::size_t i = 0; centres.left_out != nullptr && i < count; ++i) {
      if (centres.left_out[i] != kNoRow)
        counts[i] -= ball_.template Has<true>(at[i], places[centres.left_out[i]]) ? 1 : 0;
    }
    return true;
  }

 private:
  struct Ball {
    // Rounds exactly as distance() does.
    template <bool kRings>
    [[gnu::always_inline]] bool Has(const Place& centre, const Place& place) const {
      Real sum = 0;
      for (std::size_t axis = 0; axis < kAxes; ++axis) {
        Real gap = place[axis] - centre[axis];
        if constexpr (kRings) {
          gap = std::fabs(gap);
          gap = period[axis] - gap < gap ? period[axis] - gap : gap;
        }
        sum = axis == 0 ? gap * gap : sum + gap * gap;
      }
      return sum <= greatest_square;
    }

    Place period;
    Real greatest_square;
  };

  // Most ranges are short, so test a fixed number of places at a time. That avoids a branch that
  // would be hard to predict.
  template <bool kRings>
  void CountAll(std::span<const Place> centres, const std::uint32_t* first_range,
                std::span<const Range> ranges, std::int64_t* counts) const {
    constexpr std::int32_t kAtOnce = Points::Cells::kPadding;
    constexpr std::size_t kAhead = 24;
    Vectorized([=, ball = ball_, places = cells_->places()] {
      for (std::size_t i = 0; i < centres.size(); ++i) {
        const Place centre = centres[i];
        std::array<std::int32_t, kAtOnce> found = {};
        for (std::size_t r = first_range[i]; r < first_range[i + 1]; ++r) {
          const auto* ahead = reinterpret_cast<const char*>(
              places + ranges[std::min(r + kAhead, ranges.size() - 1)].first);
          for (std::size_t byte = 0; byte <= kAtOnce * sizeof(Place); byte += 64)
            __builtin_prefetch(ahead + byte);
          const Place* next = places + ranges[r].first;
          for (auto left = static_cast<std::int32_t>(ranges[r].second - ranges[r].first); left > 0;
               left -= kAtOnce, next += kAtOnce) {
#pragma GCC unroll 1
            for (std::int32_t n = 0; n < kAtOnce; ++n)
              found[n] += static_cast<std::int32_t>(ball.template Has<kRings>(centre, next[n])) &
                          static_cast<std::int32_t>(n < left);
          }
        }
        counts[i] = std::accumulate(found.begin(), found.end(), 0);
      }
    });
  }

  const JoinPlan& plan_;
  const std::shared_ptr<const Points> points_;
  Ball ball_;
  bool rings_ = false;
  Point reach_;
  const typename Points::Cells* cells_ = nullptr;
};

}  // namespace

std::unique_ptr<Neighbourhoods> MakeBallCounter(const JoinPlan& plan,
                                                const Coordinates& coordinates,
                                                Evaluator& evaluator) {
  const auto in_lane = [&](const JoinPlan::Axis& axis) {
    return axis.inner->lane == plan.geometric->lane;
  };
  if (plan.metric != JoinPlan::Metric::kBall || !std::ranges::all_of(plan.axes, in_lane))
    return nullptr;
  const double radius = NumberOf(*plan.axes[0].reach.outer, evaluator);
  // Within these bounds, no square overflows or underflows.
  if (!(radius > 1e-15 && radius < 1e15)) return nullptr;
  return WithPointSetOf(
      plan, [&]<std::size_t kAxes, class Real>() -> std::unique_ptr<Neighbourhoods> {
        auto counter = std::make_unique<BallCounter<kAxes, Real>>(
            plan,
            PointSet<kAxes, Real>::In(*coordinates.EntryFor(kPointSetName, evaluator), coordinates,
                                      evaluator),
            radius);
        return counter->has_grid() ? std::move(counter) : nullptr;
      });
}

}  // namespace orrery::internal

// Each enclosing row has a box, which is a little larger than its terms say, so that no rounding in
// them can pass a row outside it. A grid is made when the first box of about its size comes.

#include <cfloat>
#include <deque>
#include <mutex>

#include "exec/join/finder.h"
#include "exec/join/grid.h"

namespace orrery::internal {
namespace {

// Calls `take(i, value)` for each row of a slice. A null is NaN.
template <class F>
void ForEachNumber(const Node& node, const Slice& slice, const Flag* active, Evaluator& evaluator,
                   F take) {
  const Vec values = evaluator.Evaluate(node, slice, active);
  WithLane(node.lane, [&]<class T>() {
    if constexpr (std::is_arithmetic_v<T>) {
      for (std::size_t i = 0; i < slice.count; ++i)
        take(i, values.IsNull(i) ? NAN : static_cast<double>(values.as<T>()[i]));
    }
  });
}

template <std::size_t kAxes, class Real>
class GridFinder final : public Finder {
 public:
  GridFinder(const JoinPlan& plan, const std::vector<Piece>& pieces, Evaluator& evaluator)
      : plan_(plan) {
    std::size_t count = 0;
    for (const Piece& piece : pieces) count += piece.count();
    memory_.Add(count * sizeof(Point));
    points_.resize(count);
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      const JoinPlan::Axis& how = plan.axes[axis];
      period_[axis] = INFINITY;
      if (how.period != nullptr) {
        ForEachNumber(*how.period, Slice(), nullptr, evaluator,
                      [&](std::size_t, double value) { period_[axis] = value; });
        if (!(period_[axis] > 0) || std::isinf(period_[axis]))
          Fail(Reason::kInvalidValue, "the period is not sound");
      }
      inner_reach_[axis] = how.reach.inner == nullptr ? 0 : -INFINITY;
      Point* next = points_.data();
      for (const Piece& piece : pieces) {
        ForEachSlice(piece, evaluator, [&](const Slice& slice, std::size_t /*offset*/) {
          ForEachNumber(*how.inner, slice, nullptr, evaluator,
                        [&](std::size_t i, double value) { next[i][axis] = value; });
          next += slice.count;
          if (how.reach.inner == nullptr) return;
          ForEachNumber(*how.reach.inner, slice, nullptr, evaluator,
                        [&](std::size_t, double value) {
                          inner_reach_[axis] = std::fmax(inner_reach_[axis], value);
                        });
        });
      }
      least_cell_[axis] = LeastCell(axis);
    }
  }

  bool Find(const Request& request, Evaluator& evaluator, Visitor visit) const override {
    std::vector<Probe> probes(request.owners.count);
    if (!TryRows([&] { Measure(request, evaluator, probes); })) return false;
    // In three passes, so that the loads of each overlap.
    std::vector<Range> ranges;
    ranges.reserve(4 * probes.size());
    const Cells* cells = nullptr;
    for (std::size_t owner = 0; owner < probes.size(); ++owner) {
      Probe& probe = probes[owner];
      probe.first_range = ranges.size();
      if (request.wanted[owner] != 0 && probe.finds == Finds::kSome) {
        if (cells == nullptr || !Suits(*cells, probe)) cells = CellsFor(probe);
        if ((probe.cells = cells) == nullptr) probe.finds = Finds::kAll;
        if (cells != nullptr) cells->Cover(RegionOf(probe), ranges);
      }
      probe.end_range = ranges.size();
    }
    for (const Probe& probe : probes) {
      if (probe.cells != nullptr)
        probe.cells->Locate(
            std::span(ranges).subspan(probe.first_range, probe.end_range - probe.first_range));
    }
    std::vector<std::uint32_t> rows;
    for (std::uint32_t owner = 0; owner < probes.size(); ++owner) {
      if (owner + kAhead < probes.size()) Prefetch(probes[owner + kAhead], ranges);
      if (request.wanted[owner] == 0) continue;
      const Probe& probe = probes[owner];
      const std::span own_ranges(ranges.data() + probe.first_range,
                                 ranges.data() + probe.end_range);
      if (request.wants_more.has_value() && EntriesIn(own_ranges) > kCrowd) {
        VisitInPortions(owner, probe, rows, *request.wants_more, visit);
        continue;
      }
      const auto [found, within] = Collect(probe, own_ranges, rows);
      if (request.in_order) std::sort(rows.begin(), rows.begin() + found);
      probe.finds == Finds::kAll ? visit(owner, request.all, false)
                                 : visit(owner, {rows.data(), found}, found == within);
    }
    return true;
  }

 private:
  using Cells = Grid<kAxes, Real>;
  using Point = typename Cells::Point;
  enum class Finds : std::uint8_t { kSome, kAll, kNone };

  static constexpr std::size_t kAhead = 8;
  static constexpr std::size_t kCrowd = 256;  // Of entries, in the cells of one probe.

  struct Probe {
    Point centre;
    Point reach;
    double radius = 0;  // Of a ball, as its term has it.
    Finds finds = Finds::kSome;
    const Cells* cells = nullptr;
    std::uint32_t first_range = 0;
    std::uint32_t end_range = 0;
  };

  // Any smaller, and typical points would lie beyond the cells that can be numbered.
  double LeastCell(std::size_t axis) const {
    std::vector<double> sizes = {0};
    for (std::size_t row = 0; row < points_.size(); row += points_.size() / 256 + 1) {
      if (std::isfinite(points_[row][axis])) sizes.push_back(std::abs(points_[row][axis]));
    }
    std::sort(sizes.begin(), sizes.end());
    return std::max(sizes[sizes.size() / 2] * 0x1p-40, 1e-140);
  }

  void Measure(const Request& request, Evaluator& evaluator, std::vector<Probe>& probes) const {
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      const JoinPlan::Axis& how = plan_.axes[axis];
      const auto read = [&](const NodePtr& node, Point Probe::*into) {
        if (node == nullptr) return;
        ForEachNumber(*node, request.owners, request.wanted, evaluator,
                      [&](std::size_t i, double value) { (probes[i].*into)[axis] = value; });
      };
      const bool between = how.centre == nullptr;
      read(between ? how.low : how.centre, &Probe::centre);
      read(between ? how.high : how.reach.outer, &Probe::reach);
      // Squares may underflow, and a place on a ring is rounded to the ring's precision.
      const bool single = how.inner->lane == Lane::kF32;
      const double slack = (single ? 1e-18 : 1e-150) +
                           (how.period == nullptr ? 0 : period_[axis] * (single ? 2e-6 : 1e-14));
      for (Probe& probe : probes) {
        double& centre = probe.centre[axis];
        double& reach = probe.reach[axis];
        const bool endless =
            std::isinf(reach) || (between ? std::isinf(centre) : inner_reach_[axis] == INFINITY);
        if (between)
          std::tie(centre, reach) = std::pair(centre / 2 + reach / 2, reach / 2 - centre / 2);
        probe.radius = reach += inner_reach_[axis];
        reach += (std::abs(reach) + std::abs(inner_reach_[axis])) * 1e-5 +
                 std::abs(centre) * 1e-15 + slack;
        if (probe.finds == Finds::kNone) continue;
        if (!endless && (!(reach >= 0) || !std::isfinite(centre))) {
          probe.finds = Finds::kNone;
        } else if (endless || reach + std::abs(centre) > (single ? FLT_MAX : DBL_MAX) / 4) {
          probe.finds = Finds::kAll;
        }
      }
    }
    if (!plan_.ball) return;
    for (Probe& probe : probes)
      probe.reach.fill(*std::max_element(probe.reach.begin(), probe.reach.end()));
  }

  // Whether a box covers few cells, and those are not much larger than it.
  bool Suits(const Cells& cells, const Probe& probe, bool even_if_coarse = false) const {
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      const double wanted = std::max(probe.reach[axis], least_cell_[axis]);
      if (wanted > 2 * cells.cell()[axis] || (!even_if_coarse && cells.cell()[axis] > 2 * wanted))
        return false;
    }
    return true;
  }

  // Null if there are too many grids already, and all too fine.
  const Cells* CellsFor(const Probe& probe) const {
    constexpr std::size_t kMostGrids = 12;
    const std::scoped_lock lock(mutex_);
    const Cells* finest = nullptr;
    for (const Cells& cells : grids_) {
      if (Suits(cells, probe)) return &cells;
      if (Suits(cells, probe, true) && (finest == nullptr || cells.cell() < finest->cell()))
        finest = &cells;
    }
    if (grids_.size() >= (finest == nullptr ? 2 : 1) * kMostGrids) return finest;
    Point cell;
    for (std::size_t axis = 0; axis < kAxes; ++axis)
      cell[axis] = std::max(probe.reach[axis], least_cell_[axis]);
    Spend(16 * points_.size());
    return &grids_.emplace_back(points_, cell);
  }

  typename Cells::Region RegionOf(const Probe& probe) const {
    typename Cells::Region region;
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      const double low = probe.centre[axis] - probe.reach[axis];
      const double high = probe.centre[axis] + probe.reach[axis];
      const double period = period_[axis];
      auto& pieces = region.pieces[axis];
      pieces[0] = {low, high};
      region.counts[axis] = 1;
      if (std::isinf(period) || (low >= 0 && high <= period)) continue;
      if (high - low >= period) {
        pieces[0] = {0, period};
      } else {
        pieces[region.counts[axis]++] =
            low < 0 ? std::pair(low + period, period) : std::pair(0.0, high - period);
      }
    }
    return region;
  }

  static void Prefetch(const Probe& probe, const std::vector<Range>& ranges) {
    for (std::uint32_t i = probe.first_range; i < probe.end_range; ++i) {
      const auto* first = reinterpret_cast<const char*>(probe.cells->entries() + ranges[i].first);
      for (std::size_t line = 0; line <= sizeof(Real) / 2; ++line)
        __builtin_prefetch(first + 64 * line);
    }
  }

  static std::size_t EntriesIn(std::span<const Range> ranges) {
    std::size_t count = 0;
    for (const auto& [first, end] : ranges) count += end - first;
    return count;
  }

  // Each bucket's entries are in the order of their rows, so a portion is the front of each, up to
  // a row number that grows fourfold.
  void VisitInPortions(std::uint32_t owner, const Probe& probe, std::vector<std::uint32_t>& rows,
                       absl::FunctionRef<bool(std::uint32_t)> wants_more, Visitor visit) const {
    constexpr std::size_t kFirstPortion = 32;
    std::vector<Range> covered;
    probe.cells->Cover(RegionOf(probe), covered);
    std::vector<Range> buckets;
    for (const auto& [first, end] : covered) {
      for (std::uint32_t bucket = first; bucket < end; ++bucket)
        buckets.emplace_back(bucket, bucket + 1);
    }
    probe.cells->Locate(buckets);
    std::vector<Range> portion;
    for (std::size_t end_row = points_.size() * kFirstPortion / EntriesIn(buckets);
         EntriesIn(buckets) > 0 && wants_more(owner); end_row *= 4) {
      portion.clear();
      for (auto& [next, end] : buckets) {
        const std::uint32_t first = next;
        while (next < end && probe.cells->entries()[next].row < end_row) ++next;
        portion.emplace_back(first, next);
      }
      const auto [found, within] = Collect(probe, portion, rows);
      std::sort(rows.begin(), rows.begin() + found);
      visit(owner, {rows.data(), found}, found == within);
    }
  }

  // Which of a probe's entries are within its reach: the same ones whatever the grid. Gives their
  // number, and that of those well within a ball.
  std::pair<std::size_t, std::size_t> Collect(const Probe& probe, std::span<const Range> ranges,
                                              std::vector<std::uint32_t>& rows) const {
    std::size_t found = 0;
    const Point centre = probe.centre;
    const Point reach = probe.reach;
    const Point period = period_;
    const auto scan = [&](auto is_within) {
      for (const auto& [first, end] : ranges) {
        Spend(end - first);
        if (rows.size() < found + end - first) rows.resize(2 * (found + end - first));
        std::uint32_t* const out = rows.data();
        for (const auto& entry : std::span(probe.cells->entries() + first, end - first)) {
          Point gaps;
          for (std::size_t axis = 0; axis < kAxes; ++axis) {
            const double direct = std::abs(entry.point[axis] - centre[axis]);
            gaps[axis] = std::min(direct, period[axis] - direct);
          }
          out[found] = entry.row;
          found += is_within(gaps) ? 1 : 0;
        }
      }
    };
    const double square = reach[0] * reach[0];
    std::size_t within = 0;
    if (plan_.ball && std::isfinite(square)) {
      // Beyond 1e18, the square of an f32 may overflow.
      const double core = std::clamp(probe.radius - 4 * (reach[0] - probe.radius), 0.0, 1e18);
      scan([square, sure = core * core, &within](const Point& gaps) {
        const double sum =
            std::inner_product(gaps.begin() + 1, gaps.end(), gaps.begin() + 1, gaps[0] * gaps[0]);
        within += sum < sure ? 1 : 0;
        return sum <= square;
      });
    } else {
      scan([reach](const Point& gaps) {
        return std::equal(gaps.begin(), gaps.end(), reach.begin(), std::less_equal<>());
      });
    }
    return {found, within};
  }

  const JoinPlan& plan_;
  MemoryCharge memory_;
  std::vector<Point> points_;
  Point period_;       // Infinite where there is none.
  Point inner_reach_;  // The greatest of any row.
  Point least_cell_;

  mutable std::mutex mutex_;  // Guards grids_.
  mutable std::deque<Cells> grids_;
};

template <class Real>
std::unique_ptr<Finder> MakeFinderOf(const JoinPlan& plan, const std::vector<Piece>& pieces,
                                     Evaluator& evaluator) {
  if (plan.axes.size() == 1) return std::make_unique<GridFinder<1, Real>>(plan, pieces, evaluator);
  if (plan.axes.size() == 2) return std::make_unique<GridFinder<2, Real>>(plan, pieces, evaluator);
  return std::make_unique<GridFinder<3, Real>>(plan, pieces, evaluator);
}

}  // namespace

std::unique_ptr<Finder> MakeGridFinder(const JoinPlan& plan, const std::vector<Piece>& pieces,
                                       Evaluator& evaluator) {
  const bool single =
      std::all_of(plan.axes.begin(), plan.axes.end(),
                  [](const JoinPlan::Axis& axis) { return axis.inner->lane == Lane::kF32; });
  return single ? MakeFinderOf<float>(plan, pieces, evaluator)
                : MakeFinderOf<double>(plan, pieces, evaluator);
}

}  // namespace orrery::internal

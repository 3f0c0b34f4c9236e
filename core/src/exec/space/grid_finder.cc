// Each enclosing row searches a box that is a little larger than its terms say, so that their
// rounding can't accept a row outside the box.

#include "exec/space/grid_finder.h"

#include <cfloat>

#include "exec/space/point_set.h"

namespace orrery::internal {
namespace {

template <std::size_t kAxes, class Real>
class GridFinder final : public Finder {
 public:
  GridFinder(const JoinPlan& plan, const Coordinates& coordinates, DerivedCache::Entry& entry,
             Search search, Evaluator& evaluator)
      : plan_(plan), search_(search), points_(Points::In(entry, coordinates, evaluator)) {
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      const NodePtr& reach = plan.axes[axis].reach.inner;
      double& greatest = inner_reach_[axis] = reach == nullptr ? 0 : -INFINITY;
      for (const Piece& piece :
           coordinates.pieces.first(reach == nullptr ? 0 : coordinates.pieces.size())) {
        ForEachSlice(piece, evaluator, [&](const Slice& slice, std::size_t /*offset*/) {
          ForEachNumber(*reach, slice, nullptr, evaluator,
                        [&](std::size_t, double value) { greatest = std::fmax(greatest, value); });
        });
      }
    }
  }

  bool Find(const Request& request, Evaluator& evaluator, Visitor visit) const override {
    std::vector<Probe> probes(request.owners.count);
    if (!TryRows([&] { Measure(request, evaluator, probes); })) return false;

    // Three separate passes, so that the memory loads within each overlap.
    std::vector<Range> ranges;
    ranges.reserve(4 * probes.size());
    const Cells* cells = nullptr;
    for (std::size_t owner = 0; owner < probes.size(); ++owner) {
      Probe& probe = probes[owner];
      probe.first_range = ranges.size();
      if (request.wanted[owner] != 0 && probe.finds == Finds::kSome && search_ == Search::kByGrid) {
        if (cells == nullptr || !points_->Suits(*cells, probe.reach))
          cells = points_->CellsFor(probe.reach);
        if ((probe.cells = cells) != nullptr)
          cells->Cover(probe.centre, probe.reach, points_->period(), ranges);
      }
      probe.end_range = ranges.size();
    }
    const auto ranges_of = [&](const Probe& probe) {
      return std::span(ranges).subspan(probe.first_range, probe.end_range - probe.first_range);
    };
    for (const Probe& probe : probes) {
      if (probe.cells != nullptr) probe.cells->Locate(ranges_of(probe));
    }
    std::vector<std::uint32_t> rows;
    for (std::uint32_t owner = 0; owner < probes.size(); ++owner) {
      if (owner + kAhead < probes.size()) Prefetch(probes[owner + kAhead], ranges);
      if (request.wanted[owner] != 0)
        Visit(owner, probes[owner], ranges_of(probes[owner]), request, rows, visit);
    }
    return true;
  }

 private:
  using Points = PointSet<kAxes, Real>;
  using Cells = typename Points::Cells;
  using Place = typename Points::Place;
  using Point = typename Points::Point;

  enum class Finds : std::uint8_t { kSome, kAll, kNone };

  static constexpr std::size_t kAhead = 8;
  // More entries than this in one probe's cells are a crowd.
  static constexpr std::size_t kCrowd = 256;

  struct Probe {
    Point centre;
    Point reach;
    double radius = 0;  // A ball's radius, without the slack.
    Finds finds = Finds::kSome;
    const Cells* cells = nullptr;
    std::uint32_t first_range = 0;
    std::uint32_t end_range = 0;
  };

  // How many rows, and how many of them are well within a ball.
  using Found = std::pair<std::size_t, std::size_t>;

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
      const bool single = how.inner->lane == Lane::kF32;
      const double slack = SlackOf(how, points_->period()[axis]);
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
    if (plan_.metric != JoinPlan::Metric::kBall) return;
    for (Probe& probe : probes)
      probe.reach.fill(*std::max_element(probe.reach.begin(), probe.reach.end()));
  }

  void Visit(std::uint32_t owner, const Probe& probe, std::span<const Range> ranges,
             const Request& request, std::vector<std::uint32_t>& rows, Visitor visit) const {
    if (probe.finds == Finds::kAll) return visit(owner, request.all(), false);
    if (probe.finds == Finds::kNone) return;
    const std::size_t entries = EntriesIn(ranges);
    if (request.wants_more.has_value() && entries > kCrowd)
      return VisitInPortions(owner, probe, rows, *request.wants_more, visit);
    // Sorting a row costs about as much as looking at this many points.
    constexpr std::size_t kPointsForOne = 16;
    const std::span<const Place> places = points_->places();
    const bool each_point = probe.cells == nullptr || (request.in_order && entries > kCrowd &&
                                                       entries * kPointsForOne > places.size());
    const Range all(0, places.size());
    const auto [found, within] =
        each_point ? Collect(probe, {&all, 1}, places.data(), std::identity(), rows)
                   : Collect(probe, ranges, rows);
    if (request.in_order && !each_point) std::sort(rows.begin(), rows.begin() + found);
    visit(owner, {rows.data(), found}, found == within);
  }

  [[gnu::always_inline]] static void Prefetch(const Probe& probe,
                                              const std::vector<Range>& ranges) {
    for (std::uint32_t i = probe.first_range; i < probe.end_range; ++i) {
      const auto* first = reinterpret_cast<const char*>(probe.cells->places() + ranges[i].first);
      for (std::size_t line = 0; line <= sizeof(Place) / 8; ++line)
        __builtin_prefetch(first + 64 * line);
      __builtin_prefetch(probe.cells->rows() + ranges[i].first);
      __builtin_prefetch(probe.cells->rows() + ranges[i].second);
    }
  }

  static std::size_t EntriesIn(std::span<const Range> ranges) {
    std::size_t count = 0;
    for (const auto& [first, end] : ranges) count += end - first;
    return count;
  }

  // Each bucket's entries are in row order, so a portion is a prefix of each bucket, up to a row
  // number that grows fourfold.
  void VisitInPortions(std::uint32_t owner, const Probe& probe, std::vector<std::uint32_t>& rows,
                       absl::FunctionRef<bool(std::uint32_t)> wants_more, Visitor visit) const {
    constexpr std::size_t kFirstPortion = 32;
    std::vector<Range> covered;
    probe.cells->Cover(probe.centre, probe.reach, points_->period(), covered);
    std::vector<Range> buckets;
    for (const auto& [first, end] : covered) {
      for (std::uint32_t bucket = first; bucket < end; ++bucket)
        buckets.emplace_back(bucket, bucket + 1);
    }
    probe.cells->Locate(buckets);
    std::vector<Range> portion;
    for (std::size_t end_row = points_->places().size() * kFirstPortion / EntriesIn(buckets);
         EntriesIn(buckets) > 0 && wants_more(owner); end_row *= 4) {
      portion.clear();
      for (auto& [next, end] : buckets) {
        const std::uint32_t first = next;
        while (next < end && probe.cells->rows()[next] < end_row) ++next;
        portion.emplace_back(first, next);
      }
      const auto [found, within] = Collect(probe, portion, rows);
      std::sort(rows.begin(), rows.begin() + found);
      visit(owner, {rows.data(), found}, found == within);
    }
  }

  Found Collect(const Probe& probe, std::span<const Range> ranges,
                std::vector<std::uint32_t>& rows) const {
    return Collect(
        probe, ranges, probe.cells->places(),
        [numbers = probe.cells->rows()](std::uint32_t entry) { return numbers[entry]; }, rows);
  }

  // Collects the rows of the places within a probe's reach. The result doesn't depend on the grid.
  template <class F>
  Found Collect(const Probe& probe, std::span<const Range> ranges, const Place* places, F row_of,
                std::vector<std::uint32_t>& rows) const {
    std::size_t found = 0;
    const Point centre = probe.centre;
    const Point reach = probe.reach;
    const Point period = points_->period();
    const auto scan = [&](auto is_within) {
      for (const auto& [first, end] : ranges) {
        Spend(end - first);
        if (rows.size() < found + end - first)
          rows.resize(std::max(2 * rows.size(), found + end - first));
        std::uint32_t* const out = rows.data();
        for (std::uint32_t entry = first, last = end; entry < last; ++entry) {
          Point gaps;
          for (std::size_t axis = 0; axis < kAxes; ++axis) {
            const double direct = std::abs(places[entry][axis] - centre[axis]);
            gaps[axis] = std::min(direct, period[axis] - direct);
          }
          out[found] = row_of(entry);
          found += is_within(gaps) ? 1 : 0;
        }
      }
    };
    const double square = reach[0] * reach[0];
    std::size_t within = 0;
    if (plan_.metric == JoinPlan::Metric::kBall && std::isfinite(square)) {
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
  const Search search_;
  const std::shared_ptr<const Points> points_;
  Point inner_reach_;  // The greatest inner reach of any row.
};

}  // namespace

std::unique_ptr<Finder> MakeGridFinder(const JoinPlan& plan, const Coordinates& coordinates,
                                       DerivedCache::Entry& entry, Search search,
                                       Evaluator& evaluator) {
  return WithPointSetOf(plan, [&]<std::size_t kAxes, class Real>() -> std::unique_ptr<Finder> {
    return std::make_unique<GridFinder<kAxes, Real>>(plan, coordinates, entry, search, evaluator);
  });
}

std::unique_ptr<Finder> MakeGridFinder(const JoinPlan& plan, const std::vector<Piece>& pieces,
                                       Evaluator& evaluator) {
  const Coordinates coordinates = Coordinates::OfAxes(plan, pieces, evaluator);
  return MakeGridFinder(plan, coordinates, *coordinates.EntryFor(kPointSetName, evaluator),
                        Search::kByGrid, evaluator);
}

}  // namespace orrery::internal

#include "plan/grid_plan.h"

#include <algorithm>

#include "eval/kernels.h"

namespace orrery::internal {
namespace {

using Axis = JoinPlan::Axis;
using Key = JoinPlan::Key;
using Metric = JoinPlan::Metric;

constexpr std::size_t kMostAxes = 3;

// The node without the conversions to f64 that a comparison or a sum has put around it.
const NodePtr& Bare(const NodePtr& node) {
  return node->kernel == kernels::Store && node->lane == Lane::kF64 ? Bare(node->args[0]) : node;
}

bool IsCentre(const NodePtr& outer, Centre centre) {
  return centre == Centre::kOuter ? outer->of_outer : centre == Centre::kAny || outer->uniform;
}

// A term `measure < reach`, or `<=`.
struct Bound {
  const NodePtr& measure;
  Key reach;
  bool strict;
};

bool IsComparison(const Node& term) {
  return (term.kernel == kernels::Less || term.kernel == kernels::LessOrEqual) &&
         IsNumber(term.args[0]->lane);
}

std::optional<Bound> BoundOf(const Node& term, Centre centre) {
  if (!IsComparison(term)) return std::nullopt;
  const NodePtr& most = term.args[1];
  const std::optional<Key> reach = IsOuter(most)                        ? Key{nullptr, most}
                                   : IsInner(most)                      ? Key{most, nullptr}
                                   : Bare(most)->kernel == kernels::Add ? Sides(*Bare(most))
                                                                        : std::nullopt;
  if (!reach.has_value() || (centre == Centre::kUniform && !most->uniform)) return std::nullopt;
  return Bound{Bare(term.args[0]), *reach, term.kernel == kernels::Less};
}

std::optional<Axis> AxisOf(const Node& gap, const Bound& bound, Centre centre) {
  const bool ring = gap.kernel == kernels::ShorterWay;
  const Node& difference = ring ? *gap.args[0] : gap;
  const std::optional<Key> sides =
      difference.kernel == kernels::Subtract ? Sides(difference) : std::nullopt;
  if (!sides.has_value() || !IsCentre(sides->outer, centre) || (ring && !gap.args[1]->uniform))
    return std::nullopt;
  return Axis{.inner = sides->inner,
              .centre = sides->outer,
              .reach = bound.reach,
              .period = ring ? gap.args[1] : nullptr,
              .strict = bound.strict};
}

void AddSummands(const NodePtr& sum, std::vector<const Node*>& summands) {
  const Node& bare = *Bare(sum);
  if (bare.kernel != kernels::Add) return summands.push_back(&bare);
  for (const NodePtr& arg : bare.args) AddSummands(arg, summands);
}

// The differences that distance() or norm() squares. Empty for any other node, since only those
// functions make a Square.
std::vector<const Node*> GapsOfDistance(const Node& node) {
  std::vector<const Node*> gaps;
  if (node.kernel == kernels::Sqrt) AddSummands(node.args[0], gaps);
  for (const Node*& gap : gaps) {
    if (gap->kernel != kernels::Square) return {};
    gap = gap->args[0].get();
  }
  return gaps;
}

// The argument of abs(), or the difference in a one-dimensional distance. Otherwise null.
const Node* GapOfLength(const Node& node) {
  if (node.kernel == kernels::Abs) return node.args[0].get();
  const std::vector<const Node*> gaps = GapsOfDistance(node);
  return gaps.size() == 1 ? gaps[0] : nullptr;
}

// Skips gaps that can't be an axis. That is safe, since each gap alone is a lower bound on the
// measure.
bool AddAxes(const std::vector<const Node*>& gaps, const Bound& bound, Centre centre,
             JoinPlan& plan) {
  for (const Node* gap : gaps) {
    const std::optional<Axis> axis = AxisOf(*gap, bound, centre);
    if (axis.has_value() && plan.axes.size() < kMostAxes) plan.axes.push_back(*axis);
  }
  return !plan.axes.empty();
}

// Empty unless the measure is a length, or a sum of lengths.
std::vector<const Node*> GapsOfLengths(const NodePtr& measure) {
  std::vector<const Node*> gaps;
  AddSummands(measure, gaps);
  for (const Node*& gap : gaps) {
    if ((gap = GapOfLength(*gap)) == nullptr) return {};
  }
  return gaps;
}

}  // namespace

bool PlanBall(const Terms& terms, Centre centre, JoinPlan& plan) {
  for (const NodePtr& term : terms.list) {
    const std::optional<Bound> bound = BoundOf(*term, centre);
    if (!bound.has_value()) continue;
    const std::vector<const Node*> gaps = GapsOfDistance(*bound->measure);
    if (!AddAxes(gaps, *bound, centre, plan)) continue;
    plan.used = {term};
    plan.metric = Metric::kBall;
    plan.whole_ball = bound->reach.inner == nullptr && plan.axes.size() == gaps.size();
    if (plan.whole_ball && terms.whole &&
        std::ranges::none_of(terms.list, [](const NodePtr& any) { return any->fallible; })) {
      std::erase_if(plan.unsettled.emplace(terms.list), [&](const NodePtr& other) {
        return other == term || IsInner(other) || IsOuter(other);
      });
    }
    return true;
  }
  return false;
}

bool PlanBox(const Terms& terms, Centre centre, JoinPlan& plan) {
  std::vector<std::pair<Axis, std::vector<NodePtr>>> found;
  for (const NodePtr& term : terms.list) {
    if (!IsComparison(*term)) continue;
    if (const auto bound = BoundOf(*term, centre);
        bound && bound->measure->kernel == kernels::Abs) {
      if (const std::optional<Axis> near = AxisOf(*bound->measure->args[0], *bound, centre))
        found.push_back({*near, {term}});
    }
    const std::optional<Key> sides = Sides(*term);
    if (!sides.has_value() || !IsCentre(sides->outer, centre)) continue;
    auto same = std::find_if(found.begin(), found.end(), [&](const auto& other) {
      return other.first.centre == nullptr &&
             SameNode(*Bare(other.first.inner), *Bare(sides->inner));
    });
    if (same == found.end()) same = found.insert(same, {Axis{sides->inner}, {}});
    (sides->inner == term->args[0] ? same->first.high : same->first.low) = sides->outer;
    same->second.push_back(term);
  }
  for (const auto& [axis, bounds] : found) {
    if (plan.axes.size() == kMostAxes ||
        (axis.centre == nullptr && (axis.low == nullptr || axis.high == nullptr)))
      continue;
    plan.axes.push_back(axis);
    plan.used.insert(plan.used.end(), bounds.begin(), bounds.end());
  }
  return !plan.axes.empty();
}

bool PlanSumOfGaps(const Terms& terms, Centre centre, JoinPlan& plan) {
  for (const NodePtr& term : terms.list) {
    const std::optional<Bound> bound = BoundOf(*term, centre);
    if (!bound.has_value()) continue;
    const std::vector<const Node*> gaps = GapsOfLengths(bound->measure);
    JoinPlan sum;
    if (gaps.size() < 2 || !AddAxes(gaps, *bound, centre, sum)) continue;
    plan.axes = std::move(sum.axes);
    plan.used = {term};
    plan.metric = Metric::kSum;
    return true;
  }
  return false;
}

std::optional<JoinPlan::Geometric> GeometricOf(const Terms& terms, const JoinPlan& plan) {
  JoinPlan::Geometric geometric{Lane::kNull, nullptr};
  std::size_t gaps = 0;
  for (const NodePtr& term : terms.list) {
    if (std::ranges::count(plan.used, term) > 0) {
      const std::optional<Bound> bound = BoundOf(*term, Centre::kOuter);
      if (!bound.has_value() || !term->args[1]->uniform) return std::nullopt;
      geometric.lane = bound->measure->lane;
      gaps += (plan.metric == Metric::kBall ? GapsOfDistance(*bound->measure)
                                            : GapsOfLengths(bound->measure))
                  .size();
    } else if (geometric.other_than == nullptr && OtherThan(*term) != nullptr &&
               OtherThan(*term)->op == Node::Op::kOuter) {
      geometric.other_than = OtherThan(*term);
    } else if (term->fallible || !IsInner(term)) {
      return std::nullopt;
    }
  }
  const bool centred =
      std::ranges::all_of(plan.axes, [](const Axis& axis) { return axis.centre != nullptr; });
  return terms.whole && centred && gaps == plan.axes.size() ? std::optional(geometric)
                                                            : std::nullopt;
}

}  // namespace orrery::internal

#include "plan/join_plan.h"

#include <algorithm>
#include <optional>

#include "eval/kernels.h"

namespace orrery::internal {
namespace {

using Axis = JoinPlan::Axis;
using Key = JoinPlan::Key;

constexpr std::size_t kMostAxes = 3;
constexpr std::size_t kMostTerms = 64;

bool IsInner(const NodePtr& node) { return node->of_row && !node->of_outer; }
bool IsOuter(const NodePtr& node) { return !node->of_row; }

void AddTerms(const NodePtr& condition, std::vector<NodePtr>& terms) {
  if (condition->op != Node::Op::kAnd && terms.size() < kMostTerms) terms.push_back(condition);
  if (condition->op != Node::Op::kAnd) return;
  for (const NodePtr& term : condition->args) AddTerms(term, terms);
}

// Without the conversions to f64 that a comparison or a sum has put around it.
const NodePtr& Bare(const NodePtr& node) {
  return node->kernel == kernels::Store && node->lane == Lane::kF64 ? Bare(node->args[0]) : node;
}

// The two arguments, if one is inner and the other outer.
std::optional<Key> Sides(const Node& node) {
  if (IsInner(node.args[0]) && IsOuter(node.args[1])) return Key{node.args[0], node.args[1]};
  if (IsInner(node.args[1]) && IsOuter(node.args[0])) return Key{node.args[1], node.args[0]};
  return std::nullopt;
}

std::optional<Key> ReachOf(const NodePtr& bound) {
  if (IsOuter(bound)) return Key{nullptr, bound};
  if (IsInner(bound)) return Key{bound, nullptr};
  return Bare(bound)->kernel == kernels::Add ? Sides(*Bare(bound)) : std::nullopt;
}

std::optional<Axis> AxisOf(const Node& gap, const Key& reach) {
  const bool ring = gap.kernel == kernels::ShorterWay;
  const Node& difference = ring ? *gap.args[0] : gap;
  const std::optional<Key> sides =
      difference.kernel == kernels::Subtract ? Sides(difference) : std::nullopt;
  if (!sides.has_value() || !sides->outer->of_outer || (ring && !gap.args[1]->uniform))
    return std::nullopt;
  return Axis{.inner = sides->inner,
              .centre = sides->outer,
              .reach = reach,
              .period = ring ? gap.args[1] : nullptr};
}

// Some of a distance's axes bound it from below, so those that don't fit are passed over.
void AddAxes(const NodePtr& squares, const Key& reach, std::vector<Axis>& axes) {
  const Node& node = *Bare(squares);
  if (node.kernel == kernels::Add) {
    for (const NodePtr& part : node.args) AddAxes(part, reach, axes);
  } else if (const std::optional<Axis> axis = AxisOf(*node.args[0], reach);
             axis.has_value() && axes.size() < kMostAxes) {
    axes.push_back(*axis);
  }
}

// Only distance() makes a Square.
bool IsSumOfSquares(const NodePtr& node) {
  const Node& bare = *Bare(node);
  return bare.kernel == kernels::Square ||
         (bare.kernel == kernels::Add && IsSumOfSquares(bare.args[0]) &&
          IsSumOfSquares(bare.args[1]));
}

std::size_t CountSquares(const NodePtr& sum) {
  const Node& bare = *Bare(sum);
  return bare.kernel == kernels::Add ? CountSquares(bare.args[0]) + CountSquares(bare.args[1]) : 1;
}

bool IsBound(const Node& term) {
  return (term.kernel == kernels::Less || term.kernel == kernels::LessOrEqual) &&
         IsNumber(term.args[0]->lane);
}

bool PlanBall(const std::vector<NodePtr>& terms, JoinPlan& plan) {
  for (const NodePtr& term : terms) {
    if (!IsBound(*term)) continue;
    const Node& measure = *Bare(term->args[0]);
    const std::optional<Key> reach = ReachOf(term->args[1]);
    if (!reach.has_value() || measure.kernel != kernels::Sqrt || !IsSumOfSquares(measure.args[0]))
      continue;
    AddAxes(measure.args[0], *reach, plan.axes);
    if (plan.axes.empty()) continue;
    plan.used = {term->span};
    const bool whole = reach->inner == nullptr && plan.axes.size() == CountSquares(measure.args[0]);
    if (whole && terms.size() < kMostTerms &&
        std::none_of(terms.begin(), terms.end(),
                     [](const NodePtr& any) { return any->fallible; })) {
      std::erase_if(plan.unsettled.emplace(terms), [&](const NodePtr& other) {
        return other == term || IsInner(other) || IsOuter(other);
      });
    }
    return plan.ball = true;
  }
  return false;
}

bool PlanBox(const std::vector<NodePtr>& terms, JoinPlan& plan) {
  std::vector<std::pair<Axis, std::vector<Span>>> found;
  for (const NodePtr& term : terms) {
    if (!IsBound(*term)) continue;
    const Node& measure = *Bare(term->args[0]);
    const std::optional<Key> reach = ReachOf(term->args[1]);
    const auto near = measure.kernel == kernels::Abs && reach.has_value()
                          ? AxisOf(*measure.args[0], *reach)
                          : std::nullopt;
    if (near.has_value()) found.push_back({*near, {term->span}});
    const std::optional<Key> sides = Sides(*term);
    if (!sides.has_value() || !sides->outer->of_outer) continue;
    auto same = std::find_if(found.begin(), found.end(), [&](const auto& other) {
      return other.first.centre == nullptr &&
             SameNode(*Bare(other.first.inner), *Bare(sides->inner));
    });
    if (same == found.end()) same = found.insert(same, {Axis{sides->inner}, {}});
    (sides->inner == term->args[0] ? same->first.high : same->first.low) = sides->outer;
    same->second.push_back(term->span);
  }
  for (const auto& [axis, spans] : found) {
    if (plan.axes.size() == kMostAxes ||
        (axis.centre == nullptr && (axis.low == nullptr || axis.high == nullptr)))
      continue;
    plan.axes.push_back(axis);
    plan.used.insert(plan.used.end(), spans.begin(), spans.end());
  }
  return !plan.axes.empty();
}

}  // namespace

JoinPlan PlanJoin(const Cover& cover) {
  JoinPlan plan;
  std::vector<NodePtr> terms;
  if (cover.where != nullptr) AddTerms(cover.where, terms);
  std::vector<Span> equalities;
  for (const NodePtr& term : terms) {
    if (!term->fallible && IsInner(term)) plan.inner_terms.push_back(term);
    if (!term->fallible && IsOuter(term)) plan.outer_terms.push_back(term);
    const std::optional<Key> sides = term->kernel == kernels::Equal ? Sides(*term) : std::nullopt;
    if (!sides.has_value() || !sides->outer->of_outer) continue;
    plan.keys.push_back(*sides);
    equalities.push_back(term->span);
  }
  // A key such as a team or a species leaves more rows than a neighbourhood does, but an entity
  // few.
  const bool by_entity = std::any_of(plan.keys.begin(), plan.keys.end(), [](const Key& key) {
    return key.inner->lane == Lane::kEntity;
  });
  if (!by_entity && (PlanBall(terms, plan) ||
                     (PlanBox(terms, plan) && (plan.keys.empty() || plan.axes.size() > 1)))) {
    plan.kind = JoinPlan::Kind::kGrid;
  } else if (!plan.keys.empty()) {
    plan.kind = JoinPlan::Kind::kHash;
    plan.used = equalities;
  }
  return plan;
}

}  // namespace orrery::internal

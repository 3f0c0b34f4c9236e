#include "plan/search_plan.h"

#include <algorithm>
#include <map>

#include "orrery/internal/interrupt.h"
#include "plan/access_plan.h"
#include "plan/grid_plan.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;
using Dimension = SearchPlan::Dimension;
using Origin = SearchPlan::Source;

// What a value in an index may read besides its own entity, from the least to the most.
enum class Reads { kInputs, kResources, kVariables };

// Whether the node's value changes only if its own entity is written, or one of
// SearchPlan::settings changes.
bool IsOfOwnEntity(const Node& node, Reads reads) {
  Spend(8);
  if (node.draws || node.followed || node.keyed || IsSubquery(node) || node.relation != nullptr ||
      node.op == Op::kMarked || (node.op == Op::kResource && reads < Reads::kResources) ||
      (node.op == Op::kVariable && reads < Reads::kVariables))
    return false;
  return std::ranges::all_of(node.args,
                             [&](const NodePtr& arg) { return IsOfOwnEntity(*arg, reads); });
}

void AddSettings(const NodePtr& node, std::vector<NodePtr>& settings) {
  if (node == nullptr) return;
  if (node->op == Op::kInput || node->op == Op::kResource || node->op == Op::kVariable)
    return settings.push_back(node);
  for (const NodePtr& arg : node->args) AddSettings(arg, settings);
}

class SearchPlanner {
 public:
  SearchPlanner(const BoundSelect& select, bool picks, const Catalog& catalog)
      : select_(select),
        cover_(select.cover),
        picks_(picks),
        catalog_(catalog),
        terms_(cover_.where) {}

  SearchPlan Run() && {
    if (!cover_.entities) {
      plan_.source = Origin::kOnce;
    } else if (terms_.whole && !PlanHandle()) {
      PlanIndex();
    }
    if (!terms_.whole) terms_.list = {cover_.where};
    for (const NodePtr& term : terms_.list) {
      if (plan_.other_than == nullptr && cover_.entities && OtherThan(*term) != nullptr) {
        plan_.other_than = OtherThan(*term);
      } else if (std::ranges::count(used_, term) > 0) {
        plan_.settled.push_back(term);
      } else {
        (IsOuter(term) && !term->fallible ? plan_.guards : plan_.remaining).push_back(term);
      }
    }
    if (picks_) PlanLottery();
    AddSettings(plan_.inner_reach, plan_.settings);
    for (const NodePtr& term : plan_.filter) AddSettings(term, plan_.settings);
    for (const Dimension& dimension : plan_.dimensions)
      AddSettings(dimension.inner, plan_.settings);
    return std::move(plan_);
  }

 private:
  static std::optional<JoinPlan::Key> Equality(const Node& term) {
    return term.kernel == kernels::Equal ? Sides(term) : std::nullopt;
  }

  bool PlanHandle() {
    for (const NodePtr& term : terms_.list) {
      const std::optional<JoinPlan::Key> sides = Equality(*term);
      if (!sides.has_value() || sides->inner->op != Op::kId || sides->inner->followed) continue;
      plan_.source = Origin::kHandle;
      plan_.handle = sides->outer;
      used_ = {term};
      return true;
    }
    return false;
  }

  // Whether the world's own look-up can be used, and is likely to leave few rows.
  bool PrefersLookUp(bool has_axes) const {
    const Access& access = cover_.access;
    if (access.kind != Access::Kind::kLookUp) return false;
    const auto plain = [](const Access::Probe& probe) { return !HasSubquery(*probe.source); };
    return std::ranges::all_of(access.probes, plain) &&
           std::ranges::all_of(access.keys, [&](const Access::KeyProbe& key) {
             return (!has_axes || catalog_[key.component].schema().indexes[key.index].unique) &&
                    std::ranges::all_of(
                        key.parts, [&](auto& part) { return std::ranges::all_of(part, plain); });
           });
  }

  void PlanIndex() {
    if (!PlanReals(PlanBall) && !PlanIntegers() && !PlanReals(PlanBox)) PlanReals(PlanSumOfGaps);
    if (PrefersLookUp(!plan_.dimensions.empty())) {
      plan_ = {};
      used_.clear();
      plan_.source = Origin::kLookUp;
      return;
    }
    for (const NodePtr& term : terms_.list) {
      if (std::ranges::count(used_, term) > 0) continue;
      if (term->of_row && IsOfOwnEntity(*term, Reads::kInputs) && OtherThan(*term) == nullptr) {
        plan_.filter.push_back(used_.emplace_back(term));
        continue;
      }
      const std::optional<JoinPlan::Key> sides = Equality(*term);
      if (!sides.has_value() || sides->inner->lane != sides->outer->lane ||
          !IsOfOwnEntity(*sides->inner, Reads::kResources) ||
          plan_.dimensions.size() == SearchPlan::kMostDimensions)
        continue;
      plan_.dimensions.insert(plan_.dimensions.begin(),
                              {Dimension::Kind::kKey, sides->inner, {{sides->outer}}});
      // The index holds only a hash of text, so a text term must still be tested.
      if (!IsText(sides->inner->lane)) used_.push_back(term);
    }
    if (!plan_.dimensions.empty() || !plan_.filter.empty() || cover_.predicate.by_row())
      plan_.source = Origin::kIndex;
  }

  bool PlanReals(bool (*planner)(const Terms&, Centre, JoinPlan&)) {
    JoinPlan grid;
    if (!planner(terms_, Centre::kAny, grid)) return false;
    std::vector<Dimension> dimensions;
    NodePtr inner_reach;
    for (const JoinPlan::Axis& axis : grid.axes) {
      const NodePtr& reach = axis.reach.inner;
      if (!IsOfOwnEntity(*axis.inner, Reads::kVariables) || !IsNumber(axis.inner->lane) ||
          (reach != nullptr && (!IsOfOwnEntity(*reach, Reads::kResources) ||
                                (inner_reach != nullptr && !SameNode(*reach, *inner_reach)))))
        return false;
      if (reach != nullptr) inner_reach = reach;
      dimensions.push_back({Dimension::Kind::kReal, axis.inner, {}, axis.period});
      dimensions.back().bounds =
          axis.centre != nullptr
              ? std::vector<SearchPlan::Bound>{{axis.reach.outer, true, false, axis.centre}}
              : std::vector<SearchPlan::Bound>{{axis.low, false}, {axis.high, true}};
    }
    plan_.dimensions = std::move(dimensions);
    plan_.inner_reach = inner_reach;
    plan_.ball = grid.metric == JoinPlan::Metric::kBall;
    plan_.whole_ball = grid.whole_ball;
    plan_.always_sure = !grid.whole_ball;
    if (grid.whole_ball) used_ = grid.used;
    return true;
  }

  // For a term that compares i64s: the inner value and its bound.
  static std::optional<Dimension> IntegerBound(const Node& term) {
    const bool strict = term.kernel == kernels::Less;
    if ((!strict && term.kernel != kernels::LessOrEqual) || term.args[0]->lane != Lane::kInt ||
        term.args[1]->lane != Lane::kInt)
      return std::nullopt;
    if (const std::optional<JoinPlan::Key> sides = Sides(term);
        sides.has_value() && IsOfOwnEntity(*sides->inner, Reads::kResources)) {
      return Dimension{Dimension::Kind::kInteger,
                       sides->inner,
                       {{sides->outer, sides->inner == term.args[0], strict}}};
    }
    const Node& length = *term.args[0];
    if (length.kernel != kernels::Abs || length.args[0]->kernel != kernels::Subtract ||
        !IsOuter(term.args[1]))
      return std::nullopt;
    const std::optional<JoinPlan::Key> sides = Sides(*length.args[0]);
    if (!sides.has_value() || !IsOfOwnEntity(*sides->inner, Reads::kResources)) return std::nullopt;
    return Dimension{
        Dimension::Kind::kInteger, sides->inner, {{term.args[1], true, strict, sides->outer}}};
  }

  bool PlanIntegers() {
    constexpr std::size_t kMostAxes = 3;
    std::vector<std::pair<Dimension, std::vector<NodePtr>>> found;
    for (const NodePtr& term : terms_.list) {
      const std::optional<Dimension> one = IntegerBound(*term);
      if (!one.has_value() || IsOfOwnEntity(*term, Reads::kInputs)) continue;
      auto same = std::ranges::find_if(
          found, [&](auto& other) { return SameNode(*other.first.inner, *one->inner); });
      if (same == found.end()) same = found.insert(same, {{one->kind, one->inner, {}}, {}});
      same->first.bounds.push_back(one->bounds[0]);
      same->second.push_back(term);
    }
    for (auto& [dimension, terms] : found) {
      const auto lower = [](const SearchPlan::Bound& bound) {
        return !bound.upper || bound.centre != nullptr;
      };
      if (plan_.dimensions.size() == kMostAxes || std::ranges::none_of(dimension.bounds, lower) ||
          std::ranges::none_of(dimension.bounds, &SearchPlan::Bound::upper))
        continue;
      plan_.dimensions.push_back(std::move(dimension));
      used_.insert(used_.end(), terms.begin(), terms.end());
    }
    return !plan_.dimensions.empty();
  }

  void PlanLottery() {
    const bool weighted = select_.values.size() > 1;
    if ((plan_.source != Origin::kIndex && plan_.source != Origin::kScan) ||
        !plan_.dimensions.empty() || !plan_.remaining.empty() ||
        (weighted && !IsOfOwnEntity(*select_.values[1], Reads::kVariables)))
      return;
    plan_.source = Origin::kLottery;
    if (weighted) AddSettings(select_.values[1], plan_.settings);
  }

  const BoundSelect& select_;
  const Cover& cover_;
  const bool picks_;
  const Catalog& catalog_;
  Terms terms_;
  std::vector<NodePtr> used_;
  SearchPlan plan_;
};

void ReadRegisters(NodePtr& node, std::span<const std::uint32_t> registers,
                   std::map<NodePtr, NodePtr>& done) {
  if (node == nullptr || !node->of_outer) return;
  const auto [known, fresh] = done.try_emplace(node);
  if (fresh) {
    Spend(256);
    Node local = *node;
    for (NodePtr& arg : local.args) ReadRegisters(arg, registers, done);
    if (local.op == Op::kOuter) {
      local.op = Op::kVariable;
      local.number = registers[local.number];
    }
    local.of_outer = local.draws;
    local.of_variable = true;
    local.uniform = !local.of_row && std::ranges::all_of(local.args, &Node::uniform);
    known->second = std::make_shared<const Node>(std::move(local));
  }
  node = known->second;
}

}  // namespace

SearchPlan PlanSearch(const BoundSelect& select, bool picks, const Catalog& catalog) {
  return SearchPlanner(select, picks, catalog).Run();
}

BoundSelect ForOneRow(BoundSelect select, std::span<const std::uint32_t> registers,
                      const Catalog& catalog) {
  std::map<NodePtr, NodePtr> done;
  const auto rewrite = [&](NodePtr& node) { ReadRegisters(node, registers, done); };
  rewrite(select.cover.where);
  rewrite(select.having);
  std::ranges::for_each(select.keys, rewrite);
  std::ranges::for_each(select.values, rewrite);
  for (Aggregate& aggregate : select.aggregates) {
    rewrite(aggregate.argument);
    rewrite(aggregate.second);
  }
  select.in_row_order = true;
  select.cover.access = PlanAccess(select.cover, catalog);
  return select;
}

}  // namespace orrery::internal

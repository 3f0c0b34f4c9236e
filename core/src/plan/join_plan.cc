#include "plan/join_plan.h"

#include <algorithm>

#include "eval/kernels.h"
#include "plan/grid_plan.h"
#include "plan/stored_fields.h"

namespace orrery::internal {
namespace {

using Key = JoinPlan::Key;
using Probing = JoinPlan::Probing;

// A term `inner = outer`.
struct Equality {
  Key sides;
  NodePtr term;
};

bool IsId(const Node& node) { return node.op == Node::Op::kId && !node.followed; }

std::optional<Probing> ByWalk(const Terms& terms) {
  for (const NodePtr& term : terms.list) {
    const auto& args = term->args;
    if (term->op == Node::Op::kRelated && IsId(*args[0]) && term->of_outer && IsOuter(args[1]) &&
        IsOuter(args.back()))
      return Probing{.by = Probing::By::kWalk, .values = {term}, .used = {term}};
  }
  return std::nullopt;
}

std::optional<Probing> WithIndex(const ComponentType& type, std::size_t index,
                                 const std::vector<Equality>& equalities) {
  Probing probing{Probing::By::kIndex, {}, type.id, index};
  for (const IndexKey::Part part : type.keys[index].parts()) {
    const auto given = std::ranges::find_if(equalities, [&](const Equality& equality) {
      const Node* field = StoredFieldOf(*equality.sides.inner);
      return field != nullptr && field->component == type.id && field->offset == part.offset;
    });
    if (given == equalities.end()) return std::nullopt;
    probing.values.push_back(given->sides.outer);
    probing.used.push_back(given->term);
  }
  const bool correlated =
      std::ranges::any_of(probing.values, [](const NodePtr& value) { return value->of_outer; });
  return correlated ? std::optional(probing) : std::nullopt;
}

// Chooses a unique index, or else one that has every key of the hash join. With fewer keys, the
// hash join is faster.
std::optional<Probing> ByIndex(const std::vector<Equality>& equalities, const JoinPlan& plan,
                               const Catalog& catalog) {
  std::optional<Probing> found;
  for (const Equality& equality : equalities) {
    const Node* field = StoredFieldOf(*equality.sides.inner);
    if (field == nullptr || catalog[field->component].is_family()) continue;
    const ComponentType& type = catalog[field->component];
    for (std::size_t i = 0; i < type.keys.size(); ++i) {
      std::optional<Probing> probing = WithIndex(type, i, equalities);
      if (!probing.has_value()) continue;
      if (type.schema().indexes[i].unique) return probing;
      const auto keys = std::ranges::count_if(probing->values,
                                              [](const NodePtr& value) { return value->of_outer; });
      if (plan.kind == JoinPlan::Kind::kHash && keys >= std::ssize(plan.keys))
        found = std::move(probing);
    }
  }
  return found;
}

std::optional<Probing> ByEntity(const std::vector<Equality>& equalities, const Catalog& catalog) {
  for (const auto& [sides, term] : equalities) {
    if (!sides.outer->of_outer) continue;
    if (IsId(*sides.inner))
      return Probing{.by = Probing::By::kId, .values = {sides.outer}, .used = {term}};
    if (const std::optional<std::size_t> slot = RefSlotOf(*sides.inner, catalog))
      return Probing{Probing::By::kRef, {sides.outer}, sides.inner->component, *slot, {term}};
  }
  return std::nullopt;
}

void PlanProbing(const Cover& cover, const Terms& terms, const std::vector<Equality>& equalities,
                 const Catalog& catalog, JoinPlan& plan) {
  plan.probing = ByWalk(terms);
  if (!plan.probing.has_value()) plan.probing = ByIndex(equalities, plan, catalog);
  // Whether this probing is used depends on row counts, so allow it only if the WHERE can't fail.
  if (!plan.probing.has_value() && !equalities.empty() && !cover.where->fallible)
    plan.probing = ByEntity(equalities, catalog);
  if (!plan.probing.has_value()) return;
  std::vector<NodePtr>& remaining = plan.probing->remaining = terms.list;
  if (plan.probing->by == Probing::By::kWalk) std::erase(remaining, plan.probing->values[0]);
  // Test fallible terms last, so that they fail only for rows that any other plan would test too.
  std::stable_partition(remaining.begin(), remaining.end(),
                        [](const NodePtr& term) { return !term->fallible; });
  if (!terms.whole) remaining.push_back(cover.where);
}

bool PlanGrid(const Terms& terms, JoinPlan& plan) {
  if (PlanBall(terms, Centre::kOuter, plan)) return true;
  if (PlanBox(terms, Centre::kOuter, plan) && (plan.keys.empty() || plan.axes.size() > 1))
    return true;
  if (!PlanSumOfGaps(terms, Centre::kOuter, plan)) return false;
  // Keep the hash join if another term can fail. Earlier releases used it here, and a term must not
  // fail for rows that they skipped.
  return plan.keys.empty() || std::ranges::none_of(terms.list, [&](const NodePtr& term) {
           return term->fallible && term != plan.used[0];
         });
}

}  // namespace

JoinPlan PlanJoin(const Cover& cover, const Catalog& catalog) {
  JoinPlan plan;
  const Terms terms(cover.where);
  std::vector<Equality> equalities;
  std::vector<NodePtr> key_terms;
  for (const NodePtr& term : terms.list) {
    if (!term->fallible && IsInner(term)) plan.inner_terms.push_back(term);
    if (!term->fallible && IsOuter(term)) plan.outer_terms.push_back(term);
    const std::optional<Key> sides = term->kernel == kernels::Equal ? Sides(*term) : std::nullopt;
    if (!sides.has_value()) continue;
    equalities.push_back({*sides, term});
    if (!sides->outer->of_outer) continue;
    plan.keys.push_back(*sides);
    key_terms.push_back(term);
  }
  // Prefer a grid unless a key is an entity. A key such as a team or a species matches more rows
  // than a neighbourhood does, but an entity matches few.
  const bool by_entity = std::any_of(plan.keys.begin(), plan.keys.end(), [](const Key& key) {
    return key.inner->lane == Lane::kEntity;
  });
  if (!by_entity && PlanGrid(terms, plan)) {
    plan.kind = JoinPlan::Kind::kGrid;
    plan.geometric = GeometricOf(terms, plan);
  } else if (!plan.keys.empty()) {
    plan.kind = JoinPlan::Kind::kHash;
    plan.used = key_terms;
  }
  PlanProbing(cover, terms, equalities, catalog, plan);
  return plan;
}

std::optional<JoinPlan> PlanNearPoint(const Cover& cover) {
  JoinPlan plan;
  const Terms terms(cover.where);
  // A box needs two axes or more, since a range over one value is seldom spatial.
  const bool near = PlanBall(terms, Centre::kUniform, plan) ||
                    (PlanBox(terms, Centre::kUniform, plan) && plan.axes.size() > 1) ||
                    PlanSumOfGaps(terms, Centre::kUniform, plan);
  plan.kind = JoinPlan::Kind::kGrid;
  return near ? std::optional(std::move(plan)) : std::nullopt;
}

}  // namespace orrery::internal

// Splits a WHERE into terms, for the join planners.

#pragma once

#include <optional>
#include <vector>

#include "eval/kernels.h"
#include "plan/join_plan.h"

namespace orrery::internal {

inline bool IsInner(const NodePtr& node) { return node->of_row && !node->of_outer; }
inline bool IsOuter(const NodePtr& node) { return !node->of_row; }

// The two arguments, if one is inner and the other outer.
inline std::optional<JoinPlan::Key> Sides(const Node& node) {
  for (const std::size_t inner : {0, 1}) {
    if (IsInner(node.args[inner]) && IsOuter(node.args[1 - inner]))
      return JoinPlan::Key{node.args[inner], node.args[1 - inner]};
  }
  return std::nullopt;
}

// The outer entity of `id != outer.id` or the like, or null.
inline NodePtr OtherThan(const Node& term) {
  const auto sides = term.kernel == kernels::NotEqual ? Sides(term) : std::nullopt;
  const bool fits = sides.has_value() && sides->inner->op == Node::Op::kId &&
                    !sides->inner->followed && !term.fallible;
  return fits ? sides->outer : nullptr;
}

// The terms that AND joins, up to a limit.
struct Terms {
  explicit Terms(const NodePtr& condition) {
    if (condition != nullptr) Add(condition);
  }

  std::vector<NodePtr> list;
  bool whole = true;  // The list has all the terms.

 private:
  void Add(const NodePtr& condition) {
    constexpr std::size_t kMost = 64;
    if (condition->op == Node::Op::kAnd) {
      for (const NodePtr& term : condition->args) Add(term);
      return;
    }
    if (list.size() < kMost) list.push_back(condition);
    whole = list.size() < kMost;
  }
};

}  // namespace orrery::internal

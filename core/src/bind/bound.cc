#include "bind/bound.h"

namespace orrery::internal {

void ForEachExpression(const BoundSelect& select, absl::FunctionRef<void(const Node&)> visit) {
  const auto one = [&](const NodePtr& node) {
    if (node != nullptr) visit(*node);
  };
  for (const NodePtr& node : {select.cover.where, select.having, select.limit, select.offset})
    one(node);
  for (const auto* nodes : {&select.keys, &select.values}) {
    for (const NodePtr& node : *nodes) one(node);
  }
  for (const Aggregate& aggregate : select.aggregates) one(aggregate.argument);
  for (const Window& window : select.cover.windows) {
    for (const NodePtr& key : window.keys) one(key);
    if (window.aggregate.has_value()) one(window.aggregate->argument);
  }
}

}  // namespace orrery::internal

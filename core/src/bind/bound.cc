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
  const auto both = [&](const Aggregate& aggregate) {
    one(aggregate.argument);
    one(aggregate.second);
  };
  for (const Aggregate& aggregate : select.aggregates) both(aggregate);
  for (const Window& window : select.cover.windows) {
    for (const NodePtr& key : window.keys) one(key);
    if (window.aggregate.has_value()) both(*window.aggregate);
    one(window.shifted);
  }
}

}  // namespace orrery::internal

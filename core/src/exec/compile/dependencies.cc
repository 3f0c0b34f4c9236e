#include "exec/compile/dependencies.h"

#include "orrery/internal/interrupt.h"

namespace orrery::internal::vm {

void Dependencies::Add(const Node& node) {
  Spend(8);
  variables |= node.op == Node::Op::kVariable || node.op == Node::Op::kMarked;
  draws |= node.op == Node::Op::kRandom;
  if (node.component != ComponentId::kNone) reads |= MaskOf(node.component);
  if (node.relation != nullptr || node.keyed) reads = kAllComponents;
  if (IsSubquery(node) && subqueries.insert(node.number).second)
    Add(statement.subqueries[node.number].select);
  for (const NodePtr& arg : node.args) Add(*arg);
}

void Dependencies::Add(const BoundSelect& select) {
  if (select.cover.of_events()) reads |= MaskOf(select.cover.event);
  ForEachExpression(select, [&](const Node& node) { Add(node); });
  for (const NodePtr& node : {select.sample, select.sample_key}) {
    if (node != nullptr) Add(*node);
  }
}

}  // namespace orrery::internal::vm

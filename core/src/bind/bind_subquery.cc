// A subquery that says `outer.` becomes a function of what it reads of the enclosing row. Those
// values are the arguments of its node, so that all else treats them as any other operand.

#include <algorithm>

#include "bind/binder.h"

namespace orrery::internal {

using Op = Node::Op;
using Use = BoundSubquery::Use;

Operand Binder::Outer(std::uint32_t levels, Span span, Scope& scope,
                      absl::FunctionRef<Operand(Scope&)> bind) {
  // Each holds a buffer while the subquery runs.
  constexpr std::size_t kMostArguments = 1024;
  if (levels == 0) return bind(scope);
  if (scope.enclosing == nullptr)
    Reject(span, "this is worked out once, so it can't read the enclosing row");
  Operand operand = Outer(levels - 1, span, *scope.enclosing, bind);
  for (NodePtr& node : operand.nodes) {
    if (node->uniform) continue;
    const std::size_t number =
        FindNode(scope.arguments, scope.arguments.size(), *node).value_or(scope.arguments.size());
    if (number == kMostArguments)
      source_.Fail(span, Reason::kLimitExceeded, "a subquery can read at most ", kMostArguments,
                   " values of the enclosing row");
    if (number == scope.arguments.size()) scope.arguments.push_back(node);
    node = typing_.Finish({.op = Op::kOuter,
                           .lane = node->lane,
                           .scalar = node->scalar,
                           .span = span,
                           .number = static_cast<std::uint32_t>(number),
                           .uniform = false,
                           .nullable = node->nullable});
  }
  return operand;
}

// The node is that of a bool, and is not finished.
Node Binder::AddSubquery(const ast::Expr& expr, Use use, Scope& scope) {
  Scope inner{.enclosing = &scope};
  BoundSelect select = Select(*expr.select, inner);
  const bool correlated = !inner.arguments.empty();
  if (correlated && select.sample != nullptr)
    Reject(select.sample->span,
           "a subquery with outer. can't have SAMPLE; use ORDER BY random() LIMIT");
  if (correlated && !select.cover.windows.empty())
    Reject(select.cover.windows[0].span,
           "a subquery with outer. can't have a window; store its value in a statement before this "
           "one");
  Node node{.op = correlated            ? Op::kCorrelated
                  : use == Use::kSet    ? Op::kIn
                  : use == Use::kExists ? Op::kExists
                                        : Op::kSubquery,
            .lane = Lane::kBool,
            .span = expr.span,
            .args = std::move(inner.arguments),
            .number = static_cast<std::uint32_t>(subqueries_.size()),
            .nullable = use != Use::kExists,
            .fallible = true};
  if (correlated) ForEachExpression(select, [&](const Node& part) { node.draws |= part.draws; });
  subqueries_.push_back({std::move(select), use, expr.span, correlated});
  return node;
}

NodePtr Binder::InSubquery(const ast::Expr& expr, const NodePtr& value, Scope& scope) {
  Node node = AddSubquery(expr, Use::kSet, scope);
  BoundSelect& select = subqueries_.back().select;
  if (select.outputs.size() != 1 || select.outputs[0].type.length > 0) {
    Reject(expr.span, "the subquery of an IN must give one column of single values");
  }
  NodePtr& column = select.values.front();
  const Lane lane = typing_.ComparedAs(value, column, expr.span);
  column = typing_.Cast(typing_.As(column, lane), ScalarOf(lane), expr.span);
  node.args.push_back(typing_.As(value, lane));
  return typing_.Finish(std::move(node));
}

Operand Binder::Subquery(const ast::Expr& expr, Scope& scope) {
  const bool exists = expr.kind == ast::Expr::Kind::kExists;
  Node node = AddSubquery(expr, exists ? Use::kExists : Use::kValue, scope);
  if (exists) return Operand::Scalar(typing_.Finish(node));
  const BoundSelect& select = subqueries_.back().select;
  Operand result;
  for (const BoundSelect::Output& output : select.outputs) {
    if (select.outputs.size() > 1 || output.type.length > 0) {
      result.parts.push_back({select.outputs.size() > 1 ? output.name : "", output.type.length});
    }
    for (std::size_t i = output.first; i < output.first + output.type.elements(); ++i) {
      typing_.Spend(node.args.size(), expr.span);
      node.lane = select.values[i]->lane;
      node.scalar = select.values[i]->scalar;
      node.column = static_cast<std::uint32_t>(i);
      result.nodes.push_back(typing_.Finish(node));
    }
  }
  return result;
}

}  // namespace orrery::internal

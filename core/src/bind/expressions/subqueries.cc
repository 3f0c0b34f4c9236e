#include "bind/expressions/subqueries.h"

#include "bind/expressions/routines.h"
#include "bind/statements/select.h"
#include "eval/kernels.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;
using Use = BoundSubquery::Use;

// Groups `nodes`, one for each of a SELECT's values, into the shape of its outputs.
Operand OutputsOf(const BoundSelect& select, std::span<const NodePtr> nodes) {
  Operand result;
  const bool several = select.outputs.size() > 1;
  for (const BoundSelect::Output& output : select.outputs) {
    if (several || output.type.length > 0) {
      result.parts.push_back({several ? output.name : "", output.type.length, output.item,
                              several ? output.member : ""});
    }
    const auto elements = nodes.subspan(output.first, output.type.elements());
    result.nodes.insert(result.nodes.end(), elements.begin(), elements.end());
  }
  return result;
}

BoundSelect BindSubquerySelect(BindContext& context, const ast::Expr& subquery, Scope& inner) {
  if (subquery.query == nullptr) return BindSelect(context, *subquery.select, inner);
  const ast::Expr& call = *subquery.query;
  return BindQueryCall(context, call.name, {call.span, call.args, call.call}, inner);
}

Node AddSubquery(BindContext& context, BoundSelect select, Use use, Span span, Scope& inner) {
  const bool correlated = !inner.arguments.empty() || use == Use::kPick;
  if (correlated && select.sample != nullptr)
    context.Reject(select.sample->span,
                   "a subquery with outer. can't have SAMPLE; use ORDER BY random() LIMIT");
  if (correlated && !select.cover.windows.empty())
    context.Reject(
        select.cover.windows[0].span,
        "a subquery with outer. can't have a window; store its value in a statement before this "
        "one");
  Node node{.op = correlated            ? Op::kCorrelated
                  : use == Use::kSet    ? Op::kIn
                  : use == Use::kExists ? Op::kExists
                                        : Op::kSubquery,
            .lane = Lane::kBool,
            .span = span,
            .args = std::move(inner.arguments),
            .number = static_cast<std::uint32_t>(context.subqueries.size()),
            .nullable = use != Use::kExists,
            .fallible = true};
  ForEachExpression(select, [&](const Node& part) {
    node.draws |= correlated && part.draws;
    node.of_variable |= part.of_variable;
  });
  select.in_row_order = node.of_variable;
  context.subqueries.push_back({std::move(select), use, context.typing.Placed(span), correlated});
  return node;
}

// Returns an unfinished node in the bool lane.
Node AddSubquery(BindContext& context, const ast::Expr& expr, Use use, Scope& scope) {
  Scope inner{.enclosing = &scope};
  return AddSubquery(context, BindSubquerySelect(context, expr, inner), use, expr.span, inner);
}

// Rewrites a node that reads a pick's row to read the picked entity instead.
NodePtr ReadThroughPicked(BindContext& context, const NodePtr& node, const NodePtr& picked) {
  if (node->op == Op::kOuter) return picked->args[node->number];
  if (node->uniform || node->op == Op::kRandom) return node;
  if (node->op == Op::kId && !node->followed) return picked;
  Node moved = *node;
  for (NodePtr& arg : moved.args) arg = ReadThroughPicked(context, arg, picked);
  if (ReadsEntity(moved)) {
    moved.args.insert(moved.args.begin(), picked);
    moved.followed = true;
  }
  return context.typing.Finish(std::move(moved));
}

}  // namespace

Operand BindInOuterScope(BindContext& context, std::uint32_t levels, Span span, Scope& scope,
                         absl::FunctionRef<Operand(Scope&)> bind) {
  // Each argument holds a buffer while the subquery runs.
  constexpr std::size_t kMostArguments = 1024;
  if (levels == 0) return bind(scope);
  if (scope.enclosing == nullptr)
    context.Reject(span, "this is computed once, so it can't read the enclosing row");
  Operand operand = BindInOuterScope(context, levels - 1, span, *scope.enclosing, bind);
  for (NodePtr& node : operand.nodes) {
    if (node->uniform) continue;
    const std::size_t number = FindNode(context, scope.arguments, scope.arguments.size(), *node)
                                   .value_or(scope.arguments.size());
    if (number == kMostArguments)
      context.source.Fail(span, Reason::kLimitExceeded, "a subquery can read at most ",
                          kMostArguments, " values of the enclosing row");
    if (number == scope.arguments.size()) scope.arguments.push_back(node);
    node = context.typing.Finish({.op = Op::kOuter,
                                  .lane = node->lane,
                                  .scalar = node->scalar,
                                  .span = span,
                                  .number = static_cast<std::uint32_t>(number),
                                  .uniform = false,
                                  .nullable = node->nullable});
  }
  return operand;
}

// The subquery draws only an entity. The selected value is then read through that entity.
Operand BindPick(BindContext& context, const ast::Expr& expr, Scope& scope) {
  Scope inner{.enclosing = &scope};
  BoundSelect select = BindSubquerySelect(context, expr, inner);
  if (select.grouped || select.distinct || !select.order.empty() || select.limit != nullptr ||
      select.offset != nullptr || select.sample != nullptr || !select.cover.windows.empty()) {
    context.Reject(expr.span,
                   "pick() draws among entities, so it takes only WITH, WITHOUT and WHERE; put "
                   "the rest in WHERE id IN (SELECT ...)");
  }
  if (select.cover.of_events())
    context.Reject(expr.span,
                   "pick() draws among entities; for an event, use ORDER BY random() LIMIT 1");
  if (!select.cover.entities)
    context.Reject(expr.span, "pick() draws among entities, and this covers none");
  const std::vector<Operand> items = ItemsOf(OutputsOf(select, select.values));
  if (items.size() > 2 || (items.size() == 2 && items[1].nodes.size() > 1))
    context.Reject(expr.span, "pick() takes a value, and perhaps one number as its weight");
  select.values = {context.typing.Id(expr.span)};
  select.outputs = {{"id", {ScalarType::kEntity}, 0}};
  if (items.size() == 2) {
    const NodePtr given = context.typing.As(context.typing.Number(items[1].nodes[0]), Lane::kF64);
    select.values.push_back(context.typing.Coalesce(
        {context.typing.Apply(kernels::CheckWeight, Lane::kF64, {given}, given->span, true),
         context.typing.Constant(0.0, given->span, false)},
        given->span));
  }
  Node node = AddSubquery(context, std::move(select), Use::kPick, expr.span, inner);
  node.lane = Lane::kEntity;
  node.scalar = ScalarType::kEntity;
  node.args.push_back(context.typing.Random(Lane::kUInt, expr.site, 0, expr.span));
  const NodePtr picked = context.typing.Finish(std::move(node));
  Operand result = items[0];
  for (NodePtr& value : result.nodes) {
    const bool null_without =
        ReadsEntity(*value) && value->op != Op::kHas && value->op != Op::kMarked;
    value = ReadThroughPicked(context, value, picked);
    if (null_without) continue;
    value = context.typing.Case({context.typing.IsNull(picked, expr.span)},
                                {context.typing.Null(value->lane, expr.span), value}, expr.span);
  }
  return result;
}

NodePtr BindInSubquery(BindContext& context, const ast::Expr& expr, const NodePtr& value,
                       Scope& scope) {
  Node node = AddSubquery(context, expr, Use::kSet, scope);
  BoundSelect& select = context.subqueries.back().select;
  if (select.outputs.size() != 1 || select.outputs[0].type.length > 0) {
    context.Reject(expr.span, "the subquery of an IN must give one column of single values");
  }
  if (const NodePtr signed_otherwise = select.values.front();
      IsInteger(value->lane) && IsInteger(signed_otherwise->lane) &&
      value->lane != signed_otherwise->lane) {
    // An i64 and a u64 are equal if their bits are equal, and the number fits both types.
    const NodePtr zero = context.typing.Constant(0, expr.span);
    for (SortKey& key : select.order) key.value = key.value == 0 ? select.values.size() : key.value;
    select.values.push_back(signed_otherwise);
    select.values.front() =
        context.typing.Apply(kernels::BitOr, value->lane, {signed_otherwise, zero}, expr.span);
    select.outputs[0].type = {ScalarOf(value->lane)};
    node.args.push_back(value);
    const NodePtr shared =
        value->lane == Lane::kInt
            ? context.typing.Compare(">=", value, zero, expr.span)
            : context.typing.Compare("<=", value, context.typing.Constant(INT64_MAX, expr.span),
                                     expr.span);
    return context.typing.Junction(Op::kAnd, {context.typing.Finish(std::move(node)), shared},
                                   expr.span);
  }
  NodePtr& column = select.values.front();
  const Lane lane = context.typing.ComparedAs(value, column, expr.span);
  column = context.typing.Cast(context.typing.As(column, lane), ScalarOf(lane), expr.span);
  node.args.push_back(context.typing.As(value, lane));
  return context.typing.Finish(std::move(node));
}

Operand BindSubquery(BindContext& context, const ast::Expr& expr, Scope& scope) {
  const bool exists = expr.kind == ast::Expr::Kind::kExists;
  Node node = AddSubquery(context, expr, exists ? Use::kExists : Use::kValue, scope);
  if (exists) return Operand::Scalar(context.typing.Finish(node));
  const BoundSelect& select = context.subqueries.back().select;
  std::vector<NodePtr> columns;
  const BoundSelect::Output& last = select.outputs.back();
  for (std::size_t i = 0; i < last.first + last.type.elements(); ++i) {
    context.typing.Spend(node.args.size(), expr.span);
    node.lane = select.values[i]->lane;
    node.scalar = select.values[i]->scalar;
    node.column = static_cast<std::uint32_t>(i);
    columns.push_back(context.typing.Finish(node));
  }
  return OutputsOf(select, columns);
}

}  // namespace orrery::internal

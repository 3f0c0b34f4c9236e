#include "bind/expressions/aggregates.h"

#include <algorithm>

#include "bind/expressions/expression.h"
#include "bind/functions.h"
#include "eval/kernels.h"

namespace orrery::internal {
namespace {

constexpr std::pair<std::string_view, Aggregate::Kind> kAggregates[] = {
    {"count", Aggregate::Kind::kCount},
    {"count_if", Aggregate::Kind::kCountIf},
    {"sum", Aggregate::Kind::kSum},
    {"avg", Aggregate::Kind::kAvg},
    {"min", Aggregate::Kind::kMin},
    {"max", Aggregate::Kind::kMax},
    {"stddev", Aggregate::Kind::kStddev},
    {"stddev_samp", Aggregate::Kind::kStddev},
    {"stddev_pop", Aggregate::Kind::kStddevPop},
    {"variance", Aggregate::Kind::kVariance},
    {"var_samp", Aggregate::Kind::kVariance},
    {"var_pop", Aggregate::Kind::kVarPop},
    {"corr", Aggregate::Kind::kCorr},
    {"median", Aggregate::Kind::kQuantile},
    {"quantile", Aggregate::Kind::kQuantile},
    {"arg_min", Aggregate::Kind::kArgMin},
    {"arg_max", Aggregate::Kind::kArgMax},
};

bool SameArgument(const NodePtr& a, const NodePtr& b) {
  return a == nullptr || b == nullptr ? a == b : SameNode(*a, *b);
}

NodePtr AddAggregate(BindContext& context, const Aggregate& aggregate, Scope& scope) {
  std::vector<Aggregate>& all = *scope.aggregates;
  // Search only the first few for a duplicate, so that a wide component doesn't take quadratic
  // time.
  const auto searched = all.begin() + std::min<std::ptrdiff_t>(std::ssize(all), 64);
  auto found = std::find_if(all.begin(), searched, [&](const Aggregate& other) {
    return other.kind == aggregate.kind && other.distinct == aggregate.distinct &&
           SameArgument(other.argument, aggregate.argument) &&
           SameArgument(other.second, aggregate.second);
  });
  if (found == searched) found = all.insert(all.end(), aggregate);
  return context.typing.Finish({.op = Node::Op::kAggregate,
                                .lane = LaneOf(aggregate.scalar),
                                .scalar = aggregate.scalar,
                                .span = aggregate.span,
                                .number = static_cast<std::uint32_t>(found - all.begin()),
                                .uniform = false,
                                .nullable = true});
}

}  // namespace

std::span<const std::pair<std::string_view, Aggregate::Kind>> Aggregates() { return kAggregates; }

std::vector<Operand> BindAggregateArguments(BindContext& context, const ast::Expr& call,
                                            Aggregate::Kind kind, Scope& scope) {
  using enum Aggregate::Kind;
  const bool median = call.name.text == "median";
  const std::size_t count = kind >= kCorr && !median ? 2 : 1;
  CheckArguments(context, call, count, count);
  if (call.distinct && kind >= kCorr && kind != kQuantile)
    context.Reject(call.span, call.name.text, "() takes no DISTINCT");
  if (kind == kCount && call.args[0]->kind == ast::Expr::Kind::kStar)
    return {Operand::Scalar(nullptr)};
  std::vector<Operand> arguments = BindExpressions(context, call.args, scope);
  if (median) arguments.push_back(Operand::Scalar(context.typing.Constant(0.5, call.span)));
  if ((kind == kArgMin || kind == kArgMax) && arguments[1].nodes.size() > 1)
    context.Reject(call.args[1]->span, "the key is one value; pick a field or an element");
  return arguments;
}

Operand BindAggregateCall(BindContext& context, const ast::Expr& call, Aggregate::Kind kind,
                          Scope& scope) {
  if (scope.aggregates == nullptr) {
    context.Reject(call.span, "an aggregate can't stand here; put it in a subquery, as in (SELECT ",
                   call.name.text, "(...))");
  }
  NoteRowsRead(context, scope, call.span);
  auto* const aggregates = std::exchange(scope.aggregates, nullptr);
  const auto* const aliases = std::exchange(scope.aliases, nullptr);
  const bool had_windows = std::exchange(scope.has_windows, false);
  const std::vector<Operand> arguments = BindAggregateArguments(context, call, kind, scope);
  scope.has_windows = had_windows;
  scope.aggregates = aggregates;
  scope.aliases = aliases;
  return ForEachElement(arguments, context.source, call.span, [&](std::vector<NodePtr> args) {
    return AddAggregate(context, TypedAggregate(context, call, kind, std::move(args)), scope);
  });
}

Aggregate TypedAggregate(BindContext& context, const ast::Expr& call, Aggregate::Kind kind,
                         std::vector<NodePtr> args) {
  using enum Aggregate::Kind;
  NodePtr& argument = args[0];
  ScalarType scalar = ScalarType::kF64;
  if (kind == kCount || kind == kCountIf) {
    scalar = ScalarType::kI64;
    if (kind == kCountIf) argument = context.typing.Expect(argument, Lane::kBool);
  } else if (kind == kMin || kind == kMax || kind == kArgMin || kind == kArgMax) {
    scalar = argument->scalar;
  } else if (kind == kCorr || kind == kQuantile) {
    for (NodePtr& arg : args) arg = context.typing.As(context.typing.Number(arg), Lane::kF64);
  } else {
    argument = context.typing.Number(argument);
    if (kind == kSum && IsInteger(argument->lane)) scalar = ScalarOf(argument->lane);
  }
  if (kind == kQuantile) {
    if (args[1]->of_row) context.Reject(args[1]->span, "this must be the same for all rows");
    args[1] = context.typing.Apply(kernels::CheckShare, Lane::kF64, {args[1]}, args[1]->span, true);
  }
  args.resize(2);
  return {kind, args[0], call.distinct, scalar, context.typing.Placed(call.span), args[1]};
}

}  // namespace orrery::internal

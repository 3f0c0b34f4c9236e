#include "bind/expressions/windows.h"

#include "bind/expressions/aggregates.h"
#include "bind/expressions/expression.h"
#include "bind/functions.h"

namespace orrery::internal {
namespace {

std::int64_t BindWindowShift(BindContext& context, const ast::Expr& call,
                             Window::Function function) {
  std::int64_t rows = 1;
  if (call.args.size() > 1) {
    const NodePtr given = context.typing.Pinned(BindRowCount(context, call.args[1]));
    const auto* count = given->constant.If<std::int64_t>();
    if (given->op != Node::Op::kConstant || count == nullptr || *count < 0)
      context.Reject(call.args[1]->span,
                     "this must be a number of rows, 0 or more, or a parameter");
    rows = *count;
  }
  return function == Window::Function::kLag ? -rows : rows;
}

NodePtr AddWindow(BindContext& context, Window window, ScalarType scalar, Scope& scope) {
  constexpr std::size_t kMostWindows = 1024;
  if (context.windows == kMostWindows || window.keys.size() > kMostWindows)
    context.source.Fail(window.span, Reason::kLimitExceeded, "a statement can have at most ",
                        kMostWindows, " windows, of as many keys");
  std::vector<NodePtr> parts = window.keys;
  parts.push_back(window.shifted);
  if (window.aggregate.has_value())
    parts.insert(parts.end(), {window.aggregate->argument, window.aggregate->second});
  for (const NodePtr& node : parts) {
    if (node != nullptr) context.typing.Spend(node->size, window.span);
    if (node != nullptr && Contains(*node, Node::Op::kWindow))
      context.Reject(window.span, "a window can't be inside another");
  }
  window.number = context.windows++;
  scope.windows.push_back(window);
  return context.typing.Finish({.op = Node::Op::kWindow,
                                .lane = LaneOf(scalar),
                                .scalar = scalar,
                                .span = window.span,
                                .number = window.number,
                                .uniform = false,
                                .nullable = window.function >= Window::Function::kAggregate});
}

}  // namespace

std::optional<Window::Function> WindowNamed(std::string_view name) {
  using enum Window::Function;
  for (const auto& [its, function] : {std::pair("row_number", kRowNumber),
                                      {"rank", kRank},
                                      {"dense_rank", kDenseRank},
                                      {"lag", kLag},
                                      {"lead", kLead}}) {
    if (name == its) return function;
  }
  return std::nullopt;
}

Operand BindWindowCall(BindContext& context, const ast::Expr& call,
                       std::optional<Aggregate::Kind> aggregate, Scope& scope) {
  using enum Window::Function;
  const std::string& name = call.name.text;
  if (!aggregate.has_value() && !WindowNamed(name).has_value()) {
    context.Reject(
        call.span,
        "OVER goes only with an aggregate, row_number(), rank(), dense_rank(), lag() or lead()");
  }
  Window window{.function = WindowNamed(name).value_or(kAggregate),
                .span = context.typing.Placed(call.span)};
  const bool shifts = window.function > kAggregate;
  if (call.over == nullptr) context.Reject(call.span, name, "() needs OVER (...)");
  if (!aggregate.has_value()) CheckArguments(context, call, shifts ? 1 : 0, shifts ? 3 : 0);
  if (shifts && (call.distinct || call.filtered))
    context.Reject(call.span, "DISTINCT and FILTER go only with an aggregate");
  if (call.distinct && !call.over->order_by.empty())
    context.Reject(call.span, "a window with ORDER BY can't have DISTINCT");
  if (aggregate == Aggregate::Kind::kQuantile && !call.over->order_by.empty())
    context.Reject(call.span, "the window of ", name, "() can have PARTITION BY, but not ORDER BY");
  NoteRowsRead(context, scope, call.span);
  if (!scope.has_windows) {
    context.Reject(
        call.span,
        "a window can't stand here: it is computed after WHERE, GROUP BY and HAVING, and not "
        "inside "
        "another or an aggregate. Store its value in a statement before this one");
  }

  scope.has_windows = false;
  const bool had_index = std::exchange(scope.has_index, false);
  const auto add_keys = [&](const ast::Expr& expr, bool descending, bool nulls_first) {
    for (const NodePtr& key : BindExpression(context, expr, scope).nodes) {
      window.order.push_back({window.keys.size(), descending, nulls_first});
      window.keys.push_back(key);
    }
  };
  for (const ast::ExprPtr& expr : call.over->partition_by) add_keys(*expr, false, false);
  window.partition_keys = window.keys.size();
  for (const ast::Select::Order& key : call.over->order_by)
    add_keys(*key.value, key.descending, key.nulls_first);
  std::vector<Operand> arguments = {Operand::Scalar(nullptr)};
  if (aggregate.has_value()) arguments = BindAggregateArguments(context, call, *aggregate, scope);
  if (shifts) {
    window.shift = BindWindowShift(context, call, window.function);
    arguments = {BindExpression(context, *call.args[0], scope)};
    if (call.args.size() == 3) arguments.push_back(BindExpression(context, *call.args[2], scope));
  }
  scope.has_windows = true;
  scope.has_index = had_index;

  return ForEachElement(arguments, context.source, call.span, [&](std::vector<NodePtr> args) {
    if (aggregate.has_value()) {
      window.aggregate = TypedAggregate(context, call, *aggregate, std::move(args));
      return AddWindow(context, window, window.aggregate->scalar, scope);
    }
    if (!shifts) return AddWindow(context, window, ScalarType::kI64, scope);
    window.shifted = args[0];
    NodePtr value = AddWindow(context, window, args[0]->scalar, scope);
    if (args.size() == 1) return value;
    // The default applies where there is no such row, but not where that row's value is null.
    window.shifted = context.typing.Constant(true, call.span);
    const NodePtr outside =
        context.typing.IsNull(AddWindow(context, window, ScalarType::kBool, scope), call.span);
    return context.typing.Case({outside}, {args[1], value}, call.span);
  });
}

}  // namespace orrery::internal

#include "bind/binder.h"

namespace orrery::internal {

Operand Binder::WindowCall(const ast::Expr& call, std::optional<Aggregate::Kind> aggregate,
                           Scope& scope) {
  constexpr std::size_t kMostWindows = 1024;
  const std::string& name = call.name.text;
  using enum Window::Function;
  Window window{.function = aggregate.has_value()  ? kAggregate
                            : name == "rank"       ? kRank
                            : name == "dense_rank" ? kDenseRank
                                                   : kRowNumber,
                .span = typing_.Placed(call.span)};
  if (window.function == kRowNumber && name != "row_number")
    Reject(call.span, "OVER goes only with an aggregate, row_number(), rank() or dense_rank()");
  if (call.over == nullptr) Reject(call.span, name, "() needs OVER (...)");
  CheckArguments(call, aggregate.has_value() ? 1 : 0, aggregate.has_value() ? 1 : 0);
  if (call.distinct && !call.over->order_by.empty())
    Reject(call.span, "a window with ORDER BY can't have DISTINCT");
  ReadRows(scope, call.span);
  if (!scope.has_windows) {
    Reject(call.span,
           "a window can't stand here: it is worked out after WHERE, GROUP BY and HAVING, and not "
           "inside "
           "another or an aggregate. Store its value in a statement before this one");
  }

  scope.has_windows = false;
  const bool had_index = std::exchange(scope.has_index, false);
  const auto add_keys = [&](const ast::Expr& expr, bool descending, bool nulls_first) {
    for (const NodePtr& key : Bind(expr, scope).nodes) {
      window.order.push_back({window.keys.size(), descending, nulls_first});
      window.keys.push_back(key);
    }
  };
  for (const ast::ExprPtr& expr : call.over->partition_by) add_keys(*expr, false, false);
  window.partition_keys = window.keys.size();
  for (const ast::Select::Order& key : call.over->order_by)
    add_keys(*key.value, key.descending, key.nulls_first);
  const bool of_rows = !aggregate.has_value() || (aggregate == Aggregate::Kind::kCount &&
                                                  call.args[0]->kind == ast::Expr::Kind::kStar);
  const Operand argument = of_rows ? Operand::Scalar(nullptr) : Bind(*call.args[0], scope);
  scope.has_windows = true;
  scope.has_index = had_index;

  return ForEachElement({argument}, source_, call.span, [&](std::vector<NodePtr> args) {
    if (windows_ == kMostWindows || window.keys.size() > kMostWindows)
      source_.Fail(call.span, Reason::kLimitExceeded, "a statement can have at most ", kMostWindows,
                   " windows, of as many keys");
    window.number = windows_++;
    if (aggregate.has_value()) window.aggregate = Typed(call, *aggregate, args[0]);
    args.insert(args.end(), window.keys.begin(), window.keys.end());
    for (const NodePtr& node : args) {
      if (node != nullptr) typing_.Spend(node->size, call.span);
      if (node != nullptr && Contains(*node, Node::Op::kWindow))
        Reject(call.span, "a window can't be inside another");
    }
    scope.windows.push_back(window);
    const ScalarType scalar = aggregate.has_value() ? window.aggregate->scalar : ScalarType::kI64;
    return typing_.Finish({.op = Node::Op::kWindow,
                           .lane = LaneOf(scalar),
                           .scalar = scalar,
                           .span = call.span,
                           .number = window.number,
                           .uniform = false,
                           .nullable = aggregate.has_value()});
  });
}

}  // namespace orrery::internal

#include "bind/expressions/calls.h"

#include "bind/expressions/aggregates.h"
#include "bind/expressions/components.h"
#include "bind/expressions/expression.h"
#include "bind/expressions/relations.h"
#include "bind/expressions/routines.h"
#include "bind/expressions/vectors.h"
#include "bind/expressions/windows.h"
#include "bind/functions.h"
#include "eval/kernels.h"
#include "orrery/internal/text.h"

namespace orrery::internal {
namespace {

using Nodes = std::vector<NodePtr>;

constexpr std::pair<std::string_view, FilterOp> kTests[] = {{"has", FilterOp::kHas},
                                                            {"added", FilterOp::kAdded},
                                                            {"changed", FilterOp::kChanged},
                                                            {"removed", FilterOp::kRemoved}};

// Function names from other languages, for which the nearest spelling would be a wrong suggestion.
constexpr std::pair<std::string_view, const char*> kOtherNames[] = {{"normalize", "unit"},
                                                                    {"normalise", "unit"},
                                                                    {"magnitude", "norm"},
                                                                    {"hypot", "norm"},
                                                                    {"mean", "avg"},
                                                                    {"sd", "stddev"},
                                                                    {"std", "stddev"},
                                                                    {"var", "variance"},
                                                                    {"cor", "corr"},
                                                                    {"percentile", "quantile"},
                                                                    {"percentile_cont", "quantile"},
                                                                    {"rand", "random"},
                                                                    {"uniform", "random"},
                                                                    {"runif", "random"},
                                                                    {"randint", "random_int"},
                                                                    {"rnorm", "normal"},
                                                                    {"gauss", "normal"},
                                                                    {"rpois", "poisson"},
                                                                    {"rbinom", "binomial"},
                                                                    {"rexp", "exponential"},
                                                                    {"choice", "pick"},
                                                                    {"min_by", "arg_min"},
                                                                    {"max_by", "arg_max"}};

NodePtr BindOutsideFact(BindContext& context, const ast::Expr& call) {
  CheckArguments(context, call, 0, 0);
  if (call.name.text == "caller") {
    if (context.in_initializer || context.checked != nullptr)
      context.Reject(
          call.span,
          "caller() has no value in an initializer or a CHECK; have a procedure store it");
    return context.typing.Caller(call.span);
  }
  const Value now = context.inputs.Current(Input::Kind::kNow);
  if (now.is_null()) context.Reject(call.span, kNowIsRefused);
  return context.typing.Slot({Input::Kind::kNow}, now, call.span, false);
}

NodePtr BindMorton(BindContext& context, const ast::Expr& call, Scope& scope) {
  Nodes axes;
  for (const Operand& operand : BindExpressions(context, call.args, scope)) {
    for (const NodePtr& node : operand.nodes)
      axes.push_back(context.typing.As(context.typing.Number(node), Lane::kF64));
  }
  if (axes.size() < 2 || axes.size() > 3)
    context.Reject(call.span, "morton() takes 2 or 3 coordinates, not ", axes.size());
  // Clear `weak`, or an f32 operand would have the coordinates recomputed in f32.
  Node key = *context.typing.Apply(kernels::Morton, Lane::kUInt, std::move(axes), call.span);
  key.weak = false;
  return context.typing.Finish(std::move(key));
}

}  // namespace

Operand BindCall(BindContext& context, const ast::Expr& call, Scope& scope) {
  const std::string& name = call.name.text;
  const Routine* own = context.state.catalog->functions().Find(name);
  if (own != nullptr && context.checked == nullptr)
    return BindFunctionCall(context, call, *own, scope);
  for (const auto& [aggregate, kind] : Aggregates()) {
    if (name == aggregate)
      return call.over != nullptr ? BindWindowCall(context, call, kind, scope)
                                  : BindAggregateCall(context, call, kind, scope);
  }
  if (call.over != nullptr || WindowNamed(name).has_value())
    return BindWindowCall(context, call, std::nullopt, scope);
  if (call.distinct || call.filtered)
    context.Reject(call.span, "DISTINCT and FILTER go only with an aggregate");
  for (const auto& [test, op] : kTests) {
    if (name == test) return Operand::Scalar(BindComponentTest(context, call, op, scope));
  }
  if (name == "caller" || name == "now") return Operand::Scalar(BindOutsideFact(context, call));
  if (name == "depth") return BindDepth(context, call, scope);
  if (name == "descendants" || name == "ancestors" || name == "reachable")
    context.Reject(call.span, name, "() gives many entities; use it as in `id IN ", name, "(...)`");
  if (name == "pick")
    context.Reject(call.span, "pick() takes a SELECT, as in pick(SELECT id WITH Male)");
  if (std::optional<Operand> vector = BindVectorCall(context, call, scope))
    return *std::move(vector);
  if (name == "morton") return Operand::Scalar(BindMorton(context, call, scope));
  for (const Function& function : Functions()) {
    if (name != function.name) continue;
    CheckArguments(context, call, function.least_arguments, function.most_arguments);
    // Each element of normal(Position, 1) needs draws of its own.
    std::uint32_t element = 0;
    const std::vector<Operand> operands = BindExpressions(context, call.args, scope);
    if (name == "length" && !operands[0].scalar() && IsNumber(operands[0].nodes[0]->lane))
      context.Reject(call.span,
                     "length() counts the characters of a string; norm() is a vector's length");
    return ForEachElement(operands, context.source, call.span, [&](Nodes args) {
      return function.bind({context.typing, function, call.span, call.site, element++},
                           std::move(args));
    });
  }
  if (own != nullptr) context.Reject(call.name.span, "a CHECK can use only built-in functions");
  if (context.state.catalog->procedures().Find(name) != nullptr)
    context.Reject(call.name.span, name, " is a procedure, which gives no value; CALL runs it");
  if (context.state.catalog->queries().Find(name) != nullptr)
    context.Reject(call.name.span, name, " is a query; as a subquery it is (CALL ", name, "(...))");
  for (const auto& [theirs, ours] : kOtherNames) {
    if (name == theirs)
      context.Reject(call.name.span, "no function named ", name, "; did you mean ", ours, "?");
  }
  std::vector<std::string_view> names = {
      "depth",      "distance", "displacement", "norm", "unit", "dot",    "morton", "pick",
      "row_number", "rank",     "dense_rank",   "lag",  "lead", "caller", "now"};
  for (const auto& function : context.state.catalog->functions().all())
    names.push_back(function.first);
  for (const auto& test : kTests) names.push_back(test.first);
  for (const auto& aggregate : Aggregates()) names.push_back(aggregate.first);
  for (const Function& function : Functions()) names.push_back(function.name);
  context.Reject(call.name.span, "no function named ", Excerpt(name), Suggest(name, names));
}

}  // namespace orrery::internal

#include <algorithm>
#include <cmath>

#include "bind/binder.h"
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

// Those of other languages, for which the nearest spelling would be a wrong guess.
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

}  // namespace

void Binder::CheckArguments(const ast::Expr& call, std::size_t least, std::size_t most) const {
  const std::size_t given = call.args.size();
  if (given >= least && given <= most) return;
  Reject(call.span, call.name.text, "() takes ", least, most > least ? Cat(" to ", most) : "",
         most == 1 ? " argument" : " arguments", ", not ", given,
         call.name.text == "min" || call.name.text == "max"
             ? "; least() and greatest() compare values"
             : "");
}

Operand Binder::Call(const ast::Expr& call, Scope& scope) {
  const std::string& name = call.name.text;
  const Routine* own = state_.catalog->functions().Find(name);
  if (own != nullptr && checked_ == nullptr) return FunctionCall(call, *own, scope);
  for (const auto& [aggregate, kind] : Aggregates()) {
    if (name == aggregate)
      return call.over != nullptr ? WindowCall(call, kind, scope)
                                  : AggregateCall(call, kind, scope);
  }
  if (call.over != nullptr || WindowNamed(name).has_value())
    return WindowCall(call, std::nullopt, scope);
  if (call.distinct || call.filtered)
    Reject(call.span, "DISTINCT and FILTER go only with an aggregate");
  for (const auto& [test, op] : kTests) {
    if (name == test) return Operand::Scalar(Test(call, op, scope));
  }
  if (name == "caller" || name == "now") return Operand::Scalar(OutsideFact(call));
  if (name == "depth") return Depth(call, scope);
  if (name == "descendants" || name == "ancestors" || name == "reachable")
    Reject(call.span, name, "() gives many entities; use it as in `id IN ", name, "(...)`");
  if (name == "pick") Reject(call.span, "pick() takes a SELECT, as in pick(SELECT id WITH Male)");
  if (std::optional<Operand> vector = VectorCall(call, scope)) return *std::move(vector);
  if (name == "morton") return Operand::Scalar(Morton(call, scope));
  for (const Function& function : Functions()) {
    if (name != function.name) continue;
    CheckArguments(call, function.least_arguments, function.most_arguments);
    // Each element of normal(Position, 1) needs draws of its own.
    std::uint32_t element = 0;
    const std::vector<Operand> operands = BindAll(call.args, scope);
    if (name == "length" && !operands[0].scalar() && IsNumber(operands[0].nodes[0]->lane))
      Reject(call.span, "length() counts the characters of a string; norm() is a vector's length");
    return ForEachElement(operands, source_, call.span, [&](Nodes args) {
      return function.bind({typing_, function, call.span, call.site, element++}, std::move(args));
    });
  }
  if (own != nullptr) Reject(call.name.span, "a CHECK can use only built-in functions");
  if (state_.catalog->procedures().Find(name) != nullptr)
    Reject(call.name.span, name, " is a procedure, which gives no value; CALL runs it");
  if (state_.catalog->queries().Find(name) != nullptr)
    Reject(call.name.span, name, " is a query; as a subquery it is (CALL ", name, "(...))");
  for (const auto& [theirs, ours] : kOtherNames) {
    if (name == theirs)
      Reject(call.name.span, "no function named ", name, "; did you mean ", ours, "?");
  }
  std::vector<std::string_view> names = {
      "depth",      "distance", "displacement", "norm", "unit", "dot",    "morton", "pick",
      "row_number", "rank",     "dense_rank",   "lag",  "lead", "caller", "now"};
  for (const auto& function : state_.catalog->functions().all()) names.push_back(function.first);
  for (const auto& test : kTests) names.push_back(test.first);
  for (const auto& aggregate : Aggregates()) names.push_back(aggregate.first);
  for (const Function& function : Functions()) names.push_back(function.name);
  Reject(call.name.span, "no function named ", Excerpt(name), Suggest(name, names));
}

NodePtr Binder::OutsideFact(const ast::Expr& call) {
  CheckArguments(call, 0, 0);
  if (call.name.text == "caller") {
    if (in_initializer_ || checked_ != nullptr)
      Reject(call.span,
             "caller() has no value in an initializer or a CHECK; have a procedure store it");
    return typing_.Caller(call.span);
  }
  const Value now = inputs_.Current(Input::Kind::kNow);
  if (now.is_null()) Reject(call.span, kNowIsRefused);
  return typing_.Slot({Input::Kind::kNow}, now, call.span, false);
}

NodePtr Binder::Morton(const ast::Expr& call, Scope& scope) {
  Nodes axes;
  for (const Operand& operand : BindAll(call.args, scope)) {
    for (const NodePtr& node : operand.nodes)
      axes.push_back(typing_.As(typing_.Number(node), Lane::kF64));
  }
  if (axes.size() < 2 || axes.size() > 3)
    Reject(call.span, "morton() takes 2 or 3 coordinates, not ", axes.size());
  // Or an f32 partner would have the coordinates worked out again as f32.
  Node key = *typing_.Apply(kernels::Morton, Lane::kUInt, std::move(axes), call.span);
  key.weak = false;
  return typing_.Finish(std::move(key));
}

}  // namespace orrery::internal

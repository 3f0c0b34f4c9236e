#include "bind/expressions/vectors.h"

#include <cmath>

#include "bind/expressions/expression.h"
#include "eval/kernels.h"

namespace orrery::internal {
namespace {

NodePtr SumOfElements(BindContext& context, const Operand& terms, Span span) {
  NodePtr sum = terms.nodes.front();
  for (std::size_t i = 1; i < terms.nodes.size(); ++i)
    sum = context.typing.Arithmetic(kernels::Add, sum, terms.nodes[i], span);
  return sum;
}

// For each axis, the first point minus the second.
Operand GapsBetween(BindContext& context, const ast::Expr& call, std::vector<Operand> points,
                    Kernel on_ring) {
  const Span span = call.span;
  return ForEachElement(points, context.source, span, [&](std::vector<NodePtr> args) {
    context.typing.UnifyAsFloats(args, span);
    if (args.size() == 2)
      return context.typing.Arithmetic(kernels::Subtract, args[0], args[1], span);
    const auto place = [&](const NodePtr& point) {
      return context.typing.Arithmetic(kernels::Wrap, point, args[2], span);
    };
    const NodePtr gap =
        context.typing.Arithmetic(kernels::Subtract, place(args[0]), place(args[1]), span);
    const Value period = context.typing.Pinned(args[2])->constant;
    const bool sound =
        !period.is_null() && period.As<double>() > 0 && std::isfinite(period.As<double>());
    return context.typing.Apply(on_ring, gap->lane, {gap, args[2]}, span, !sound);
  });
}

}  // namespace

std::optional<Operand> BindVectorCall(BindContext& context, const ast::Expr& call, Scope& scope) {
  using Nodes = std::vector<NodePtr>;
  const std::string& name = call.name.text;
  const Span span = call.span;
  const bool of_points = name == "distance" || name == "displacement";
  const bool of_one = name == "norm" || name == "unit";
  if (!of_points && !of_one && name != "dot") return std::nullopt;
  CheckArguments(context, call, of_one ? 1 : 2, of_one ? 1 : of_points ? 3 : 2);
  std::vector<Operand> vectors = BindExpressions(context, call.args, scope);
  if (!of_one && vectors[0].nodes.size() != vectors[1].nodes.size()) {
    context.Reject(
        span, of_points ? "can't measure from a point of " : "can't multiply a vector of ",
        vectors[0].nodes.size(), of_points ? " values to one of " : " values with one of ",
        vectors[1].nodes.size());
  }
  const auto each = [&](const std::vector<Operand>& operands, auto fn) {
    return ForEachElement(operands, context.source, span, fn);
  };
  // plan/grid_plan.cc matches the shape of these nodes.
  const auto length = [&](const Operand& vector) {
    const auto square = [&](Nodes x) {
      return context.typing.Apply(kernels::Square, x[0]->lane, x, span);
    };
    const NodePtr sum = SumOfElements(context, each({vector}, square), span);
    return context.typing.Apply(kernels::Sqrt, sum->lane, {sum}, span);
  };
  if (name == "distance")
    return Operand::Scalar(length(GapsBetween(context, call, vectors, kernels::ShorterWay)));
  if (name == "displacement") {
    std::swap(vectors[0].nodes, vectors[1].nodes);
    return GapsBetween(context, call, vectors, kernels::ShorterGap);
  }
  if (name == "dot") {
    const auto times = [&](Nodes x) {
      return context.typing.Arithmetic(kernels::Multiply, x[0], x[1], span);
    };
    return Operand::Scalar(SumOfElements(context, each(vectors, times), span));
  }
  context.typing.UnifyAsFloats(vectors[0].nodes, span);
  const NodePtr norm = length(vectors[0]);
  if (name == "norm") return Operand::Scalar(norm);
  return each(vectors, [&](Nodes x) {
    return context.typing.Apply(kernels::Share, norm->lane, {x[0], norm}, span);
  });
}

}  // namespace orrery::internal

// Functions of whole components and arrays. They are spelled out as operations on each element.

#include <cmath>

#include "bind/binder.h"
#include "eval/kernels.h"

namespace orrery::internal {

NodePtr Binder::Sum(const Operand& terms, Span span) {
  NodePtr sum = terms.nodes.front();
  for (std::size_t i = 1; i < terms.nodes.size(); ++i)
    sum = typing_.Arithmetic(kernels::Add, sum, terms.nodes[i], span);
  return sum;
}

Operand Binder::Gaps(const ast::Expr& call, std::vector<Operand> points, Kernel on_ring) {
  const Span span = call.span;
  return ForEachElement(points, source_, span, [&](std::vector<NodePtr> args) {
    typing_.UnifyAsFloats(args, span);
    if (args.size() == 2) return typing_.Arithmetic(kernels::Subtract, args[0], args[1], span);
    const auto place = [&](const NodePtr& point) {
      return typing_.Arithmetic(kernels::Wrap, point, args[2], span);
    };
    const NodePtr gap = typing_.Arithmetic(kernels::Subtract, place(args[0]), place(args[1]), span);
    const Value period = typing_.Pinned(args[2])->constant;
    const bool sound =
        !period.is_null() && period.As<double>() > 0 && std::isfinite(period.As<double>());
    return typing_.Apply(on_ring, gap->lane, {gap, args[2]}, span, !sound);
  });
}

std::optional<Operand> Binder::VectorCall(const ast::Expr& call, Scope& scope) {
  using Nodes = std::vector<NodePtr>;
  const std::string& name = call.name.text;
  const Span span = call.span;
  const bool of_points = name == "distance" || name == "displacement";
  const bool of_one = name == "norm" || name == "unit";
  if (!of_points && !of_one && name != "dot") return std::nullopt;
  CheckArguments(call, of_one ? 1 : 2, of_one ? 1 : of_points ? 3 : 2);
  std::vector<Operand> vectors = BindAll(call.args, scope);
  if (!of_one && vectors[0].nodes.size() != vectors[1].nodes.size()) {
    Reject(span, of_points ? "can't measure from a point of " : "can't multiply a vector of ",
           vectors[0].nodes.size(), of_points ? " values to one of " : " values with one of ",
           vectors[1].nodes.size());
  }
  const auto each = [&](const std::vector<Operand>& operands, auto fn) {
    return ForEachElement(operands, source_, span, fn);
  };
  // The planner of joins knows the shape of these nodes.
  const auto length = [&](const Operand& vector) {
    const auto square = [&](Nodes x) {
      return typing_.Apply(kernels::Square, x[0]->lane, x, span);
    };
    const NodePtr sum = Sum(each({vector}, square), span);
    return typing_.Apply(kernels::Sqrt, sum->lane, {sum}, span);
  };
  if (name == "distance") return Operand::Scalar(length(Gaps(call, vectors, kernels::ShorterWay)));
  if (name == "displacement") {
    std::swap(vectors[0].nodes, vectors[1].nodes);
    return Gaps(call, vectors, kernels::ShorterGap);
  }
  if (name == "dot") {
    const auto times = [&](Nodes x) {
      return typing_.Arithmetic(kernels::Multiply, x[0], x[1], span);
    };
    return Operand::Scalar(Sum(each(vectors, times), span));
  }
  typing_.UnifyAsFloats(vectors[0].nodes, span);
  const NodePtr norm = length(vectors[0]);
  if (name == "norm") return Operand::Scalar(norm);
  return each(vectors, [&](Nodes x) {
    return typing_.Apply(kernels::Share, norm->lane, {x[0], norm}, span);
  });
}

}  // namespace orrery::internal

#include "bind/expressions/expression.h"

#include <algorithm>
#include <charconv>

#include "bind/expressions/calls.h"
#include "bind/expressions/paths.h"
#include "bind/expressions/relations.h"
#include "bind/expressions/subqueries.h"
#include "bind/expressions/variable_values.h"
#include "eval/kernels.h"
#include "eval/keys.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"

namespace orrery::internal {
namespace {

using Kind = ast::Expr::Kind;
using Op = Node::Op;
using Nodes = std::vector<NodePtr>;

Kernel ArithmeticKernel(std::string_view op) {
  if (op == "+") return kernels::Add;
  if (op == "-") return kernels::Subtract;
  if (op == "*") return kernels::Multiply;
  if (op == "/") return kernels::Divide;
  return op == "%" ? kernels::Remainder : nullptr;
}

Kernel BitwiseKernel(std::string_view op) {
  if (op == "&") return kernels::BitAnd;
  if (op == "|") return kernels::BitOr;
  if (op == "<<") return kernels::ShiftLeft;
  return op == ">>" ? kernels::ShiftRight : nullptr;
}

// If `parameter` names one, the values become slots instead of constants.
Operand OperandOfValue(BindContext& context, const Value& value, Span span,
                       const std::string* parameter = nullptr) {
  const auto* elements = value.If<Value::Array>();
  if (elements != nullptr && elements->empty()) context.Reject(span, "an array can't be empty");
  const auto length = static_cast<std::uint32_t>(elements == nullptr ? 0 : elements->size());
  Operand operand;
  if (elements != nullptr) operand.parts = {{"", length}};
  for (std::uint32_t i = 0; i < std::max(1U, length); ++i) {
    const Value& one = elements == nullptr ? value : (*elements)[i];
    if (one.If<Value::Array>() != nullptr) context.Reject(span, "an array can't hold arrays");
    if (const auto* text = one.If<std::string>())
      context.source.At(span, [&] { CheckText(ScalarType::kString, *text, "this"); });
    operand.nodes.push_back(
        parameter == nullptr ? context.typing.Constant(one, span)
                             : context.typing.Slot({Input::Kind::kParameter, *parameter, i, length},
                                                   one, span, true));
  }
  return operand;
}

Operand BindParameter(BindContext& context, const ast::Expr& expr) {
  const std::string& name = expr.name.text;
  const auto found = context.parameters->find(name);
  if (found == context.parameters->end()) {
    std::vector<std::string_view> names;
    for (const auto& parameter : *context.parameters) names.push_back(parameter.first);
    context.Reject(expr.span, "no value was given for $", Excerpt(name), Suggest(name, names));
  }
  if (context.fixed_parameters) return OperandOfValue(context, found->second, expr.span);
  // Bind a long array as constants, and don't cache the plan: it is a list, whose length seldom
  // repeats.
  constexpr std::size_t kMostSlots = 16;
  const auto* elements = found->second.If<Value::Array>();
  const bool list = elements != nullptr && elements->size() > kMostSlots;
  if (list) context.inputs.ForbidReuse();
  return OperandOfValue(context, found->second, expr.span, list ? nullptr : &name);
}

Operand BindLiteral(BindContext& context, const ast::Expr& expr) {
  const std::string& name = expr.name.text;
  if (expr.kind == Kind::kParameter) return BindParameter(context, expr);
  if (expr.kind == Kind::kEntityName) {
    const Entity entity =
        context.purpose == BindPurpose::kTrial ? Entity(0, 1) : context.state.names.Find(name);
    if (!entity)
      context.source.Fail(expr.span, Reason::kEntityNotFound, "no entity named ", Excerpt(name));
    return Operand::Scalar(
        context.typing.Slot({Input::Kind::kEntityName, name}, entity, expr.span, true));
  }
  Operand operand = OperandOfValue(context, expr.value, expr.span);
  if (expr.value.If<double>() != nullptr) {
    // Parse the f32 straight from the digits, since rounding twice can be off by one ulp.
    Node node = *operand.nodes.front();
    std::from_chars(name.data(), name.data() + name.size(), node.constant_f32);
    operand.nodes.front() = context.typing.Finish(std::move(node));
  }
  return operand;
}

Operand BindArray(BindContext& context, const ast::Expr& expr, Scope& scope) {
  Operand array{.nodes = {}, .parts = {{"", static_cast<std::uint32_t>(expr.args.size())}}};
  for (const ast::ExprPtr& element : expr.args)
    array.nodes.push_back(BindScalar(context, *element, scope));
  return array;
}

Operand BindUnary(BindContext& context, const ast::Expr& expr, Scope& scope) {
  const Span span = expr.span;
  if (expr.kind == Kind::kNot)
    return Operand::Scalar(context.typing.Not(BindScalar(context, *expr.args[0], scope), span));
  Operand result = ForEachElement(
      BindExpressions(context, expr.args, scope), context.source, span, [&](Nodes args) {
        if (expr.kind == Kind::kCast) return context.typing.Cast(args[0], expr.type, span);
        if (expr.kind == Kind::kIsNull) return context.typing.IsNull(args[0], span);
        const NodePtr number = context.typing.Number(args[0]);
        const Lane lane = IsInteger(number->lane) ? Lane::kInt : number->lane;
        if (number->op != Op::kConstant || lane != Lane::kF64 || number->nullable) {
          return context.typing.Apply(kernels::Negate, lane, {number}, span, lane == Lane::kInt);
        }
        Node negated = *number;
        negated.span = span;
        negated.constant = -number->constant.As<double>();
        negated.constant_f32 = -number->constant_f32;
        return context.typing.Finish(std::move(negated));
      });
  if (expr.kind != Kind::kIsNull) return result;
  return Operand::Scalar(context.typing.Junction(Op::kAnd, std::move(result.nodes), span));
}

// In mathematics, R and Python, a power binds tighter than a sign, and is right-associative.
void WarnOfPowerGrouping(BindContext& context, const ast::Expr& power) {
  // A function's body was warned about when the function was created.
  if (context.typing.in_call()) return;
  const ast::Expr& base = *power.args[0];
  const std::string_view text = context.source.Text(base.span);
  const bool chained = base.kind == Kind::kBinary && base.name.text == "^" &&
                       base.span.end == base.args[1]->span.end;
  if (!chained && !text.starts_with('-')) return;
  context.warnings.Add(
      warning::kPowerGrouping,
      chained ? "a^b^c is (a^b)^c, as in PostgreSQL; write that, or a^(b^c)"
              : "-x^2 is (-x)^2, as in PostgreSQL, so the sign is lost; write -(x^2), or "
                "(-x)^2 if that is meant",
      context.source, power.span);
}

NodePtr AllEqual(BindContext& context, const Operand& a, const Operand& b, Span span) {
  if (a.nodes.size() != b.nodes.size()) {
    context.Reject(span, "can't compare ", a.nodes.size(), " values with ", b.nodes.size());
  }
  Nodes equal;
  for (std::size_t i = 0; i < a.nodes.size(); ++i) {
    equal.push_back(context.typing.Compare("=", a.nodes[i], b.nodes[i], span));
  }
  return context.typing.Junction(Op::kAnd, std::move(equal), span);
}

Operand BindBinary(BindContext& context, const ast::Expr& expr, Scope& scope) {
  const std::string& op = expr.name.text;
  if (op == "^") WarnOfPowerGrouping(context, expr);
  std::vector<Operand> operands = {BindExpression(context, *expr.args[0], scope),
                                   BindExpression(context, *expr.args[1], scope)};
  if (expr.args.size() == 3) {
    NodePtr& pattern = operands[1].nodes[0];
    pattern = context.typing.Apply(
        kernels::Unescape, Lane::kString,
        {context.typing.Expect(pattern, Lane::kString),
         context.typing.Expect(BindScalar(context, *expr.args[2], scope), Lane::kString)},
        expr.span, true);
  }
  const bool whole = operands[0].nodes.size() > 1 || operands[1].nodes.size() > 1;
  if (whole && (op == "=" || op == "!=")) {
    const NodePtr equal = AllEqual(context, operands[0], operands[1], expr.span);
    return Operand::Scalar(op == "=" ? equal : context.typing.Not(equal, expr.span));
  }
  const bool arithmetic =
      ArithmeticKernel(op) != nullptr || BitwiseKernel(op) != nullptr || op == "^";
  if (whole && !arithmetic)
    context.Reject(expr.span, op, " takes single values; pick a field or an element");
  const bool components = !operands[0].scalar() && !operands[0].array() && !operands[1].scalar() &&
                          !operands[1].array();
  Operand result = ForEachElement(operands, context.source, expr.span, [&](Nodes args) {
    const bool from_subquery = std::any_of(args.begin(), args.end(), [](const NodePtr& arg) {
      return arg->op == Op::kSubquery || arg->op == Op::kCorrelated || arg->of_variable;
    });
    if (components && arithmetic && !from_subquery && args[0]->lane != args[1]->lane) {
      context.Reject(expr.span, "can't pair fields of ", Typing::Describe(*args[0]), " and ",
                     Typing::Describe(*args[1]), "; use CAST, or write it field by field");
    }
    return ApplyOperator(context, op, args[0], args[1], expr.span);
  });
  if (!arithmetic) result.parts.clear();
  return result;
}

NodePtr BindJunction(BindContext& context, const ast::Expr& expr, Scope& scope) {
  Nodes terms;
  for (const ast::ExprPtr& term : expr.args) terms.push_back(BindCondition(context, *term, scope));
  return context.typing.Junction(expr.kind == Kind::kAnd ? Op::kAnd : Op::kOr, std::move(terms),
                                 expr.span);
}

NodePtr BindBetween(BindContext& context, const ast::Expr& expr, Scope& scope) {
  const Operand within = ForEachElement(
      BindExpressions(context, expr.args, scope), context.source, expr.span, [&](Nodes args) {
        return context.typing.Junction(Op::kAnd,
                                       {context.typing.Compare(">=", args[0], args[1], expr.span),
                                        context.typing.Compare("<=", args[0], args[2], expr.span)},
                                       expr.span);
      });
  return context.typing.Junction(Op::kAnd, within.nodes, expr.span);
}

NodePtr BindIn(BindContext& context, const ast::Expr& expr, Scope& scope) {
  const NodePtr value = BindScalar(context, *expr.args[0], scope);
  if (expr.select != nullptr || expr.query != nullptr)
    return BindInSubquery(context, expr, value, scope);
  Nodes items;
  for (std::size_t i = 1; i < expr.args.size(); ++i) {
    const ast::Expr& item = *expr.args[i];
    if (item.kind != Kind::kParameter && item.kind != Kind::kVariable) {
      items.push_back(BindScalar(context, item, scope));
      continue;
    }
    const auto given = context.parameters->find(item.name.text);
    if (item.kind == Kind::kParameter && given != context.parameters->end() &&
        given->second == Value::Array()) {
      if (!context.fixed_parameters) context.inputs.ForbidReuse();
      continue;
    }
    const Operand elements = BindExpression(context, item, scope);
    items.insert(items.end(), elements.nodes.begin(), elements.nodes.end());
  }
  if (items.empty()) return context.typing.Constant(false, expr.span);

  // Past a few constants, a set look-up is faster than comparing with each.
  constexpr std::size_t kWorthASet = 12;
  Column constants{.name = "", .type = {ScalarOf(value->lane)}};
  const auto add_constant = [&](const NodePtr& given) {
    const NodePtr item = context.typing.Pinned(given);
    if (item->op != Op::kConstant ||
        context.typing.ComparedAs(value, item, expr.span) != value->lane) {
      return false;
    }
    const NodePtr converted = context.typing.As(item, value->lane);
    return converted->op == Op::kConstant && constants.Append(converted->constant).ok();
  };
  if (items.size() >= kWorthASet && std::all_of(items.begin(), items.end(), add_constant)) {
    return context.typing.Finish({.op = Op::kIn,
                                  .lane = Lane::kBool,
                                  .span = expr.span,
                                  .args = {value},
                                  .set = std::make_shared<const KeySet>(std::move(constants)),
                                  .nullable = true});
  }
  for (NodePtr& item : items) item = context.typing.Compare("=", value, item, expr.span);
  return context.typing.Junction(Op::kOr, std::move(items), expr.span);
}

Operand BindCase(BindContext& context, const ast::Expr& expr, Scope& scope) {
  const NodePtr subject =
      expr.args[0] != nullptr ? BindScalar(context, *expr.args[0], scope) : nullptr;
  Nodes conditions;
  std::vector<Operand> values;
  for (std::size_t i = 1; i + 1 < expr.args.size(); i += 2) {
    const NodePtr when = BindScalar(context, *expr.args[i], scope);
    conditions.push_back(subject != nullptr ? context.typing.Compare("=", subject, when, when->span)
                                            : when);
    values.push_back(BindExpression(context, *expr.args[i + 1], scope));
  }
  values.push_back(expr.args.back() != nullptr ? BindExpression(context, *expr.args.back(), scope)
                                               : OperandOfValue(context, Value(), expr.span));
  return ForEachElement(values, context.source, expr.span, [&](Nodes branches) {
    return context.typing.Case(conditions, std::move(branches), expr.span);
  });
}

}  // namespace

NodePtr BindRowFreeInteger(BindContext& context, const ast::Expr& expr, const char* what) {
  Scope scope;
  NodePtr node = context.typing.Integer(BindScalar(context, expr, scope));
  if (node->uniform && !HasSubquery(*node)) return node;
  context.Reject(expr.span, what, " is computed once, from constants, parameters and resources");
}

Operand BindExpression(BindContext& context, const ast::Expr& expr, Scope& scope) {
  switch (expr.kind) {
    case Kind::kLiteral:
    case Kind::kParameter:
    case Kind::kEntityName:
      return BindLiteral(context, expr);
    case Kind::kVariable:
      return BindVariable(context, expr, scope);
    case Kind::kMember:
      return BindMember(context, expr, scope);
    case Kind::kPick:
      return BindPick(context, expr, scope);
    case Kind::kPath:
      return BindPath(context, expr, scope);
    case Kind::kElement:
      return BindElement(context, expr, scope);
    case Kind::kArray:
      return BindArray(context, expr, scope);
    case Kind::kNegate:
    case Kind::kNot:
    case Kind::kIsNull:
    case Kind::kCast:
      return BindUnary(context, expr, scope);
    case Kind::kBinary:
      return BindBinary(context, expr, scope);
    case Kind::kAnd:
    case Kind::kOr:
      return Operand::Scalar(BindJunction(context, expr, scope));
    case Kind::kBetween:
      return Operand::Scalar(BindBetween(context, expr, scope));
    case Kind::kIn:
      return Operand::Scalar(BindIn(context, expr, scope));
    case Kind::kInCall:
      return Operand::Scalar(BindRelated(context, expr, scope));
    case Kind::kCase:
      return BindCase(context, expr, scope);
    case Kind::kCall:
      return BindCall(context, expr, scope);
    case Kind::kSubquery:
    case Kind::kExists:
      return BindSubquery(context, expr, scope);
    case Kind::kStar:
      break;
  }
  context.Reject(expr.span, "* stands only in count(*) and SELECT *");
}

std::vector<Operand> BindExpressions(BindContext& context, const std::vector<ast::ExprPtr>& exprs,
                                     Scope& scope) {
  std::vector<Operand> operands;
  operands.reserve(exprs.size());
  for (const ast::ExprPtr& expr : exprs) operands.push_back(BindExpression(context, *expr, scope));
  return operands;
}

NodePtr BindScalar(BindContext& context, const ast::Expr& expr, Scope& scope) {
  const Operand operand = BindExpression(context, expr, scope);
  if (operand.nodes.size() != 1) {
    context.Reject(
        expr.span, "this has ", operand.nodes.size(), " values where one is needed; pick ",
        operand.array() ? "an element, as in [0]" : "a field, as in ." + operand.parts[0].field);
  }
  return operand.nodes.front();
}

NodePtr BindCondition(BindContext& context, const ast::Expr& expr, Scope& scope) {
  return context.typing.Expect(BindScalar(context, expr, scope), Lane::kBool);
}

NodePtr ApplyOperator(BindContext& context, const std::string& op, const NodePtr& a,
                      const NodePtr& b, Span span) {
  if (const Kernel kernel = BitwiseKernel(op)) return context.typing.Bitwise(kernel, a, b, span);
  if (const Kernel kernel = ArithmeticKernel(op))
    return context.typing.Arithmetic(kernel, a, b, span);
  Nodes args = {a, b};
  if (op == "^") {
    const Lane lane = context.typing.UnifyAsFloats(args, span);
    return context.typing.Apply(kernels::Pow, lane, std::move(args), span);
  }
  if (op == "is") {
    return context.typing.Coalesce(
        {context.typing.Compare("=", a, b, span),
         context.typing.Junction(
             Op::kAnd, {context.typing.IsNull(a, span), context.typing.IsNull(b, span)}, span)},
        span);
  }
  if (op == "xor") {
    return context.typing.Compare("!=", context.typing.Expect(a, Lane::kBool),
                                  context.typing.Expect(b, Lane::kBool), span);
  }
  if (op == "||") {
    const Lane lane =
        a->lane == Lane::kBytes && b->lane == Lane::kBytes ? Lane::kBytes : Lane::kString;
    for (NodePtr& arg : args) {
      if (arg->lane != lane) arg = context.typing.Cast(arg, ScalarType::kString, arg->span);
    }
    return context.typing.Apply(kernels::Concat, lane, std::move(args), span, true);
  }
  if (!op.ends_with("like")) return context.typing.Compare(op, a, b, span);
  for (NodePtr& arg : args) {
    arg = context.typing.Expect(arg, Lane::kString);
    if (op == "ilike")
      arg = context.typing.Apply(kernels::Lower, Lane::kString, {arg}, arg->span, true);
  }
  return context.typing.Apply(kernels::Like, Lane::kBool, std::move(args), span);
}

NodePtr BindRowCount(BindContext& context, const ast::ExprPtr& expr) {
  Scope scope{.no_rows = "a number of rows is computed once"};
  return expr == nullptr ? nullptr : context.typing.Integer(BindScalar(context, *expr, scope));
}

}  // namespace orrery::internal

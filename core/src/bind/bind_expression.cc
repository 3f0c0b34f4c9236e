#include <algorithm>
#include <charconv>

#include "bind/binder.h"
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

}  // namespace

Operand Binder::Bind(const ast::Expr& expr, Scope& scope) {
  switch (expr.kind) {
    case Kind::kLiteral:
    case Kind::kParameter:
    case Kind::kEntityName:
      return Literal(expr);
    case Kind::kVariable:
      return VariableNamed(expr, scope);
    case Kind::kMember:
      return Member(expr, scope);
    case Kind::kPick:
      return Pick(expr, scope);
    case Kind::kPath:
      return Path(expr, scope);
    case Kind::kElement:
      return Element(expr, scope);
    case Kind::kArray:
      return Array(expr, scope);
    case Kind::kNegate:
    case Kind::kNot:
    case Kind::kIsNull:
    case Kind::kCast:
      return Unary(expr, scope);
    case Kind::kBinary:
      return Binary(expr, scope);
    case Kind::kAnd:
    case Kind::kOr:
      return Operand::Scalar(Junction(expr, scope));
    case Kind::kBetween:
      return Operand::Scalar(Between(expr, scope));
    case Kind::kIn:
      return Operand::Scalar(In(expr, scope));
    case Kind::kInCall:
      return Operand::Scalar(Related(expr, scope));
    case Kind::kCase:
      return Case(expr, scope);
    case Kind::kCall:
      return Call(expr, scope);
    case Kind::kSubquery:
    case Kind::kExists:
      return Subquery(expr, scope);
    case Kind::kStar:
      break;
  }
  Reject(expr.span, "* stands only in count(*) and SELECT *");
}

std::vector<Operand> Binder::BindAll(const std::vector<ast::ExprPtr>& exprs, Scope& scope) {
  std::vector<Operand> operands;
  operands.reserve(exprs.size());
  for (const ast::ExprPtr& expr : exprs) operands.push_back(Bind(*expr, scope));
  return operands;
}

NodePtr Binder::Scalar(const ast::Expr& expr, Scope& scope) {
  const Operand operand = Bind(expr, scope);
  if (operand.nodes.size() != 1) {
    Reject(expr.span, "this has ", operand.nodes.size(), " values where one is needed; pick ",
           operand.array() ? "an element, as in [0]" : "a field, as in ." + operand.parts[0].field);
  }
  return operand.nodes.front();
}

NodePtr Binder::Condition(const ast::Expr& expr, Scope& scope) {
  return typing_.Expect(Scalar(expr, scope), Lane::kBool);
}

Operand Binder::FromValue(const Value& value, Span span, const std::string* parameter) {
  const auto* elements = value.If<Value::Array>();
  if (elements != nullptr && elements->empty()) Reject(span, "an array can't be empty");
  const auto length = static_cast<std::uint32_t>(elements == nullptr ? 0 : elements->size());
  Operand operand;
  if (elements != nullptr) operand.parts = {{"", length}};
  for (std::uint32_t i = 0; i < std::max(1U, length); ++i) {
    const Value& one = elements == nullptr ? value : (*elements)[i];
    if (one.If<Value::Array>() != nullptr) Reject(span, "an array can't hold arrays");
    if (const auto* text = one.If<std::string>())
      source_.At(span, [&] { CheckText(ScalarType::kString, *text, "this"); });
    operand.nodes.push_back(
        parameter == nullptr
            ? typing_.Constant(one, span)
            : typing_.Slot({Input::Kind::kParameter, *parameter, i, length}, one, span, true));
  }
  return operand;
}

Operand Binder::Parameter(const ast::Expr& expr) {
  const std::string& name = expr.name.text;
  const auto found = parameters_->find(name);
  if (found == parameters_->end()) {
    std::vector<std::string_view> names;
    for (const auto& parameter : *parameters_) names.push_back(parameter.first);
    Reject(expr.span, "no value was given for $", Excerpt(name), Suggest(name, names));
  }
  if (fixed_parameters_) return FromValue(found->second, expr.span);
  // A long array is a list, whose length seldom repeats.
  constexpr std::size_t kMostSlots = 16;
  const auto* elements = found->second.If<Value::Array>();
  const bool list = elements != nullptr && elements->size() > kMostSlots;
  if (list) inputs_.ForbidReuse();
  return FromValue(found->second, expr.span, list ? nullptr : &name);
}

Operand Binder::Literal(const ast::Expr& expr) {
  const std::string& name = expr.name.text;
  if (expr.kind == Kind::kParameter) return Parameter(expr);
  if (expr.kind == Kind::kEntityName) {
    const Entity entity = purpose_ == Purpose::kTrial ? Entity(0, 1) : state_.names.Find(name);
    if (!entity)
      source_.Fail(expr.span, Reason::kEntityNotFound, "no entity named ", Excerpt(name));
    return Operand::Scalar(typing_.Slot({Input::Kind::kEntityName, name}, entity, expr.span, true));
  }
  Operand operand = FromValue(expr.value, expr.span);
  if (expr.value.If<double>() != nullptr) {
    // Read straight from the digits, since rounding twice can be off by a bit.
    Node node = *operand.nodes.front();
    std::from_chars(name.data(), name.data() + name.size(), node.constant_f32);
    operand.nodes.front() = typing_.Finish(std::move(node));
  }
  return operand;
}

Operand Binder::Array(const ast::Expr& expr, Scope& scope) {
  Operand array{.nodes = {}, .parts = {{"", static_cast<std::uint32_t>(expr.args.size())}}};
  for (const ast::ExprPtr& element : expr.args) array.nodes.push_back(Scalar(*element, scope));
  return array;
}

Operand Binder::Unary(const ast::Expr& expr, Scope& scope) {
  const Span span = expr.span;
  if (expr.kind == Kind::kNot)
    return Operand::Scalar(typing_.Not(Scalar(*expr.args[0], scope), span));
  Operand result = ForEachElement(BindAll(expr.args, scope), source_, span, [&](Nodes args) {
    if (expr.kind == Kind::kCast) return typing_.Cast(args[0], expr.type, span);
    if (expr.kind == Kind::kIsNull) return typing_.IsNull(args[0], span);
    const NodePtr number = typing_.Number(args[0]);
    const Lane lane = IsInteger(number->lane) ? Lane::kInt : number->lane;
    if (number->op != Op::kConstant || lane != Lane::kF64 || number->nullable) {
      return typing_.Apply(kernels::Negate, lane, {number}, span, lane == Lane::kInt);
    }
    Node negated = *number;
    negated.span = span;
    negated.constant = -number->constant.As<double>();
    negated.constant_f32 = -number->constant_f32;
    return typing_.Finish(std::move(negated));
  });
  if (expr.kind != Kind::kIsNull) return result;
  return Operand::Scalar(typing_.Junction(Op::kAnd, std::move(result.nodes), span));
}

// In mathematics, R and Python, the power comes before the sign, and the right one first.
void Binder::WarnOfPowerGrouping(const ast::Expr& power) {
  // A function gave its own when it was created.
  if (typing_.in_call()) return;
  const ast::Expr& base = *power.args[0];
  const std::string_view text = source_.Text(base.span);
  const bool chained = base.kind == Kind::kBinary && base.name.text == "^" &&
                       base.span.end == base.args[1]->span.end;
  if (!chained && !text.starts_with('-')) return;
  warnings_.Add(warning::kPowerGrouping,
                chained ? "a^b^c is (a^b)^c, as in PostgreSQL; write that, or a^(b^c)"
                        : "-x^2 is (-x)^2, as in PostgreSQL, so the sign is lost; write -(x^2), or "
                          "(-x)^2 if that is meant",
                source_, power.span);
}

Operand Binder::Binary(const ast::Expr& expr, Scope& scope) {
  const std::string& op = expr.name.text;
  if (op == "^") WarnOfPowerGrouping(expr);
  std::vector<Operand> operands = {Bind(*expr.args[0], scope), Bind(*expr.args[1], scope)};
  if (expr.args.size() == 3) {
    NodePtr& pattern = operands[1].nodes[0];
    pattern = typing_.Apply(kernels::Unescape, Lane::kString,
                            {typing_.Expect(pattern, Lane::kString),
                             typing_.Expect(Scalar(*expr.args[2], scope), Lane::kString)},
                            expr.span, true);
  }
  const bool whole = operands[0].nodes.size() > 1 || operands[1].nodes.size() > 1;
  if (whole && (op == "=" || op == "!=")) {
    const NodePtr equal = Equality(operands[0], operands[1], expr.span);
    return Operand::Scalar(op == "=" ? equal : typing_.Not(equal, expr.span));
  }
  const bool arithmetic =
      ArithmeticKernel(op) != nullptr || BitwiseKernel(op) != nullptr || op == "^";
  if (whole && !arithmetic)
    Reject(expr.span, op, " takes single values; pick a field or an element");
  const bool components = !operands[0].scalar() && !operands[0].array() && !operands[1].scalar() &&
                          !operands[1].array();
  Operand result = ForEachElement(operands, source_, expr.span, [&](Nodes args) {
    const bool from_subquery = std::any_of(args.begin(), args.end(), [](const NodePtr& arg) {
      return arg->op == Op::kSubquery || arg->op == Op::kCorrelated || arg->of_variable;
    });
    if (components && arithmetic && !from_subquery && args[0]->lane != args[1]->lane) {
      Reject(expr.span, "can't pair fields of ", Typing::Describe(*args[0]), " and ",
             Typing::Describe(*args[1]), "; use CAST, or write it field by field");
    }
    return Operate(op, args[0], args[1], expr.span);
  });
  if (!arithmetic) result.parts.clear();
  return result;
}

NodePtr Binder::Operate(const std::string& op, const NodePtr& a, const NodePtr& b, Span span) {
  if (const Kernel kernel = BitwiseKernel(op)) return typing_.Bitwise(kernel, a, b, span);
  if (const Kernel kernel = ArithmeticKernel(op)) return typing_.Arithmetic(kernel, a, b, span);
  Nodes args = {a, b};
  if (op == "^") {
    const Lane lane = typing_.UnifyAsFloats(args, span);
    return typing_.Apply(kernels::Pow, lane, std::move(args), span);
  }
  if (op == "is") {
    return typing_.Coalesce(
        {typing_.Compare("=", a, b, span),
         typing_.Junction(Op::kAnd, {typing_.IsNull(a, span), typing_.IsNull(b, span)}, span)},
        span);
  }
  if (op == "xor") {
    return typing_.Compare("!=", typing_.Expect(a, Lane::kBool), typing_.Expect(b, Lane::kBool),
                           span);
  }
  if (op == "||") {
    const Lane lane =
        a->lane == Lane::kBytes && b->lane == Lane::kBytes ? Lane::kBytes : Lane::kString;
    for (NodePtr& arg : args) {
      if (arg->lane != lane) arg = typing_.Cast(arg, ScalarType::kString, arg->span);
    }
    return typing_.Apply(kernels::Concat, lane, std::move(args), span, true);
  }
  if (!op.ends_with("like")) return typing_.Compare(op, a, b, span);
  for (NodePtr& arg : args) {
    arg = typing_.Expect(arg, Lane::kString);
    if (op == "ilike") arg = typing_.Apply(kernels::Lower, Lane::kString, {arg}, arg->span, true);
  }
  return typing_.Apply(kernels::Like, Lane::kBool, std::move(args), span);
}

NodePtr Binder::Equality(const Operand& a, const Operand& b, Span span) {
  if (a.nodes.size() != b.nodes.size()) {
    Reject(span, "can't compare ", a.nodes.size(), " values with ", b.nodes.size());
  }
  Nodes equal;
  for (std::size_t i = 0; i < a.nodes.size(); ++i) {
    equal.push_back(typing_.Compare("=", a.nodes[i], b.nodes[i], span));
  }
  return typing_.Junction(Op::kAnd, std::move(equal), span);
}

NodePtr Binder::Junction(const ast::Expr& expr, Scope& scope) {
  Nodes terms;
  for (const ast::ExprPtr& term : expr.args) terms.push_back(Condition(*term, scope));
  return typing_.Junction(expr.kind == Kind::kAnd ? Op::kAnd : Op::kOr, std::move(terms),
                          expr.span);
}

NodePtr Binder::Between(const ast::Expr& expr, Scope& scope) {
  const Operand within =
      ForEachElement(BindAll(expr.args, scope), source_, expr.span, [&](Nodes args) {
        return typing_.Junction(Op::kAnd,
                                {typing_.Compare(">=", args[0], args[1], expr.span),
                                 typing_.Compare("<=", args[0], args[2], expr.span)},
                                expr.span);
      });
  return typing_.Junction(Op::kAnd, within.nodes, expr.span);
}

NodePtr Binder::In(const ast::Expr& expr, Scope& scope) {
  const NodePtr value = Scalar(*expr.args[0], scope);
  if (expr.select != nullptr || expr.query != nullptr) return InSubquery(expr, value, scope);
  Nodes items;
  for (std::size_t i = 1; i < expr.args.size(); ++i) {
    const ast::Expr& item = *expr.args[i];
    if (item.kind != Kind::kParameter && item.kind != Kind::kVariable) {
      items.push_back(Scalar(item, scope));
      continue;
    }
    const auto given = parameters_->find(item.name.text);
    if (item.kind == Kind::kParameter && given != parameters_->end() &&
        given->second == Value::Array()) {
      if (!fixed_parameters_) inputs_.ForbidReuse();
      continue;
    }
    const Operand elements = Bind(item, scope);
    items.insert(items.end(), elements.nodes.begin(), elements.nodes.end());
  }
  if (items.empty()) return typing_.Constant(false, expr.span);

  // Past a few constants, looking the value up beats comparing it with each.
  constexpr std::size_t kWorthASet = 12;
  Column constants{.name = "", .type = {ScalarOf(value->lane)}};
  const auto add_constant = [&](const NodePtr& given) {
    const NodePtr item = typing_.Pinned(given);
    if (item->op != Op::kConstant || typing_.ComparedAs(value, item, expr.span) != value->lane) {
      return false;
    }
    const NodePtr converted = typing_.As(item, value->lane);
    return converted->op == Op::kConstant && constants.Append(converted->constant).ok();
  };
  if (items.size() >= kWorthASet && std::all_of(items.begin(), items.end(), add_constant)) {
    return typing_.Finish({.op = Op::kIn,
                           .lane = Lane::kBool,
                           .span = expr.span,
                           .args = {value},
                           .set = std::make_shared<const KeySet>(std::move(constants)),
                           .nullable = true});
  }
  for (NodePtr& item : items) item = typing_.Compare("=", value, item, expr.span);
  return typing_.Junction(Op::kOr, std::move(items), expr.span);
}

Operand Binder::Case(const ast::Expr& expr, Scope& scope) {
  const NodePtr subject = expr.args[0] != nullptr ? Scalar(*expr.args[0], scope) : nullptr;
  Nodes conditions;
  std::vector<Operand> values;
  for (std::size_t i = 1; i + 1 < expr.args.size(); i += 2) {
    const NodePtr when = Scalar(*expr.args[i], scope);
    conditions.push_back(subject != nullptr ? typing_.Compare("=", subject, when, when->span)
                                            : when);
    values.push_back(Bind(*expr.args[i + 1], scope));
  }
  values.push_back(expr.args.back() != nullptr ? Bind(*expr.args.back(), scope)
                                               : FromValue(Value(), expr.span));
  return ForEachElement(values, source_, expr.span, [&](Nodes branches) {
    return typing_.Case(conditions, std::move(branches), expr.span);
  });
}

}  // namespace orrery::internal

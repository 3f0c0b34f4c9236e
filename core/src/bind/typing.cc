#include "bind/typing.h"

#include <algorithm>

#include "eval/kernels.h"
#include "eval/random.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;

Lane LaneOf(const Value& value) {
  using enum Lane;
  constexpr Lane kByIndex[] = {kNull,   kBool,  kInt,    kUInt, kF32, kF64,
                               kString, kBytes, kEntity, kNull, kDate};
  return kByIndex[TypeIndexOf(value)];
}

bool AllWeak(const std::vector<NodePtr>& nodes) {
  return std::all_of(nodes.begin(), nodes.end(), [](const NodePtr& node) { return node->weak; });
}

bool IsNullable(const Node& node) {
  const auto nullable = [](const NodePtr& arg) { return arg->nullable; };
  switch (node.op) {
    case Op::kCoalesce:
      return std::all_of(node.args.begin(), node.args.end(), nullable);
    case Op::kIsNull:
    case Op::kNotNull:
    case Op::kHas:
    case Op::kMarked:
      return false;
    default:
      return node.nullable || std::any_of(node.args.begin(), node.args.end(), nullable);
  }
}

// A string literal or parameter may stand for a date.
bool MayBeDate(const Node& node) { return node.lane == Lane::kString && node.weak; }

Entity SpelledEntity(const Node& node) {
  const auto* text = node.op == Op::kConstant ? node.constant.If<std::string>() : nullptr;
  return text == nullptr ? Entity() : Entity::Parse(*text).value_or(Entity());
}

}  // namespace

NodePtr Typing::Finish(Node node) {
  std::size_t size = 1;
  node.span = Placed(node.span);
  node.height = 1;
  node.of_row = ReadsEntity(node);
  node.of_outer = node.op == Op::kOuter;
  node.draws |= node.op == Op::kRandom;
  for (const NodePtr& arg : node.args) {
    size += arg->size;
    node.height = std::max(node.height, arg->height + 1);
    node.uniform &= arg->uniform;
    node.fallible |= arg->fallible;
    node.of_row |= arg->of_row;
    node.of_outer |= arg->of_outer;
    node.draws |= arg->draws;
    node.of_variable |= arg->of_variable;
  }
  node.nullable = IsNullable(node);
  node.of_row |= node.draws;
  node.of_outer |= node.draws;
  // Count a join as many nodes, so that the executor thinks its rows worth more threads.
  constexpr std::size_t kSizeOfJoin = 100;
  if (node.op == Op::kCorrelated) size += kSizeOfJoin;
  // Whole components and arrays multiply the terms that were written.
  if (size > 2 * kMaxStatementTerms || ++nodes_ > 2 * kMaxStatementTerms ||
      node.height > 3 * kMaxNesting) {
    source_.Fail(node.span, Reason::kLimitExceeded,
                 "this statement is too large once its components, arrays and repeated operands "
                 "are spelled out");
  }
  node.size = static_cast<std::uint32_t>(size);
  internal::Spend(256 + 8 * node.args.size());
  memory_.Gather(sizeof(Node) + node.label.size() + node.args.size() * sizeof(NodePtr));
  return std::make_shared<const Node>(std::move(node));
}

void Typing::Spend(std::size_t nodes, Span span) {
  internal::Spend(32 * nodes);
  if ((spent_ += nodes) > 100 * kMaxStatementTerms) {
    source_.Fail(span, Reason::kLimitExceeded,
                 "this statement has too many values to match with each other");
  }
}

NodePtr Typing::Constant(const Value& value, Span span, bool weak) {
  const Lane lane = LaneOf(value);
  internal::Spend(TextBytes(value));
  memory_.Gather(TextBytes(value));
  constant_bytes_ += TextBytes(value);
  if (constant_bytes_ > 4 * kMaxTextBytes) {
    source_.Fail(span, Reason::kLimitExceeded, "the constants of a statement may take at most ",
                 FormatBytes(4 * kMaxTextBytes));
  }
  return Finish({.lane = lane,
                 .scalar = ScalarOf(lane),
                 .span = span,
                 .constant = value,
                 .constant_f32 = IsNumber(lane) ? value.As<float>() : 0,
                 .nullable = value.is_null(),
                 .weak = weak && lane != Lane::kF32});
}

NodePtr Typing::Slot(Input input, const Value& value, Span span, bool weak) {
  const bool parameter = input.kind == Input::Kind::kParameter;
  const std::uint32_t slot = inputs_.Add(std::move(input), value, Placed(span));
  if (value.is_null()) return Constant(value, span, weak);
  const Lane lane = LaneOf(value);
  return Given({.op = Op::kInput,
                .lane = lane,
                .scalar = ScalarOf(lane),
                .span = span,
                .number = slot,
                .weak = weak && lane != Lane::kF32},
               parameter);
}

NodePtr Typing::Caller(Span span) {
  return Finish({.op = Op::kInput,
                 .lane = Lane::kString,
                 .scalar = ScalarType::kString,
                 .span = span,
                 .number = inputs_.Add({Input::Kind::kCaller},
                                       inputs_.Current(Input::Kind::kCaller), Placed(span)),
                 .nullable = true});
}

NodePtr Typing::Random(Lane lane, std::uint32_t site, std::uint32_t column, Span span) {
  return Finish({.op = Op::kRandom,
                 .lane = lane,
                 .scalar = ScalarOf(lane),
                 .span = span,
                 .number = site,
                 .column = column,
                 .salt = place_ == 0 ? 0 : Derive(Derive(place_, site), column) | 1,
                 .uniform = false});
}

NodePtr Typing::Id(Span span) {
  return Finish({.op = Op::kId,
                 .lane = Lane::kEntity,
                 .scalar = ScalarType::kEntity,
                 .span = span,
                 .uniform = false});
}

NodePtr Typing::IsNull(const NodePtr& node, Span span) {
  return Finish({.op = Op::kIsNull, .lane = Lane::kBool, .span = span, .args = {node}});
}

NodePtr Typing::Variable(std::uint32_t number, ScalarType scalar, Span span, std::string label) {
  return Finish({.op = Op::kVariable,
                 .lane = internal::LaneOf(scalar),
                 .scalar = scalar,
                 .span = span,
                 .number = number,
                 .label = std::move(label),
                 .nullable = true,
                 .of_variable = true});
}

NodePtr Typing::Given(Node node, bool parameter) {
  node.given = parameter || !inputs_.of_program();
  const NodePtr given = Finish(std::move(node));
  return pins_all_ ? Pinned(given) : given;
}

NodePtr Typing::Pinned(const NodePtr& node) {
  if (!node->given) return node;
  const Value value = inputs_.Pin(node);
  Node constant = *Constant(value, node->span, node->weak);
  constant.lane = node->lane;
  constant.scalar = node->scalar;
  return Finish(std::move(constant));
}

// A string that spells a handle may be used as that entity, since JSON has no other way to pass
// one.
bool Typing::SpellsEntity(const NodePtr& node) {
  if (!node->given || node->lane != Lane::kString) return static_cast<bool>(SpelledEntity(*node));
  return inputs_.Pin(Apply(kernels::SpellsEntity, Lane::kBool, {node}, node->span)) == true;
}

NodePtr Typing::Null(Lane lane, Span span) {
  return Finish(
      {.lane = lane, .scalar = ScalarOf(lane), .span = span, .nullable = true, .weak = true});
}

NodePtr Typing::Apply(Kernel kernel, Lane lane, std::vector<NodePtr> args, Span span,
                      bool fallible) {
  const bool weak = AllWeak(args);
  return Finish({.op = Op::kKernel,
                 .lane = lane,
                 .scalar = ScalarOf(lane),
                 .span = span,
                 .args = std::move(args),
                 .kernel = kernel,
                 .fallible = fallible,
                 .weak = weak});
}

std::string Typing::Describe(const Node& node) {
  return node.lane == Lane::kNull ? "null" : FieldType{node.scalar}.ToString();
}

NodePtr Typing::Convert(Kernel kernel, const NodePtr& node, ScalarType scalar, Span span,
                        std::string label) {
  const bool safe = IsFloat(scalar) && !IsText(node->lane);
  return Finish({.op = Op::kKernel,
                 .lane = internal::LaneOf(scalar),
                 .scalar = scalar,
                 .span = span,
                 .args = {node},
                 .kernel = kernel,
                 .label = std::move(label),
                 .fallible = !safe,
                 .weak = kernel == kernels::Store && node->weak && scalar != ScalarType::kF32});
}

// Rebuilds a weak f64 expression in f32 throughout, as C++ would with float literals and a float
// dt.
NodePtr Typing::Narrow(const NodePtr& node) {
  if (node->lane != Lane::kF64) return node;
  if (!node->weak) return As(node, Lane::kF32);
  Node narrow = *node;
  narrow.lane = Lane::kF32;
  narrow.scalar = ScalarType::kF32;
  narrow.weak = false;
  if (node->op == Op::kConstant && !node->constant.is_null()) narrow.constant = node->constant_f32;
  for (NodePtr& arg : narrow.args) arg = Narrow(arg);
  return Finish(std::move(narrow));
}

NodePtr Typing::As(const NodePtr& node, Lane lane) {
  if (node->lane == lane) return node;
  if (node->lane == Lane::kNull) return Null(lane, node->span);
  if (lane == Lane::kF32 && node->lane == Lane::kF64 && node->weak) return Narrow(node);
  if (lane == Lane::kEntity) {
    return node->given ? Apply(kernels::Cast, lane, {node}, node->span)
                       : Constant(SpelledEntity(*node), node->span);
  }
  if (lane == Lane::kDate && node->op == Op::kConstant && !node->constant.is_null() &&
      !CalendarDate::Parse(node->constant.As<std::string>()).has_value()) {
    source_.Fail(node->span, Reason::kInvalidValue, Excerpt(node->constant.ToString()),
                 " is not a valid date; one is written as in '2024-03-05'");
  }
  if (node->op == Op::kConstant && !node->constant.is_null()) {
    const auto value = Catch([&] { return ConvertValue({ScalarOf(lane)}, node->constant, ""); });
    if (value.ok()) {
      Node folded = *node;
      folded.lane = lane;
      folded.scalar = ScalarOf(lane);
      folded.constant = *value;
      folded.weak &= lane != Lane::kF32;
      return Finish(std::move(folded));
    }
  }
  Node converted = *Convert(kernels::Store, node, ScalarOf(lane), node->span, "");
  converted.given = node->given && lane != Lane::kDate;
  return std::make_shared<const Node>(std::move(converted));
}

NodePtr Typing::Expect(const NodePtr& node, Lane lane) {
  if (node->lane != lane && node->lane != Lane::kNull &&
      !(lane == Lane::kEntity && SpellsEntity(node)) &&
      !(lane == Lane::kDate && MayBeDate(*node))) {
    source_.Fail(node->span, Reason::kInvalidStatement, "this must be ",
                 lane == Lane::kEntity ? "an " : "a ", FieldType{ScalarOf(lane)}.ToString(),
                 ", but it is ", Describe(*node));
  }
  return As(node, lane);
}

NodePtr Typing::Integer(const NodePtr& node) {
  if (IsInteger(node->lane)) return node;
  if (node->lane == Lane::kNull) return As(node, Lane::kInt);
  source_.Fail(node->span, Reason::kInvalidStatement, "this must be an integer, but it is ",
               Describe(*node));
}

NodePtr Typing::Number(const NodePtr& node) {
  if (IsNumber(node->lane)) return node;
  if (node->lane == Lane::kNull) return As(node, Lane::kInt);
  source_.Fail(node->span, Reason::kInvalidStatement, "this must be a number, but it is ",
               Describe(*node));
}

Lane Typing::Common(const std::vector<NodePtr>& nodes, Span span) {
  const auto any = [&](auto test) { return std::any_of(nodes.begin(), nodes.end(), test); };
  const auto has = [&](Lane lane) {
    return any([&](const NodePtr& n) { return n->lane == lane; });
  };
  const bool entities = has(Lane::kEntity);
  const bool dates = has(Lane::kDate);
  const Node* first = nullptr;
  for (const NodePtr& node : nodes) {
    if (node->lane == Lane::kNull || (entities && SpellsEntity(node)) ||
        (dates && MayBeDate(*node)))
      continue;
    if (first == nullptr) first = node.get();
    if (node->lane != first->lane && !(IsNumber(node->lane) && IsNumber(first->lane))) {
      source_.Fail(span, Reason::kInvalidStatement, "can't mix ", Describe(*first), " and ",
                   Describe(*node), dates ? "; a date is written DATE '2024-03-01'" : "; use CAST");
    }
  }
  if (first == nullptr) return Lane::kNull;
  if (!IsNumber(first->lane)) return first->lane;
  if (any([](const NodePtr& node) { return node->lane == Lane::kF64 && !node->weak; })) {
    return Lane::kF64;
  }
  for (const Lane lane : {Lane::kF32, Lane::kF64, Lane::kUInt}) {
    if (has(lane)) return lane;
  }
  return Lane::kInt;
}

Lane Typing::Unify(std::vector<NodePtr>& nodes, Span span) {
  const Lane lane = Common(nodes, span);
  for (NodePtr& node : nodes) node = As(node, lane);
  return lane;
}

Lane Typing::UnifyAsFloats(std::vector<NodePtr>& nodes, Span span) {
  for (NodePtr& node : nodes) node = Number(node);
  const Lane lane = Common(nodes, span) == Lane::kF32 ? Lane::kF32 : Lane::kF64;
  for (NodePtr& node : nodes) node = As(node, lane);
  return lane;
}

NodePtr Typing::Cast(const NodePtr& node, ScalarType scalar, Span span) {
  if (!kernels::CanConvert(node->lane, internal::LaneOf(scalar))) {
    source_.Fail(span, Reason::kInvalidStatement, "can't cast ", Describe(*node), " to ",
                 FieldType{scalar}.ToString());
  }
  const bool as_f32 =
      scalar == ScalarType::kF32 && node->op == Op::kConstant && IsNumber(node->lane);
  const NodePtr from = as_f32 ? As(node, Lane::kF32) : node;
  // Fold a cast that only retypes a constant number, so that planners still see a constant.
  const Lane lane = internal::LaneOf(scalar);
  if (from->op == Op::kConstant && IsNumber(lane) && from->lane == lane &&
      Catch([&] { ConvertValue({scalar}, from->constant, ""); }).ok()) {
    Node typed = *from;
    typed.scalar = scalar;
    typed.span = span;
    typed.weak = false;
    return Finish(std::move(typed));
  }
  return Convert(kernels::Cast, from, scalar, span, "");
}

NodePtr Typing::Assignable(const NodePtr& node, ScalarType scalar, const std::string& target) {
  const Lane lane = internal::LaneOf(scalar);
  const bool fits =
      node->lane == lane || node->lane == Lane::kNull || (IsNumber(node->lane) && IsNumber(lane)) ||
      (lane == Lane::kEntity && SpellsEntity(node)) || (lane == Lane::kDate && MayBeDate(*node));
  if (!fits) {
    source_.Fail(node->span, Reason::kInvalidValue, "can't store ", Describe(*node), " in ", target,
                 ", which is ", FieldType{scalar}.ToString());
  }
  const bool checked = IsInteger(scalar) && node->scalar != scalar && node->lane != Lane::kNull;
  // Don't narrow the expression to the field's f32: compute `$now - $start` in f64, and round only
  // the result.
  const bool rounded = lane == Lane::kF32 && node->lane == Lane::kF64 && node->op != Op::kConstant;
  return checked || rounded ? Convert(kernels::Store, node, scalar, node->span, target)
                            : As(node, lane);
}

NodePtr Typing::Storable(const NodePtr& node, ScalarType scalar, const std::string& target) {
  const Lane lane = internal::LaneOf(scalar);
  const NodePtr value = Assignable(node, scalar, target);
  if (!value->nullable || lane == Lane::kEntity) return value;
  return Finish({.op = Op::kNotNull,
                 .lane = lane,
                 .scalar = scalar,
                 .span = node->span,
                 .args = {value},
                 .label = target,
                 .fallible = true});
}

NodePtr Typing::DateArithmetic(Kernel kernel, const NodePtr& a, const NodePtr& b, Span span) {
  const auto is_date = [](const NodePtr& node) {
    return node->lane == Lane::kDate || MayBeDate(*node);
  };
  const auto days = [&](const NodePtr& node) {
    return is_date(node) ? Apply(kernels::DaysOfDate, Lane::kInt, {As(node, Lane::kDate)}, span)
                         : As(Integer(node), Lane::kInt);
  };
  const bool both = is_date(a) && is_date(b);
  if (kernel == kernels::Add ? both : kernel != kernels::Subtract || !is_date(a)) {
    source_.Fail(span, Reason::kInvalidStatement,
                 "a date can only have days added or subtracted, or another date subtracted");
  }
  const NodePtr result = Arithmetic(kernel, days(a), days(b), span);
  return both ? result : Apply(kernels::DateOfDays, Lane::kDate, {result}, span, true);
}

NodePtr Typing::Arithmetic(Kernel kernel, NodePtr a, NodePtr b, Span span) {
  if (a->lane == Lane::kDate || b->lane == Lane::kDate) return DateArithmetic(kernel, a, b, span);
  std::vector<NodePtr> args = {Number(a), Number(b)};
  const Lane lane = Common(args, span);
  if (IsFloat(lane)) Unify(args, span);
  return Apply(kernel, lane, std::move(args), span, IsInteger(lane));
}

NodePtr Typing::Bitwise(Kernel kernel, const NodePtr& a, const NodePtr& b, Span span) {
  std::vector<NodePtr> args = {Integer(a), Integer(b)};
  const bool shifts = kernel == kernels::ShiftLeft || kernel == kernels::ShiftRight;
  const Lane lane = shifts ? args[0]->lane : Common(args, span);
  return Apply(kernel, lane, std::move(args), span, shifts);
}

Lane Typing::ComparedAs(const NodePtr& a, const NodePtr& b, Span span) {
  const Lane lane = Common({a, b}, span);
  // Compare an integer and an f32 in f64, since an f32 can't tell large integers apart.
  const auto counted = [](const NodePtr& node) { return IsInteger(node->lane) && !node->weak; };
  return lane == Lane::kF32 && (counted(a) || counted(b)) ? Lane::kF64 : lane;
}

NodePtr Typing::Compare(std::string_view op, NodePtr a, NodePtr b, Span span) {
  if (!IsInteger(a->lane) || !IsInteger(b->lane)) {
    const Lane lane = ComparedAs(a, b, span);
    a = As(a, lane);
    b = As(b, lane);
  }
  if (op.starts_with('>')) std::swap(a, b);
  const Kernel kernel = op == "="           ? kernels::Equal
                        : op == "!="        ? kernels::NotEqual
                        : op.ends_with('=') ? kernels::LessOrEqual
                                            : kernels::Less;
  return Apply(kernel, Lane::kBool, {std::move(a), std::move(b)}, span);
}

NodePtr Typing::Not(const NodePtr& node, Span span) {
  return Apply(kernels::Not, Lane::kBool, {Expect(node, Lane::kBool)}, span);
}

NodePtr Typing::Junction(Op op, std::vector<NodePtr> terms, Span span) {
  for (NodePtr& term : terms) term = Expect(term, Lane::kBool);
  if (terms.size() == 1) return terms.front();
  return Finish({.op = op, .lane = Lane::kBool, .span = span, .args = std::move(terms)});
}

// A node that gives one of `values`, which have been unified.
NodePtr Typing::Selecting(Op op, std::vector<NodePtr> args, const std::vector<NodePtr>& values,
                          Span span) {
  const Lane lane = values.front()->lane;
  const bool one_type = std::all_of(values.begin(), values.end(), [&](const NodePtr& n) {
    return n->scalar == values[0]->scalar;
  });
  return Finish({.op = op,
                 .lane = lane,
                 .scalar = one_type ? values.front()->scalar : ScalarOf(lane),
                 .span = span,
                 .args = std::move(args),
                 .weak = AllWeak(values)});
}

NodePtr Typing::Case(const std::vector<NodePtr>& conditions, std::vector<NodePtr> values,
                     Span span) {
  Unify(values, span);
  std::vector<NodePtr> args;
  for (std::size_t i = 0; i < conditions.size(); ++i) {
    args.push_back(Expect(conditions[i], Lane::kBool));
    args.push_back(values[i]);
  }
  args.push_back(values.back());
  return Selecting(Op::kCase, std::move(args), values, span);
}

NodePtr Typing::Coalesce(std::vector<NodePtr> values, Span span) {
  Unify(values, span);
  return Selecting(Op::kCoalesce, values, values, span);
}

}  // namespace orrery::internal

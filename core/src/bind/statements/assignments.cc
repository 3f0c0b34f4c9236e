#include "bind/statements/assignments.h"

#include <algorithm>

#include "bind/expressions/expression.h"
#include "bind/expressions/paths.h"
#include "bind/statements/cover.h"
#include "bind/statements/update.h"
#include "orrery/internal/fields.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;

// One element that is assigned.
struct Draft {
  const ast::Update::Assignment* written;
  NodePtr place;
  NodePtr operand;
  bool own_row = false;
  NodePtr chosen = {};  // If set, the place keeps its value unless this is true.
};

void AddDrafts(BindContext& context, const ast::Update::Assignment& assignment, Scope& scope,
               std::vector<Draft>& drafts) {
  const ast::Expr& target = *assignment.target;
  const ast::Expr& root = ast::RootOf(target);
  const Span span = target.span;
  const bool variable = root.kind == ast::Expr::Kind::kVariable;
  if (&root == &target && variable && context.variables->Find(root.name.text).fixed)
    context.Reject(span, "FOR EACH sets $", root.name.text,
                   "; LET makes a variable that can be changed");
  const bool element = target.kind == ast::Expr::Kind::kElement;
  Operand places = BindExpression(context, element ? *target.args[0] : target, scope);
  const Op op = places.nodes[0]->op;
  if (root.kind == ast::Expr::Kind::kParameter)
    context.Reject(span, "$", root.name.text, " is no variable; LET makes one that can be changed");
  if (op == Op::kEvent) context.Reject(span, "an event can't be changed");
  if ((!variable && root.kind != ast::Expr::Kind::kPath) || root.optional ||
      (op != Op::kVariable && op != Op::kField && op != Op::kResource && op != Op::kName))
    context.Reject(span, "UPDATE assigns only to names, fields, resources and variables");
  if (variable) places.name = places.nodes[0]->label;

  NodePtr index =
      element ? BindIndex(context, *target.args[1], places, target.args[0]->span, scope) : nullptr;
  if (index != nullptr && index->op == Op::kConstant) {
    places.nodes = {places.nodes[std::exchange(index, nullptr)->constant.As<std::size_t>()]};
  } else if (index != nullptr) {
    index = context.typing.Storable(index, ScalarType::kI64, "an index");
    if (op == Op::kField) places.nodes.resize(1);
  }
  Operand value = BindExpression(context, *assignment.value, scope);
  if (element && value.nodes.size() != 1)
    context.Reject(assignment.value->span, "an element takes one value");
  if (element || (value.scalar() && value.nodes[0]->lane == Lane::kNull))
    value.nodes.resize(places.nodes.size(), value.nodes[0]);
  value.nodes = ValuesForElements(context, assignment, places, value);

  const NodePtr id = context.typing.Id(span);
  for (std::size_t i = 0; i < places.nodes.size(); ++i) {
    Node place = *places.nodes[i];
    Draft draft{&assignment, nullptr, value.nodes[i], ReadsEntity(place)};
    place.span = span;
    if (op == Op::kName) place.label = "name";
    if (op == Op::kResource) place.label = places.name;
    if (draft.own_row) {
      place.args.insert(place.args.begin(), id);
      place.followed = true;
    }
    if (index != nullptr && op == Op::kField) place.args.push_back(index);
    if (index != nullptr && op != Op::kField)
      draft.chosen = context.typing.Compare("=", index, context.typing.Constant(i, span), span);
    draft.place = context.typing.Finish(std::move(place));
    // Give literals their type now, before the value is staged in a register.
    if (const Node& to = *draft.place; assignment.op.text.empty()) {
      draft.operand = context.typing.Assignable(draft.operand, to.scalar, to.label);
    } else if (to.lane == Lane::kF32 && draft.operand->weak && IsNumber(draft.operand->lane)) {
      draft.operand = context.typing.As(draft.operand, Lane::kF32);
    }
    drafts.push_back(std::move(draft));
  }
}

// Moves every value that reads the world or a row into a register, which is filled before any
// write.
void StageInRegisters(BindContext& context, std::vector<Draft>& drafts, BoundAssignments& bound) {
  std::map<NodePtr, NodePtr> staged;
  const auto stage = [&](NodePtr& node) {
    if (node == nullptr || node->op == Op::kConstant || node->op == Op::kVariable) return;
    const auto [known, fresh] = staged.try_emplace(node);
    if (fresh) {
      bound.rows.values.push_back(node);
      bound.registers.push_back(context.variables->NewRegister(node->lane));
      known->second = context.typing.Variable(bound.registers.back(), node->scalar, node->span);
    }
    node = known->second;
  };
  for (Draft& draft : drafts) {
    if (draft.place->op == Op::kVariable || draft.place->op == Op::kResource) {
      context.Reject(
          draft.place->span, "an UPDATE of a ",
          draft.place->op == Op::kVariable ? "variable" : "resource",
          " can't also cover entities; use a subquery, or name the entity, as in $a->Position");
    }
    Node place = *draft.place;
    for (NodePtr& arg : place.args) stage(arg);
    place.uniform = true;
    place.draws = false;
    draft.place = context.typing.Finish(std::move(place));
    stage(draft.operand);
  }
  if (NodePtr id = context.typing.Id({}); bound.rows.values.empty()) stage(id);
}

// A condition that is true when `a` and `b` name the same cell; null if they never can.
NodePtr IsSameCell(BindContext& context, const Node& a, const Node& b) {
  const Span span = b.span;
  context.typing.Spend(1, span);
  const bool picks = a.op == Op::kField && (ElementArgument(a) || ElementArgument(b));
  if (a.number != b.number || (!picks && a.offset != b.offset)) return nullptr;
  std::vector<NodePtr> terms;
  bool apart = false;
  const auto equal = [&](const NodePtr& x, const NodePtr& y) {
    if (SameNode(*x, *y)) return;
    apart |= x->op == Op::kConstant && y->op == Op::kConstant;
    terms.push_back(context.typing.Compare("=", x, y, span));
  };
  const auto isotope = [&](const Node& node) {
    return node.keyed ? *IsotopeArgument(node)
                      : context.typing.Constant(
                            (*context.state.catalog)[node.component].discriminant, span);
  };
  const auto offset = [&](const Node& node) {
    NodePtr first = context.typing.Constant(node.offset, span);
    if (ElementArgument(node) == nullptr) return first;
    const NodePtr size = context.typing.Constant(SizeOf(node.scalar), span);
    return ApplyOperator(context, "+", first,
                         ApplyOperator(context, "*", *ElementArgument(node), size, span), span);
  };
  if (a.followed) equal(a.args[0], b.args[0]);
  if (a.op == Op::kField && (a.keyed || a.component != b.component)) equal(isotope(a), isotope(b));
  if (picks) equal(offset(a), offset(b));
  if (apart) return nullptr;
  return terms.empty() ? context.typing.Constant(true, span)
                       : context.typing.Junction(Op::kAnd, terms, span);
}

// `rivals` are the drafts for the same field, this one included. Those that turn out to name the
// same cell all get the same value.
NodePtr ValueOfDraft(BindContext& context, const Draft& draft, std::span<const Draft* const> rivals,
                     BoundAssignments& bound) {
  const Span span = draft.written->value->span;
  const Node& place = *draft.place;
  NodePtr value = draft.place;
  for (const Draft* rival : rivals) {
    const std::string& op = rival->written->op.text;
    NodePtr when = rival == &draft ? context.typing.Constant(true, span)
                                   : IsSameCell(context, place, *rival->place);
    if (when == nullptr) continue;
    if (rival != &draft && !(draft.written->adds() && rival->written->adds())) {
      if (when->op == Op::kConstant)
        context.Reject(std::max(rival, &draft)->place->span, place.label, " is given twice");
      if (rival < &draft) bound.clashes.push_back({when, draft.place});
      continue;
    }
    if (rival->chosen != nullptr) when = rival->chosen;
    NodePtr operand = rival->operand;
    if (when->op != Op::kConstant && rival->written->adds()) {
      // Adding -0 changes no float, not even -0.
      const Value none = IsFloat(operand->lane) ? Value(op == "+" ? -0.0 : 0.0) : Value(0);
      operand = context.typing.Case(
          {when}, {context.typing.Number(operand), context.typing.Constant(none, span)}, span);
    }
    const NodePtr result = op.empty() ? operand : ApplyOperator(context, op, value, operand, span);
    value = when->op == Op::kConstant || rival->written->adds()
                ? result
                : context.typing.Case({when}, {result, value}, span);
  }
  const bool may_be_null = place.op == Op::kVariable || place.op == Op::kName;
  return may_be_null ? context.typing.Assignable(value, place.scalar, place.label)
                     : context.typing.Storable(value, place.scalar, place.label);
}

}  // namespace

BoundStatement BindAssignments(BindContext& context, const ast::Update& update) {
  Scope scope{.has_windows = true};
  std::vector<Draft> drafts;
  for (const ast::Update::Assignment& assignment : update.assignments)
    AddDrafts(context, assignment, scope, drafts);
  BoundAssignments bound;
  bound.rows.cover = BindCover(context, update.coverage, scope);
  if (bound.rows.cover.entities) StageInRegisters(context, drafts, bound);

  // Keyed by field. The isotopes of one family share a key.
  std::map<std::tuple<Op, ComponentId, std::uint32_t>, std::vector<const Draft*>> rivals;
  const auto field_of = [&](const Node& place) {
    if (place.op != Op::kField)
      return std::tuple(place.op, place.component, place.number + place.offset);
    const ComponentType& type = (*context.state.catalog)[place.component];
    std::uint32_t first = 0;
    for (const std::uint32_t offset : type.layout->offsets) {
      if (offset <= place.offset) first = std::max(first, offset);
    }
    return std::tuple(place.op, type.family == ComponentId::kNone ? type.id : type.family, first);
  };
  for (const Draft& draft : drafts) rivals[field_of(*draft.place)].push_back(&draft);
  for (const Draft& draft : drafts) {
    const NodePtr value = ValueOfDraft(context, draft, rivals[field_of(*draft.place)], bound);
    bound.cells.push_back({draft.place, value, draft.written->adds(), draft.own_row});
  }
  return {std::move(bound), std::exchange(context.subqueries, {})};
}

}  // namespace orrery::internal

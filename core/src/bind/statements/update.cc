#include "bind/statements/update.h"

#include <algorithm>

#include "bind/expressions/components.h"
#include "bind/expressions/expression.h"
#include "bind/expressions/paths.h"
#include "bind/statements/cover.h"
#include "bind/statements/writes.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;

// Each element's value after the `+=` and `-=` so far, by target and offset.
using Sums = std::map<std::pair<std::size_t, std::uint32_t>, NodePtr>;

void BindAssignment(BindContext& context, const ast::Update::Assignment& assignment, Scope& scope,
                    BoundUpdate& update, Sums& sums) {
  const ast::Expr& left = *assignment.target;
  const bool element = left.kind == ast::Expr::Kind::kElement;
  const ast::Expr& path = element ? *left.args[0] : left;
  if (path.kind == ast::Expr::Kind::kParameter)
    context.Reject(left.span, "$", path.name.text,
                   " is no variable; LET makes one that can be changed");
  if (path.kind != ast::Expr::Kind::kPath || path.optional || !path.args.empty())
    context.Reject(left.span, "UPDATE assigns only to names, fields, resources and variables");
  const Operand old = BindPath(context, path, scope);
  const Span span = assignment.value->span;
  const std::string& op = assignment.op.text;
  if (old.nodes.front()->op == Op::kName && !element) {
    if (update.name != nullptr) context.Reject(left.span, "name is given twice");
    NodePtr name = BindScalar(context, *assignment.value, scope);
    if (!op.empty()) name = ApplyOperator(context, op, old.nodes.front(), name, span);
    update.name = context.typing.Expect(name, Lane::kString);
    return;
  }
  if (BindBuiltIn(context, path, scope, nullptr).has_value())
    context.Reject(left.span, path.name.text, " can't be assigned");

  const ComponentType& type = ResolveType(context, path.name, TypeRole::kAny);
  if (type.event) context.Reject(left.span, type.name(), " is an event, which can't be changed");
  Scope once{.no_rows = "a resource takes one value; use a subquery"};
  Scope& reads = type.resource ? once : scope;
  std::vector<Target>& targets = type.resource ? update.resources : update.components;
  const Target fresh = TargetFor(type);
  auto target = std::find_if(targets.begin(), targets.end(), [&](const Target& other) {
    return other.component == fresh.component && other.unborn == fresh.unborn;
  });
  if (target == targets.end()) target = targets.insert(target, fresh);
  const auto number = static_cast<std::size_t>(2 * (target - targets.begin()) + type.resource);

  Operand fields = FieldsOf(context, type, path.field, {.op = Op::kField, .span = left.span});
  std::vector<NodePtr> before = old.nodes;
  Operand value = BindExpression(context, *assignment.value, reads);
  NodePtr chosen;
  if (element) {
    const NodePtr index = BindIndex(context, *left.args[1], fields, path.span, reads);
    if (value.nodes.size() != 1) context.Reject(span, "an element takes one value");
    if (index->op == Op::kConstant) {
      fields.nodes = {fields.nodes[index->constant.As<std::size_t>()]};
      before = {before[index->constant.As<std::size_t>()]};
    } else {
      // The index is not constant, so assign every element. All but one keep their values.
      chosen = context.typing.Storable(index, ScalarType::kI64, "an index");
      if (op.empty())
        value.nodes[0] =
            context.typing.Storable(value.nodes[0], fields.nodes[0]->scalar, fields.name);
      value.nodes.resize(before.size(), value.nodes[0]);
    }
  }
  value.nodes = ValuesForElements(context, assignment, fields, value);
  for (std::size_t i = 0; i < before.size(); ++i) {
    const std::pair place(number, fields.nodes[i]->offset);
    if (assignment.adds() && sums.contains(place)) {
      before[i] = sums[place];
      std::erase_if(target->assignments,
                    [&](const auto& one) { return one.offset == place.second; });
      context.typing.Spend(target->assignments.size(), span);
    }
    NodePtr& result = value.nodes[i];
    if (!op.empty()) result = ApplyOperator(context, op, before[i], result, span);
    if (chosen != nullptr) {
      result = context.typing.Case(
          {context.typing.Compare("=", chosen, context.typing.Constant(i, span), span)},
          {result, before[i]}, span);
    }
    if (assignment.adds()) sums[place] = result;
  }
  AssignFields(context, fields, value, span, *target);
}

}  // namespace

std::vector<NodePtr> ValuesForElements(const BindContext& context,
                                       const ast::Update::Assignment& assignment,
                                       const Operand& fields, const Operand& value) {
  const std::size_t count = fields.nodes.size();
  if (value.nodes.size() == count) return value.nodes;
  if (value.scalar() && !assignment.op.text.empty()) return std::vector(count, value.nodes[0]);
  context.Reject(assignment.value->span, fields.name.empty() ? "this" : fields.name, " takes ",
                 count, count == 1 ? " value" : " values", ", but this has ", value.nodes.size());
}

BoundUpdate BindBody(BindContext& context, const ast::Update& update) {
  Scope scope{.has_windows = true};
  BoundUpdate bound;
  Sums sums;
  for (const ast::Update::Assignment& assignment : update.assignments)
    BindAssignment(context, assignment, scope, bound, sums);
  bound.cover = BindCover(context, update.coverage, scope);
  if (bound.cover.entities && !bound.resources.empty()) {
    context.Reject(
        update.assignments.front().target->span,
        "an UPDATE of a resource can't also cover entities; use a subquery, or two statements");
  }
  return bound;
}

}  // namespace orrery::internal

#include "bind/statements/writes.h"

#include <algorithm>

#include "bind/expressions/components.h"
#include "bind/expressions/expression.h"
#include "bind/expressions/paths.h"
#include "bind/statements/cover.h"
#include "bind/statements/select.h"
#include "storage/write/checks.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;

}  // namespace

BoundEmit BindBody(BindContext& context, const ast::Emit& emit) {
  Scope scope{.no_rows = emit.for_each.has_value() ? nullptr
                         : context.variables != nullptr
                             ? "name one, as in $a->Position, or end the EMIT with FOR EACH"
                             : "add FOR EACH to emit one for each",
              .has_windows = true};
  BoundEmit bound;
  bound.events = BindInitializers(context, {&emit.event, 1}, scope, TypeRole::kEvent);
  if (emit.for_each.has_value()) {
    scope.reads_rows = true;
    bound.cover = BindCover(context, *emit.for_each, scope);
  }
  return bound;
}

BoundRequire BindBody(BindContext& context, const ast::Require& require) {
  const Span span = require.condition->span;
  Scope scope;
  const NodePtr holds = context.typing.Coalesce(
      {BindCondition(context, *require.condition, scope), context.typing.Constant(false, span)},
      span);
  BoundRequire bound{.cover = {}, .message = nullptr, .condition = span};
  if (require.message != nullptr) {
    // The message doesn't decide which entities are checked.
    Scope message{.no_rows = scope.reads_rows || scope.event != nullptr
                                 ? nullptr
                                 : "the condition reads none",
                  .event = scope.event};
    bound.message =
        context.typing.Expect(BindScalar(context, *require.message, message), Lane::kString);
    scope.event = message.event;
    scope.reads_entity |= message.reads_entity;
  }
  bound.cover = BindCover(context, {}, scope);
  const NodePtr fails = context.typing.Not(holds, span);
  NodePtr& where = bound.cover.where;
  where = where == nullptr ? fails : context.typing.Junction(Op::kAnd, {where, fails}, span);
  return bound;
}

void AssignFields(BindContext& context, const Operand& fields, const Operand& value, Span span,
                  Target& target) {
  if (fields.nodes.size() != value.nodes.size()) {
    context.Reject(span, fields.name, " takes ", fields.nodes.size(),
                   fields.nodes.size() == 1 ? " value" : " values", ", but this has ",
                   value.nodes.size());
  }
  std::set<std::uint32_t> assigned;
  for (const Target::Assignment& assignment : target.assignments)
    assigned.insert(assignment.offset);
  for (std::size_t i = 0; i < fields.nodes.size(); ++i) {
    const Node& field = *fields.nodes[i];
    if (assigned.contains(field.offset))
      context.Reject(
          field.span, field.label, " is given twice",
          fields.array() ? " (an index that is not a constant could be any element)" : "");
    target.assignments.push_back(
        {field.offset, field.scalar,
         context.typing.Storable(value.nodes[i], field.scalar, field.label)});
  }
}

std::vector<Target> BindInitializers(BindContext& context, std::span<const ast::Initializer> list,
                                     Scope& scope, TypeRole role) {
  std::vector<Target> targets;
  std::set<const ComponentType*> given;
  for (const ast::Initializer& initializer : list) {
    const Span span = initializer.component.span;
    const NodePtr late =
        role == TypeRole::kEvent ? nullptr : LateDiscriminant(context, initializer.component);
    const ComponentType& type = late != nullptr ? ResolveFamily(context, initializer.component)
                                                : ResolveType(context, initializer.component, role);
    if (late == nullptr) {
      if (!given.insert(&type).second) context.Reject(span, type.name(), " is given twice");
      context.source.At(span, [&] {
        ExpectNotBuiltIn(type);
        ExpectNoFamily(type);
      });
    }
    if (!type.prototype)
      context.Reject(span, type.name(), " is a C++ type without a default constructor");
    Target& target = targets.emplace_back(TargetFor(type));
    target.discriminant = late;
    if (initializer.value != nullptr) {
      AssignFields(context, FieldsOf(context, type, {}, {.op = Op::kField, .span = span}),
                   BindExpression(context, *initializer.value, scope), initializer.value->span,
                   target);
    }
    for (const ast::Initializer::Item& item : initializer.fields) {
      const Operand fields =
          FieldsOf(context, type, item.field, {.op = Op::kField, .span = item.field.span});
      AssignFields(context, fields, BindExpression(context, *item.value, scope), item.value->span,
                   target);
    }
  }
  return targets;
}

BoundSpawn BindBody(BindContext& context, const ast::Spawn& spawn) {
  Scope scope{.no_rows = spawn.for_each.has_value() ? nullptr
                         : context.variables != nullptr
                             ? "name one, as in $a->Position, or end the SPAWN with FOR EACH"
                             : "add FOR EACH to spawn from others"};
  BoundSpawn bound;
  if (spawn.count != nullptr) {
    const NodePtr count = context.typing.Number(BindScalar(context, *spawn.count, scope));
    bound.count = context.typing.Storable(count, ScalarType::kU64, "the number of entities");
  }
  scope.has_index = true;
  scope.has_windows = true;
  bound.components = BindInitializers(context, spawn.components, scope);
  if (spawn.name != nullptr)
    bound.name = context.typing.Expect(BindScalar(context, *spawn.name, scope), Lane::kString);
  if (spawn.for_each.has_value()) {
    scope.reads_rows = true;
    bound.cover = BindCover(context, *spawn.for_each, scope);
  }
  return bound;
}

BoundExchange BindBody(BindContext& context, const ast::Add& add) {
  Scope scope{.has_windows = true, .reads_rows = true, .reads_entity = true};
  BoundExchange bound;
  bound.added = BindInitializers(context, add.components, scope);
  const auto is_late = [](const Target& target) { return target.discriminant != nullptr; };
  if (std::ranges::any_of(bound.added, is_late)) {
    const Span span = add.components.front().component.span;
    std::vector<NodePtr> held;
    for (const Target& target : bound.added)
      held.push_back(HasComponent(context, (*context.state.catalog)[target.component],
                                  target.discriminant, span));
    scope.conditions.push_back(
        context.typing.Not(context.typing.Junction(Op::kAnd, held, span), span));
  }
  bound.cover = BindCover(context, add.coverage, scope);
  for (const Target& target : bound.added) {
    bound.cover.predicate.Exclude(target.unborn.has_value() || is_late(target)
                                      ? nullptr
                                      : &(*context.state.catalog)[target.component]);
    if (&target != &bound.added.front()) bound.cover.predicate.Push(FilterOp::kOr);
  }
  return bound;
}

BoundExchange BindBody(BindContext& context, const ast::Remove& remove) {
  Scope scope{.reads_rows = true, .reads_entity = true};
  BoundExchange bound;
  bound.cover = BindCover(context, remove.coverage, scope);
  std::set<const ComponentType*> given;
  std::set<ComponentId> removed;
  for (const ast::Name& name : remove.components) {
    const NodePtr late = LateDiscriminant(context, name);
    const ComponentType& type = late != nullptr ? ResolveFamily(context, name)
                                                : ResolveType(context, name, TypeRole::kComponent);
    context.source.At(name.span, [&] { ExpectNotBuiltIn(type); });
    if (late == nullptr && !given.insert(&type).second)
      context.Reject(name.span, type.name(), " is given twice");
    bound.cover.predicate.Require(UnlessStandIn(type));
    if (&name != &remove.components.front()) bound.cover.predicate.Push(FilterOp::kOr);
    if (context.variables != nullptr && type.is_family()) {
      bound.removed_isotopes.push_back({.component = type.id, .discriminant = late});
    } else if (UnlessStandIn(type) != nullptr) {
      for (const ComponentId id : context.state.catalog->Expand(type)) removed.insert(id);
    }
  }
  bound.removed.assign(removed.begin(), removed.end());
  return bound;
}

BoundRearrange BindBody(BindContext& context, const ast::Rearrange& rearrange) {
  BoundRearrange bound{BindSelect(context, rearrange.order)};
  if (bound.order.grouped)
    context.Reject(rearrange.order.order_by.front().value->span, "can't rearrange by an aggregate");
  return bound;
}

BoundDestroy BindBody(BindContext& context, const ast::Destroy& destroy) {
  Scope scope{.reads_rows = true, .reads_entity = true};
  return {BindCover(context, destroy.coverage, scope)};
}

}  // namespace orrery::internal

#include <algorithm>

#include "bind/binder.h"
#include "storage/write/checks.h"

namespace orrery::internal {

using Op = Node::Op;

BoundStatement Binder::Statement(const ast::Statement& statement) {
  BoundStatement bound;
  std::visit(
      [&](const auto& body) {
        if constexpr (requires { this->Body(body); }) bound.body = Body(body);
      },
      statement.body);
  bound.subqueries = std::exchange(subqueries_, {});
  return bound;
}

BoundStatement Binder::Setting(const ast::Expr& expr, FieldType type, const std::string& target) {
  Scope scope{.no_rows = "this is worked out once"};
  Operand value = Bind(expr, scope);
  if (value.nodes.size() != type.elements() || value.scalar() != (type.length == 0)) {
    Reject(expr.span, "this doesn't fit ", target, ", which is ", type.ToString());
  }
  for (NodePtr& node : value.nodes) {
    if (!node->uniform) Reject(node->span, "this is worked out once, so it can't be random");
    node = typing_.Cast(typing_.Storable(node, type.scalar, target), type.scalar, node->span);
  }
  value.parts = {{"", type.length}};
  BoundSelect select;
  AddOutputs(value, target, select);
  return {std::move(select), std::move(subqueries_)};
}

BoundUpdate Binder::Initializer(const ast::Add& add, std::set<ComponentId>& required) {
  Scope scope;
  BoundUpdate bound;
  bound.cover.entities = true;
  in_initializer_ = true;
  bound.components = Initializers(add.components, scope);
  if (!subqueries_.empty()) {
    Reject(add.components.front().component.span,
           "an initializer can't have a subquery; use a resource");
  }
  required = std::move(scope.required);
  return bound;
}

NodePtr Binder::Check(const ast::Expr& condition, const ComponentType& type) {
  checked_ = &type;
  Scope scope;
  return Condition(condition, scope);
}

BoundRequire Binder::Body(const ast::Require& require) {
  const Span span = require.condition->span;
  Scope scope;
  const NodePtr holds =
      typing_.Coalesce({Condition(*require.condition, scope), typing_.Constant(false, span)}, span);
  BoundRequire bound{.cover = {}, .message = nullptr, .condition = span};
  if (require.message != nullptr) {
    // The message doesn't decide which entities are checked.
    Scope message{.no_rows = scope.reads_rows || scope.event != nullptr
                                 ? nullptr
                                 : "the condition reads none",
                  .event = scope.event};
    bound.message = typing_.Expect(Scalar(*require.message, message), Lane::kString);
    scope.event = message.event;
    scope.reads_entity |= message.reads_entity;
  }
  bound.cover = Covering({}, scope);
  const NodePtr fails = typing_.Not(holds, span);
  NodePtr& where = bound.cover.where;
  where = where == nullptr ? fails : typing_.Junction(Op::kAnd, {where, fails}, span);
  return bound;
}

void Binder::Assign(const Operand& fields, const Operand& value, Span span, Target& target) {
  if (fields.nodes.size() != value.nodes.size()) {
    Reject(span, fields.name, " takes ", fields.nodes.size(),
           fields.nodes.size() == 1 ? " value" : " values", ", but this has ", value.nodes.size());
  }
  std::set<std::uint32_t> assigned;
  for (const Target::Assignment& assignment : target.assignments)
    assigned.insert(assignment.offset);
  for (std::size_t i = 0; i < fields.nodes.size(); ++i) {
    const Node& field = *fields.nodes[i];
    if (assigned.contains(field.offset))
      Reject(field.span, field.label, " is given twice",
             fields.array() ? " (an index that is not a constant could be any element)" : "");
    target.assignments.push_back(
        {field.offset, field.scalar, typing_.Storable(value.nodes[i], field.scalar, field.label)});
  }
}

std::vector<Target> Binder::Initializers(std::span<const ast::Initializer> list, Scope& scope,
                                         TypeRole role) {
  std::vector<Target> targets;
  std::set<const ComponentType*> given;
  for (const ast::Initializer& initializer : list) {
    const Span span = initializer.component.span;
    const NodePtr late =
        role == TypeRole::kEvent ? nullptr : LateDiscriminant(initializer.component);
    const ComponentType& type = late != nullptr ? FamilyNamed(initializer.component)
                                                : TypeNamed(initializer.component, role);
    if (late == nullptr) {
      if (!given.insert(&type).second) Reject(span, type.name(), " is given twice");
      source_.At(span, [&] {
        ExpectNotBuiltIn(type);
        ExpectNoFamily(type);
      });
    }
    if (!type.prototype) Reject(span, type.name(), " is a C++ type without a default constructor");
    Target& target = targets.emplace_back(TargetFor(type));
    target.discriminant = late;
    if (initializer.value != nullptr) {
      Assign(Fields(type, {}, {.op = Op::kField, .span = span}), Bind(*initializer.value, scope),
             initializer.value->span, target);
    }
    for (const ast::Initializer::Item& item : initializer.fields) {
      const Operand fields = Fields(type, item.field, {.op = Op::kField, .span = item.field.span});
      Assign(fields, Bind(*item.value, scope), item.value->span, target);
    }
  }
  return targets;
}

BoundSpawn Binder::Body(const ast::Spawn& spawn) {
  Scope scope{.no_rows = spawn.for_each.has_value() ? nullptr
                         : variables_ != nullptr
                             ? "name one, as in $a->Position, or end the SPAWN with FOR EACH"
                             : "add FOR EACH to spawn from others"};
  BoundSpawn bound;
  if (spawn.count != nullptr) {
    const NodePtr count = typing_.Number(Scalar(*spawn.count, scope));
    bound.count = typing_.Storable(count, ScalarType::kU64, "the number of entities");
  }
  scope.has_index = true;
  scope.has_windows = true;
  bound.components = Initializers(spawn.components, scope);
  if (spawn.name != nullptr) bound.name = typing_.Expect(Scalar(*spawn.name, scope), Lane::kString);
  if (spawn.for_each.has_value()) {
    scope.reads_rows = true;
    bound.cover = Covering(*spawn.for_each, scope);
  }
  return bound;
}

void Binder::Assignment(const ast::Update::Assignment& assignment, Scope& scope,
                        BoundUpdate& update, Sums& sums) {
  const ast::Expr& left = *assignment.target;
  const bool element = left.kind == ast::Expr::Kind::kElement;
  const ast::Expr& path = element ? *left.args[0] : left;
  if (path.kind == ast::Expr::Kind::kParameter)
    Reject(left.span, "$", path.name.text, " is no variable; LET makes one that can be changed");
  if (path.kind != ast::Expr::Kind::kPath || path.optional || !path.args.empty())
    Reject(left.span, "UPDATE assigns only to names, fields, resources and variables");
  const Operand old = Path(path, scope);
  const Span span = assignment.value->span;
  const std::string& op = assignment.op.text;
  if (old.nodes.front()->op == Op::kName && !element) {
    if (update.name != nullptr) Reject(left.span, "name is given twice");
    NodePtr name = Scalar(*assignment.value, scope);
    if (!op.empty()) name = Operate(op, old.nodes.front(), name, span);
    update.name = typing_.Expect(name, Lane::kString);
    return;
  }
  if (BuiltIn(path, scope, nullptr).has_value())
    Reject(left.span, path.name.text, " can't be assigned");

  const ComponentType& type = TypeNamed(path.name, TypeRole::kAny);
  if (type.event) Reject(left.span, type.name(), " is an event, which can't be changed");
  Scope once{.no_rows = "a resource takes one value; use a subquery"};
  Scope& reads = type.resource ? once : scope;
  std::vector<Target>& targets = type.resource ? update.resources : update.components;
  const Target fresh = TargetFor(type);
  auto target = std::find_if(targets.begin(), targets.end(), [&](const Target& other) {
    return other.component == fresh.component && other.unborn == fresh.unborn;
  });
  if (target == targets.end()) target = targets.insert(target, fresh);
  const auto number = static_cast<std::size_t>(2 * (target - targets.begin()) + type.resource);

  Operand fields = Fields(type, path.field, {.op = Op::kField, .span = left.span});
  std::vector<NodePtr> before = old.nodes;
  Operand value = Bind(*assignment.value, reads);
  NodePtr chosen;
  if (element) {
    const NodePtr index = Index(*left.args[1], fields, path.span, reads);
    if (value.nodes.size() != 1) Reject(span, "an element takes one value");
    if (index->op == Op::kConstant) {
      fields.nodes = {fields.nodes[index->constant.As<std::size_t>()]};
      before = {before[index->constant.As<std::size_t>()]};
    } else {
      // Every element is assigned, and all but one keep their values.
      chosen = typing_.Storable(index, ScalarType::kI64, "an index");
      if (op.empty())
        value.nodes[0] = typing_.Storable(value.nodes[0], fields.nodes[0]->scalar, fields.name);
      value.nodes.resize(before.size(), value.nodes[0]);
    }
  }
  value.nodes = Spread(assignment, fields, value);
  for (std::size_t i = 0; i < before.size(); ++i) {
    const std::pair place(number, fields.nodes[i]->offset);
    if (assignment.adds() && sums.contains(place)) {
      before[i] = sums[place];
      std::erase_if(target->assignments,
                    [&](const auto& one) { return one.offset == place.second; });
      typing_.Spend(target->assignments.size(), span);
    }
    NodePtr& result = value.nodes[i];
    if (!op.empty()) result = Operate(op, before[i], result, span);
    if (chosen != nullptr) {
      result = typing_.Case({typing_.Compare("=", chosen, typing_.Constant(i, span), span)},
                            {result, before[i]}, span);
    }
    if (assignment.adds()) sums[place] = result;
  }
  Assign(fields, value, span, *target);
}

std::vector<NodePtr> Binder::Spread(const ast::Update::Assignment& assignment,
                                    const Operand& fields, const Operand& value) const {
  const std::size_t count = fields.nodes.size();
  if (value.nodes.size() == count) return value.nodes;
  if (value.scalar() && !assignment.op.text.empty()) return std::vector(count, value.nodes[0]);
  Reject(assignment.value->span, fields.name.empty() ? "this" : fields.name, " takes ", count,
         count == 1 ? " value" : " values", ", but this has ", value.nodes.size());
}

BoundUpdate Binder::Body(const ast::Update& update) {
  Scope scope{.has_windows = true};
  BoundUpdate bound;
  Sums sums;
  for (const ast::Update::Assignment& assignment : update.assignments)
    Assignment(assignment, scope, bound, sums);
  bound.cover = Covering(update.coverage, scope);
  if (bound.cover.entities && !bound.resources.empty()) {
    Reject(update.assignments.front().target->span,
           "an UPDATE of a resource can't also cover entities; use a subquery, or two statements");
  }
  return bound;
}

BoundExchange Binder::Body(const ast::Add& add) {
  Scope scope{.has_windows = true, .reads_rows = true, .reads_entity = true};
  BoundExchange bound;
  bound.added = Initializers(add.components, scope);
  const auto is_late = [](const Target& target) { return target.discriminant != nullptr; };
  if (std::ranges::any_of(bound.added, is_late)) {
    const Span span = add.components.front().component.span;
    std::vector<NodePtr> held;
    for (const Target& target : bound.added)
      held.push_back(Has((*state_.catalog)[target.component], target.discriminant, span));
    scope.conditions.push_back(typing_.Not(typing_.Junction(Op::kAnd, held, span), span));
  }
  bound.cover = Covering(add.coverage, scope);
  for (const Target& target : bound.added) {
    bound.cover.predicate.Exclude(target.unborn.has_value() || is_late(target)
                                      ? nullptr
                                      : &(*state_.catalog)[target.component]);
    if (&target != &bound.added.front()) bound.cover.predicate.Push(FilterOp::kOr);
  }
  return bound;
}

BoundExchange Binder::Body(const ast::Remove& remove) {
  Scope scope{.reads_rows = true, .reads_entity = true};
  BoundExchange bound;
  bound.cover = Covering(remove.coverage, scope);
  std::set<const ComponentType*> given;
  std::set<ComponentId> removed;
  for (const ast::Name& name : remove.components) {
    const NodePtr late = LateDiscriminant(name);
    const ComponentType& type =
        late != nullptr ? FamilyNamed(name) : TypeNamed(name, TypeRole::kComponent);
    source_.At(name.span, [&] { ExpectNotBuiltIn(type); });
    if (late == nullptr && !given.insert(&type).second)
      Reject(name.span, type.name(), " is given twice");
    bound.cover.predicate.Require(UnlessStandIn(type));
    if (&name != &remove.components.front()) bound.cover.predicate.Push(FilterOp::kOr);
    if (variables_ != nullptr && type.is_family()) {
      bound.removed_isotopes.push_back({.component = type.id, .discriminant = late});
    } else if (UnlessStandIn(type) != nullptr) {
      for (const ComponentId id : state_.catalog->Expand(type)) removed.insert(id);
    }
  }
  bound.removed.assign(removed.begin(), removed.end());
  return bound;
}

BoundRearrange Binder::Body(const ast::Rearrange& rearrange) {
  BoundRearrange bound{Select(rearrange.order)};
  if (bound.order.grouped)
    Reject(rearrange.order.order_by.front().value->span, "can't rearrange by an aggregate");
  return bound;
}

BoundDestroy Binder::Body(const ast::Destroy& destroy) {
  Scope scope{.reads_rows = true, .reads_entity = true};
  return {Covering(destroy.coverage, scope)};
}

}  // namespace orrery::internal

#include "bind/binder.h"

#include <algorithm>

#include "bind/expressions/components.h"
#include "bind/expressions/expression.h"
#include "bind/expressions/routines.h"
#include "bind/expressions/variable_values.h"
#include "bind/statements/assignments.h"
#include "bind/statements/select.h"
#include "bind/statements/update.h"
#include "bind/statements/writes.h"

namespace orrery::internal {
namespace {

BoundSelect BindBody(BindContext& context, const ast::Select& select) {
  return BindSelect(context, select);
}
BoundHousekeeping BindBody(BindContext& /*context*/, const ast::Shrink& /*shrink*/) {
  return {false};
}
BoundHousekeeping BindBody(BindContext& /*context*/, const ast::Reset& /*reset*/) { return {true}; }

}  // namespace

Binder::Binder(const State& state, Source source, const Options& options, InputCollector& inputs,
               Warnings& warnings)
    : context_{.state = state,
               .purpose = options.purpose,
               .variables = options.variables,
               .inputs = inputs,
               .warnings = warnings,
               .typing = Typing(source, inputs, options.pins_all, state.progress.semantics),
               .source = source,
               .parameters = &options.parameters,
               .fixed_parameters = options.fixed_parameters} {}

BoundStatement Binder::Statement(const ast::Statement& statement) {
  BoundStatement bound;
  std::visit(
      [&](const auto& body) {
        if constexpr (requires { BindBody(context_, body); }) bound.body = BindBody(context_, body);
      },
      statement.body);
  bound.subqueries = std::exchange(context_.subqueries, {});
  return bound;
}

BoundStatement Binder::Setting(const ast::Expr& expr, FieldType type, const std::string& target) {
  Scope scope{.no_rows = "this is computed once"};
  Operand value = BindExpression(context_, expr, scope);
  if (value.nodes.size() != type.elements() || value.scalar() != (type.length == 0)) {
    context_.Reject(expr.span, "this doesn't fit ", target, ", which is ", type.ToString());
  }
  for (NodePtr& node : value.nodes) {
    if (!node->uniform) context_.Reject(node->span, "this is computed once, so it can't be random");
    node = context_.typing.Cast(context_.typing.Storable(node, type.scalar, target), type.scalar,
                                node->span);
  }
  value.parts = {{"", type.length}};
  BoundSelect select;
  AddOutputs(context_, value, target, select);
  return {std::move(select), std::move(context_.subqueries)};
}

BoundUpdate Binder::Initializer(const ast::Add& add, std::set<ComponentId>& required) {
  Scope scope;
  BoundUpdate bound;
  bound.cover.entities = true;
  context_.in_initializer = true;
  bound.components = BindInitializers(context_, add.components, scope);
  if (!context_.subqueries.empty()) {
    context_.Reject(add.components.front().component.span,
                    "an initializer can't have a subquery; use a resource");
  }
  required = std::move(scope.required);
  return bound;
}

NodePtr Binder::Check(const ast::Expr& condition, const ComponentType& type) {
  context_.checked = &type;
  Scope scope;
  return BindCondition(context_, condition, scope);
}

Binder::Values Binder::Expressions(std::span<const ast::ExprPtr> exprs,
                                   absl::FunctionRef<Operand(std::vector<Operand>)> combine) {
  Scope scope{.no_rows = "name one, as in $a->Position, or use a subquery"};
  std::vector<Operand> operands;
  for (const ast::ExprPtr& expr : exprs) operands.push_back(BindExpression(context_, *expr, scope));
  Values values{combine(std::move(operands)), {}};
  values.statement.subqueries = std::exchange(context_.subqueries, {});
  return values;
}

Binder::Values Binder::Test(const ast::ExprPtr& condition) {
  return Expressions({&condition, 1}, [&](std::vector<Operand> given) {
    if (given[0].nodes.size() > 1) context_.Reject(condition->span, "a condition is one bool");
    return Operand::Scalar(context_.typing.Expect(given[0].nodes[0], Lane::kBool));
  });
}

Binder::Values Binder::Single(const ast::ExprPtr& expr, ScalarType scalar,
                              const std::string& target) {
  return Expressions({&expr, 1}, [&](std::vector<Operand> given) {
    return ConvertToVariable(context_, given[0], {{}, {scalar}}, target, expr->span);
  });
}

Binder::Values Binder::Let(const ast::Let& let, std::vector<VariableType>& types) {
  const std::size_t count = let.variables.size();
  const Span span = let.value->span;
  return Expressions({&let.value, 1}, [&](std::vector<Operand> given) {
    std::vector<Operand> items = count == 1 ? std::vector{Unwrapped(given[0])} : ItemsOf(given[0]);
    if (items.size() != count && given[0].nodes.size() == count) {
      items.clear();
      std::ranges::transform(given[0].nodes, std::back_inserter(items), Operand::Scalar);
    }
    if (items.size() != count) {
      context_.Reject(span, "there are ", count, " variables, but this has ",
                      items.size() > 1 ? items.size() : given[0].nodes.size(), " to give");
    }
    Operand all;
    for (std::size_t i = 0; i < count; ++i) {
      const ast::Declaration& variable = let.variables[i];
      types.push_back(variable.typed() ? VariableTypeOf(context_, variable)
                                       : VariableTypeOf(context_, items[i], variable.name));
      const Operand value =
          ConvertToVariable(context_, items[i], types.back(), "$" + variable.name.text, span);
      all.nodes.insert(all.nodes.end(), value.nodes.begin(), value.nodes.end());
    }
    return all;
  });
}

Binder::Values Binder::Arguments(const ast::Call& call, const Routine& procedure) {
  return Expressions(call.arguments, [&](std::vector<Operand> given) {
    Operand all;
    for (const Operand& value : ConvertArguments(
             context_, procedure, {call.routine.span, call.arguments}, std::move(given)))
      all.nodes.insert(all.nodes.end(), value.nodes.begin(), value.nodes.end());
    return all;
  });
}

BoundStatement Binder::Entities(const ast::Select& select) {
  if (!select.group_by.empty() || select.having != nullptr) {
    context_.Reject((select.having != nullptr ? select.having : select.group_by[0])->span,
                    "FOR EACH visits entities, and not groups of them");
  }
  BoundSelect bound = BindSelect(context_, select);
  return {std::move(bound), std::exchange(context_.subqueries, {})};
}

BoundStatement Binder::Events(const ast::Select& select, VariableType& type) {
  const ast::Name& name = select.items[0].value->name;
  const ComponentType& event = ResolveType(context_, name, TypeRole::kEvent);
  BoundSelect bound = BindSelect(context_, select);
  if (bound.grouped) context_.Reject(name.span, "FOR EACH visits events, and not groups of them");
  type = event.schema().fields.empty()
             ? VariableType{{}, {ScalarType::kBool}}
             : VariableTypeOf(context_, ast::Declaration{.name = name, .component = name});
  return {std::move(bound), std::exchange(context_.subqueries, {})};
}

BoundStatement Binder::Statement(const ast::Spawn& spawn) {
  return {BindBody(context_, spawn), std::exchange(context_.subqueries, {})};
}

BoundStatement Binder::Assignments(const ast::Update& update) {
  return BindAssignments(context_, update);
}

VariableType Binder::TypeOf(const ast::Declaration& declaration) {
  return VariableTypeOf(context_, declaration);
}

void Binder::TryInlined(const Routine& routine) { CheckRoutineBody(context_, routine); }

}  // namespace orrery::internal

#include "bind/expressions/variable_values.h"

#include <algorithm>

#include "bind/expressions/components.h"
#include "bind/expressions/expression.h"
#include "bind/expressions/paths.h"
#include "bind/expressions/subqueries.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"

namespace orrery::internal {

Operand BindVariable(BindContext& context, const ast::Expr& expr, Scope& scope) {
  const std::string label = "$" + expr.name.text;
  if (context.inlined == nullptr) {
    const Variable& variable = context.variables->Find(expr.name.text);
    Operand operand{.nodes = {}, .parts = variable.type.parts};
    for (const ScalarType scalar : variable.type.scalars) {
      const auto number =
          static_cast<std::uint32_t>(variable.first_register + operand.nodes.size());
      operand.nodes.push_back(context.typing.Variable(number, scalar, expr.span, label));
    }
    return operand;
  }
  const Operand& argument = context.inlined->arguments.at(expr.name.text);
  context.typing.Spend(argument.nodes.size(), expr.span);
  if (std::ranges::all_of(argument.nodes, &Node::uniform)) return argument;
  // A subquery in the routine's body reads the argument as a value of the enclosing row.
  std::uint32_t levels = 0;
  for (const Scope* at = &scope; at != context.inlined->scope; at = at->enclosing, ++levels) {
    if (at == nullptr)
      context.Reject(expr.span, "this is computed once, but ", label, " differs by row");
  }
  return BindInOuterScope(context, levels, expr.span, scope,
                          [&](Scope& /*caller*/) { return argument; });
}

Operand BindMember(BindContext& context, const ast::Expr& expr, Scope& scope) {
  const Operand whole = Unwrapped(BindExpression(context, *expr.args[0], scope));
  Operand member = MemberOf(whole, expr.field.text);
  if (!member.nodes.empty()) return member;
  if (whole.scalar() && whole.nodes[0]->lane == Lane::kEntity) {
    context.Reject(expr.span, "an entity has components, which follow ->, as in ",
                   Excerpt(context.source.Text(expr.args[0]->span), 40), "->",
                   Excerpt(expr.field.text));
  }
  std::vector<std::string_view> names;
  for (const Operand::Part& part : whole.parts) names.push_back(part.field);
  context.source.Fail(
      expr.field.span, Reason::kUnknownField, "this has no field named ", Excerpt(expr.field.text),
      whole.array() ? "; an array's element is as in [0]" : Suggest(expr.field.text, names));
}

VariableType VariableTypeOf(BindContext& context, const ast::Declaration& declaration) {
  if (const std::optional<FieldType>& type = declaration.type) {
    if (type->elements() * SizeOf(type->scalar) > kMaxComponentBytes) {
      context.source.Fail(declaration.name.span, Reason::kLimitExceeded,
                          "a variable can take at most ", FormatBytes(kMaxComponentBytes));
    }
    return {std::vector<Operand::Part>(type->length > 0 ? 1 : 0, {"", type->length}),
            std::vector(type->elements(), type->scalar)};
  }
  const ast::Name& name = *declaration.component;
  if (context.state.catalog->Find(name.text) == nullptr) {
    context.source.Fail(
        name.span, Reason::kUnknownComponent, "no type named ", Excerpt(name.text),
        "; there are bool, i8 to i64, u8 to u64, f32, f64, string, bytes, entity, date, arrays "
        "such as f32[3], and the components");
  }
  const Operand fields = FieldsOf(context, ResolveType(context, name, TypeRole::kAny), {},
                                  {.op = Node::Op::kField, .span = name.span});
  VariableType type{fields.parts, {}};
  for (const NodePtr& field : fields.nodes) type.scalars.push_back(field->scalar);
  return type;
}

VariableType VariableTypeOf(BindContext& context, Operand& value, const ast::Name& variable) {
  if (value.array()) context.typing.Unify(value.nodes, variable.span);
  VariableType type;
  for (const Operand::Part& part : value.parts) type.parts.push_back({part.field, part.length});
  for (const NodePtr& node : value.nodes) {
    if (node->lane == Lane::kNull) {
      context.Reject(variable.span, "null doesn't say what type this has; give one, as in LET $",
                     Excerpt(variable.text), " entity = NULL");
    }
    type.scalars.push_back(ScalarOf(node->lane));
  }
  return type;
}

Operand ConvertToVariable(BindContext& context, const Operand& value, const VariableType& type,
                          const std::string& target, Span span) {
  const std::size_t count = type.scalars.size();
  const bool null = value.scalar() && value.nodes[0]->lane == Lane::kNull;
  if (value.nodes.size() != count && !null) {
    context.Reject(span, target, " takes ", count, count == 1 ? " value" : " values",
                   ", but this has ", value.nodes.size());
  }
  Operand conformed{.nodes = {}, .parts = type.parts};
  for (std::size_t i = 0; i < count; ++i) {
    Node node = *context.typing.Assignable(value.nodes[null ? 0 : i], type.scalars[i], target);
    node.weak = false;
    conformed.nodes.push_back(std::make_shared<const Node>(std::move(node)));
  }
  return conformed;
}

}  // namespace orrery::internal

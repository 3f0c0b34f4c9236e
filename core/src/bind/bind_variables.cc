// Variables, and the values that programs work out.

#include <algorithm>

#include "bind/binder.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"

namespace orrery::internal {
namespace {

// A subquery of one item has that item's fields.
Operand Unwrapped(const Operand& operand) {
  std::vector<Operand> items = ItemsOf(operand);
  if (items.size() != 1) return operand;
  return std::move(items[0]);
}

}  // namespace

Operand Binder::VariableNamed(const ast::Expr& expr, Scope& scope) {
  const std::string label = "$" + expr.name.text;
  if (inlined_ == nullptr) {
    const Variable& variable = variables_->Find(expr.name.text);
    Operand operand{.nodes = {}, .parts = variable.type.parts};
    for (const ScalarType scalar : variable.type.scalars) {
      const auto number =
          static_cast<std::uint32_t>(variable.first_register + operand.nodes.size());
      operand.nodes.push_back(typing_.Variable(number, scalar, expr.span, label));
    }
    return operand;
  }
  const Operand& argument = inlined_->arguments.at(expr.name.text);
  typing_.Spend(argument.nodes.size(), expr.span);
  if (std::ranges::all_of(argument.nodes, &Node::uniform)) return argument;
  // To a subquery in the body, it is a value of the enclosing row.
  std::uint32_t levels = 0;
  for (const Scope* at = &scope; at != inlined_->scope; at = at->enclosing, ++levels) {
    if (at == nullptr) Reject(expr.span, "this is worked out once, but ", label, " differs by row");
  }
  return Outer(levels, expr.span, scope, [&](Scope& /*caller*/) { return argument; });
}

Operand Binder::Member(const ast::Expr& expr, Scope& scope) {
  const Operand whole = Unwrapped(Bind(*expr.args[0], scope));
  Operand member = MemberOf(whole, expr.field.text);
  if (!member.nodes.empty()) return member;
  if (whole.scalar() && whole.nodes[0]->lane == Lane::kEntity) {
    Reject(expr.span, "an entity has components, which follow ->, as in ",
           Excerpt(source_.Text(expr.args[0]->span), 40), "->", Excerpt(expr.field.text));
  }
  std::vector<std::string_view> names;
  for (const Operand::Part& part : whole.parts) names.push_back(part.field);
  source_.Fail(
      expr.field.span, Reason::kUnknownField, "this has no field named ", Excerpt(expr.field.text),
      whole.array() ? "; an array's element is as in [0]" : Suggest(expr.field.text, names));
}

VariableType Binder::TypeOf(const ast::Declaration& declaration) {
  if (const std::optional<FieldType>& type = declaration.type) {
    if (type->elements() * SizeOf(type->scalar) > kMaxComponentBytes) {
      source_.Fail(declaration.name.span, Reason::kLimitExceeded, "a variable can take at most ",
                   FormatBytes(kMaxComponentBytes));
    }
    return {std::vector<Operand::Part>(type->length > 0 ? 1 : 0, {"", type->length}),
            std::vector(type->elements(), type->scalar)};
  }
  const ast::Name& name = *declaration.component;
  if (state_.catalog->Find(name.text) == nullptr) {
    source_.Fail(
        name.span, Reason::kUnknownComponent, "no type named ", Excerpt(name.text),
        "; there are bool, i8 to i64, u8 to u64, f32, f64, string, bytes, entity, date, arrays "
        "such as f32[3], and the components");
  }
  const Operand fields =
      Fields(TypeNamed(name, TypeRole::kAny), {}, {.op = Node::Op::kField, .span = name.span});
  VariableType type{fields.parts, {}};
  for (const NodePtr& field : fields.nodes) type.scalars.push_back(field->scalar);
  return type;
}

VariableType Binder::TypeOf(Operand& value, const ast::Name& variable) {
  if (value.array()) typing_.Unify(value.nodes, variable.span);
  VariableType type;
  for (const Operand::Part& part : value.parts) type.parts.push_back({part.field, part.length});
  for (const NodePtr& node : value.nodes) {
    if (node->lane == Lane::kNull) {
      Reject(variable.span, "null doesn't say what type this has; give one, as in LET $",
             Excerpt(variable.text), " entity = NULL");
    }
    type.scalars.push_back(ScalarOf(node->lane));
  }
  return type;
}

Operand Binder::Conform(const Operand& value, const VariableType& type, const std::string& target,
                        Span span) {
  const std::size_t count = type.scalars.size();
  const bool null = value.scalar() && value.nodes[0]->lane == Lane::kNull;
  if (value.nodes.size() != count && !null) {
    Reject(span, target, " takes ", count, count == 1 ? " value" : " values", ", but this has ",
           value.nodes.size());
  }
  Operand conformed{.nodes = {}, .parts = type.parts};
  for (std::size_t i = 0; i < count; ++i) {
    Node node = *typing_.Assignable(value.nodes[null ? 0 : i], type.scalars[i], target);
    node.weak = false;
    conformed.nodes.push_back(std::make_shared<const Node>(std::move(node)));
  }
  return conformed;
}

Binder::Values Binder::Expressions(std::span<const ast::ExprPtr> exprs,
                                   absl::FunctionRef<Operand(std::vector<Operand>)> shape) {
  Scope scope{.no_rows = "name one, as in $a->Position, or use a subquery"};
  std::vector<Operand> operands;
  for (const ast::ExprPtr& expr : exprs) operands.push_back(Bind(*expr, scope));
  Values values{shape(std::move(operands)), {}};
  values.statement.subqueries = std::exchange(subqueries_, {});
  return values;
}

Binder::Values Binder::Test(const ast::ExprPtr& condition) {
  return Expressions({&condition, 1}, [&](std::vector<Operand> given) {
    if (given[0].nodes.size() > 1) Reject(condition->span, "a condition is one bool");
    return Operand::Scalar(typing_.Expect(given[0].nodes[0], Lane::kBool));
  });
}

Binder::Values Binder::Single(const ast::ExprPtr& expr, ScalarType scalar,
                              const std::string& target) {
  return Expressions({&expr, 1}, [&](std::vector<Operand> given) {
    return Conform(given[0], {{}, {scalar}}, target, expr->span);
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
      Reject(span, "there are ", count, " variables, but this has ",
             items.size() > 1 ? items.size() : given[0].nodes.size(), " to give");
    }
    Operand all;
    for (std::size_t i = 0; i < count; ++i) {
      const ast::Declaration& variable = let.variables[i];
      types.push_back(variable.typed() ? TypeOf(variable) : TypeOf(items[i], variable.name));
      const Operand value = Conform(items[i], types.back(), "$" + variable.name.text, span);
      all.nodes.insert(all.nodes.end(), value.nodes.begin(), value.nodes.end());
    }
    return all;
  });
}

BoundStatement Binder::Entities(const ast::Select& select) {
  if (!select.group_by.empty() || select.having != nullptr) {
    Reject((select.having != nullptr ? select.having : select.group_by[0])->span,
           "FOR EACH visits entities, and not groups of them");
  }
  BoundSelect bound = Select(select);
  return {std::move(bound), std::exchange(subqueries_, {})};
}

}  // namespace orrery::internal

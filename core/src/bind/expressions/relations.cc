#include "bind/expressions/relations.h"

#include <algorithm>

#include "bind/expressions/components.h"
#include "bind/expressions/expression.h"
#include "bind/expressions/paths.h"
#include "bind/expressions/subqueries.h"
#include "orrery/internal/text.h"
#include "storage/write/checks.h"

namespace orrery::internal {
namespace {

bool IsBareId(const ast::Expr& expr) {
  return expr.kind == ast::Expr::Kind::kPath && expr.args.empty() && expr.outer == 0 &&
         expr.field.text.empty() && !expr.name.quoted && EqualsIgnoringCase(expr.name.text, "id");
}

// Adds the ref fields that a path names. Which entity the path reads doesn't matter.
void AddRefs(BindContext& context, const ast::Expr& path, const ast::Expr& call,
             std::vector<RefPlace>& refs) {
  const std::string& function = call.name.text;
  if (path.kind != ast::Expr::Kind::kPath || IsBareId(path))
    context.Reject(path.span, function, "() takes a ref field here, such as Parent.entity");
  const ComponentType& type = ResolveType(context, path.name, TypeRole::kComponent);
  context.source.At(path.name.span, [&] { ExpectNoFamily(type); });
  for (const NodePtr& field :
       FieldsOf(context, type, path.field, {.op = Node::Op::kField, .span = path.span}).nodes) {
    const auto slot =
        std::ranges::find(type.references, field->offset, &ComponentType::RefSlot::offset);
    if (slot == type.references.end()) {
      context.Reject(path.span, function, "() follows refs, and ", field->label, " is not one",
                     field->lane == Lane::kEntity ? "; CHANGE it from entity to ref" : "");
    }
    refs.push_back({type.id, static_cast<std::uint32_t>(slot - type.references.begin())});
  }
}

}  // namespace

NodePtr BindRelated(BindContext& context, const ast::Expr& expr, Scope& scope) {
  const ast::Expr& call = *expr.args[1];
  const std::string& name = call.name.text;
  const bool reachable = name == "reachable";
  if (call.kind != ast::Expr::Kind::kCall ||
      (!reachable && name != "descendants" && name != "ancestors")) {
    const std::string_view names[] = {"descendants", "ancestors", "reachable"};
    context.Reject(call.span,
                   "IN takes a list in parentheses, descendants(), ancestors() or reachable()",
                   Suggest(name, names));
  }
  if (call.distinct || call.over != nullptr)
    context.Reject(call.span, name, "() takes neither DISTINCT nor OVER");
  constexpr std::size_t kMostFields = 16;
  reachable ? CheckArguments(context, call, 3, 4)
            : CheckArguments(context, call, 2, 1 + kMostFields);

  Relation relation{{}, {}, reachable};
  for (std::size_t i = 1; i < (reachable ? 3 : call.args.size()); ++i) {
    const ast::Expr& path = *call.args[i];
    if (path.kind == ast::Expr::Kind::kPath && (path.outer > 0 || !path.args.empty()))
      context.Reject(path.span, "name only the field that ", name,
                     "() follows, without outer. or ->");
    if (reachable && IsBareId(path)) continue;
    AddRefs(context, path, call,
            (reachable ? i == 1 : name == "descendants") ? relation.from : relation.to);
  }

  Node node{.op = Node::Op::kRelated,
            .lane = Lane::kBool,
            .span = expr.span,
            .relation = std::make_shared<const Relation>(std::move(relation))};
  for (const ast::Expr* entity : {expr.args[0].get(), call.args[0].get()})
    node.args.push_back(context.typing.Expect(BindScalar(context, *entity, scope), Lane::kEntity));
  if (reachable && call.args.size() == 4) {
    const NodePtr hops =
        node.args.emplace_back(context.typing.Integer(BindScalar(context, *call.args[3], scope)));
    node.fallible = hops->op != Node::Op::kConstant ||
                    (!hops->constant.is_null() && hops->constant.As<double>() < 0);
  }
  return context.typing.Finish(std::move(node));
}

Operand BindDepth(BindContext& context, const ast::Expr& call, Scope& scope) {
  CheckArguments(context, call, 1, 16);
  const ast::Expr& first = *call.args[0];
  const auto through_of = [&](const ast::Expr& path) {
    return path.args.empty() ? std::string_view() : context.source.Text(path.args[0]->span);
  };
  Relation relation;
  for (const ast::ExprPtr& path : call.args) {
    AddRefs(context, *path, call, relation.to);
    if (path->outer != first.outer || through_of(*path) != through_of(first))
      context.Reject(path->span, "the fields in depth() must be those of one entity");
  }
  return BindInOuterScope(context, first.outer, call.span, scope, [&](Scope& owner) {
    if (first.args.empty()) NoteEntitiesRead(context, owner, first.span);
    const NodePtr entity =
        first.args.empty()
            ? context.typing.Id(first.span)
            : context.typing.Expect(BindScalar(context, *first.args[0], owner), Lane::kEntity);
    return Operand::Scalar(
        context.typing.Finish({.op = Node::Op::kDepth,
                               .lane = Lane::kInt,
                               .scalar = ScalarType::kI64,
                               .span = call.span,
                               .args = {entity},
                               .relation = std::make_shared<const Relation>(relation),
                               .nullable = !first.args.empty(),
                               .fallible = true}));
  });
}

}  // namespace orrery::internal

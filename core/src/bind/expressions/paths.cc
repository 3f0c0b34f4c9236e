#include "bind/expressions/paths.h"

#include "bind/expressions/components.h"
#include "bind/expressions/expression.h"
#include "bind/expressions/subqueries.h"
#include "eval/kernels.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"
#include "storage/write/checks.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;

Operand BindPathHere(BindContext& context, const ast::Expr& path, Scope& scope) {
  if (!path.name.quoted && EqualsIgnoringCase(path.name.text, "outer") &&
      context.state.catalog->Find(path.name.text) == nullptr)
    context.Reject(path.span, "outer. names the row around a subquery, and there is none here");
  const NodePtr through =
      path.args.empty()
          ? nullptr
          : context.typing.Expect(BindScalar(context, *path.args[0], scope), Lane::kEntity);
  if (std::optional<Operand> built_in = BindBuiltIn(context, path, scope, through))
    return *std::move(built_in);
  if (const ComponentType* event = FindEvent(context, path.name))
    return BindEventPath(context, path, *event, scope);
  if (path.name.quoted && path.field.text.empty() &&
      context.state.catalog->Find(path.name.text) == nullptr) {
    context.source.Fail(path.span, Reason::kUnknownComponent, "no component named ",
                        Excerpt(path.name.text), "; a string takes single quotes");
  }
  if (path.field.text.empty() && context.state.catalog->Find(path.name.text) == nullptr) {
    for (const ComponentType* owner : context.state.catalog->Sorted()) {
      if (!owner->layout->FindField(path.name.text)) continue;
      context.source.Fail(path.span, Reason::kUnknownComponent, "no component named ",
                          path.name.text, "; did you mean ", owner->name(), ".", path.name.text,
                          "?");
    }
  }
  Node node{.op = Op::kField, .span = path.span};
  const ComponentType& type = ResolvePathComponent(context, path, through, scope, node);
  if (!node.keyed) context.source.At(path.name.span, [&] { ExpectNoFamily(type); });
  const bool roundabout = !node.args.empty();
  node.nullable = !type.resource && (roundabout || path.optional || path.outer > 0);
  if (!type.resource && !node.nullable) {
    if (scope.required.insert(UnlessStandIn(type) != nullptr ? type.id : ComponentId::kNone).second)
      scope.last_required = context.typing.Placed(path.span);
  }
  if (context.variables != nullptr && node.keyed && through == nullptr && !path.optional &&
      path.outer == 0 && node.args[0]->uniform && !HasSubquery(*node.args[0])) {
    scope.required.insert(type.id);
    scope.conditions.push_back(HasComponent(context, type, node.args[0], path.span));
  }
  Operand operand = FieldsOf(context, type, path.field, std::move(node));
  if (roundabout) operand.name = context.source.Text(path.span);
  if (!type.resource) return operand;
  for (NodePtr& field : operand.nodes) {
    Node element = *field;
    element.op = Op::kResource;
    element.label.clear();
    field = context.typing.Given(std::move(element));
  }
  return operand;
}

Operand ChooseElement(BindContext& context, const Operand& array, const NodePtr& index, Span span) {
  if (index->op == Op::kConstant)
    return Operand::Scalar(array.nodes[index->constant.As<std::size_t>()]);
  std::vector<NodePtr> conditions;
  for (std::size_t i = 0; i < array.nodes.size(); ++i) {
    conditions.push_back(
        context.typing.Compare("=", index, context.typing.Constant(i, span), span));
  }
  std::vector<NodePtr> values = array.nodes;
  values.push_back(context.typing.Constant(Value(), span));
  return Operand::Scalar(context.typing.Case(conditions, std::move(values), span));
}

}  // namespace

Operand BindEventPath(BindContext& context, const ast::Expr& path, const ComponentType& type,
                      Scope& scope) {
  if (!path.args.empty() || path.optional)
    context.Reject(path.span, type.name(), " is an event, which no entity has");
  NoteEventsRead(context, type, path.span, scope);
  if (type.schema().fields.empty() && path.field.text.empty())
    return {.nodes = {context.typing.Constant(true, path.span, false)}, .name = type.name()};
  return FieldsOf(context, type, path.field,
                  {.op = Node::Op::kEvent,
                   .span = path.span,
                   .component = type.id,
                   .uniform = false,
                   .nullable = path.outer > 0});
}

std::optional<Operand> BindBuiltIn(BindContext& context, const ast::Expr& path, Scope& scope,
                                   const NodePtr& through) {
  const ast::Name& name = path.name;
  if (!path.field.text.empty() || path.optional) return std::nullopt;
  if (through == nullptr && scope.aliases != nullptr) {
    if (const auto alias = scope.aliases->find(name.text); alias != scope.aliases->end()) {
      if (alias->second.nodes.empty())
        context.Reject(path.span, "more than one column is called ", name.text);
      context.typing.Spend(alias->second.nodes.size(), path.span);
      if (name.isotope == nullptr) return alias->second;
      return ChooseElement(context, alias->second,
                           BindIndex(context, *name.isotope, alias->second, path.span, scope),
                           path.span);
    }
  }
  if (name.isotope != nullptr) return std::nullopt;
  // A component called `Name` shadows the built-in in that spelling, but one called `name` needs
  // quotes.
  const bool taken = context.state.catalog->Find(name.text) != nullptr;
  const auto is = [&](std::string_view word) {
    return !name.quoted && (taken ? name.text == word : EqualsIgnoringCase(name.text, word));
  };
  const auto named = [](NodePtr node, std::string word) {
    return Operand{.nodes = {std::move(node)}, .name = std::move(word)};
  };
  if (is("id") || is("name")) {
    const bool id = is("id");
    Node node{.op = id ? Op::kId : Op::kName,
              .lane = id ? Lane::kEntity : Lane::kString,
              .scalar = id ? ScalarType::kEntity : ScalarType::kString,
              .span = path.span,
              .followed = through != nullptr,
              .uniform = through != nullptr,
              .nullable = !id || through != nullptr};
    if (through != nullptr) {
      node.args = {through};
      return Operand::Scalar(context.typing.Finish(node));
    }
    NoteEntitiesRead(context, scope, path.span);
    return named(context.typing.Finish(node), id ? "id" : "name");
  }
  if (through != nullptr) return std::nullopt;
  const Progress& progress = context.state.progress;
  if (is("tick"))
    return named(context.typing.Slot({Input::Kind::kTick}, progress.tick, path.span, false),
                 "tick");
  if (is("dt")) {
    if (!progress.dt.has_value() && context.purpose == BindPurpose::kRun) {
      context.Reject(path.span, "dt has no value until the world's first tick");
    }
    return named(context.typing.Slot({Input::Kind::kDt}, progress.dt.value_or(0), path.span, true),
                 "dt");
  }
  if (!is("index")) return std::nullopt;
  if (!scope.has_index)
    context.Reject(path.span, "index has a value only in the fields and name of a SPAWN");
  return Operand::Scalar(context.typing.Finish({.op = Op::kIndex,
                                                .lane = Lane::kInt,
                                                .scalar = ScalarType::kI64,
                                                .span = path.span,
                                                .uniform = false}));
}

Operand BindPath(BindContext& context, const ast::Expr& path, Scope& scope) {
  if (context.checked != nullptr)
    return FieldsOf(context, *context.checked, path.field,
                    {.op = Op::kField, .span = path.span, .uniform = false});
  return BindInOuterScope(context, path.outer, path.span, scope,
                          [&](Scope& owner) { return BindPathHere(context, path, owner); });
}

Operand FieldsOf(BindContext& context, const ComponentType& type, const ast::Name& field,
                 Node prototype) {
  const Layout& layout = *type.layout;
  const std::optional<std::size_t> exact = layout.FindField(field.text);
  const std::string prefix = field.text.empty() ? "" : field.text + ".";
  Operand operand{.nodes = {},
                  .name = field.text.empty() ? type.name() : Cat(type.name(), ".", field.text)};
  const bool nullable = prototype.nullable;
  for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
    const Field& declared = layout.schema.fields[i];
    if (exact.has_value() ? i != *exact : !declared.name.starts_with(prefix)) continue;
    if (!exact.has_value() || declared.type.length > 0) {
      operand.parts.push_back(
          {exact.has_value() ? "" : declared.name.substr(prefix.size()), declared.type.length});
    }
    prototype.scalar = declared.type.scalar;
    prototype.lane = LaneOf(prototype.scalar);
    prototype.nullable = nullable || prototype.lane == Lane::kEntity;
    for (std::uint32_t element = 0; element < declared.type.elements(); ++element) {
      prototype.offset =
          layout.offsets[i] + element * static_cast<std::uint32_t>(SizeOf(prototype.scalar));
      prototype.label = Cat(type.name(), ".", declared.name);
      operand.nodes.push_back(context.typing.Finish(prototype));
    }
  }
  if (!operand.nodes.empty()) return operand;
  if (!field.text.empty()) context.source.At(field.span, [&] { layout.FieldNamed(field.text); });
  context.Reject(prototype.span, type.name(), " has no fields; has(", QuoteName(type.name()),
                 ") tells whether an entity has it");
}

NodePtr BindIndex(BindContext& context, const ast::Expr& expr, const Operand& array,
                  Span array_span, Scope& scope, bool pins) {
  if (!array.array()) context.Reject(array_span, "this is not an array");
  const NodePtr index =
      context.typing.As(context.typing.Integer(BindScalar(context, expr, scope)), Lane::kInt);
  NodePtr known = pins ? context.typing.Pinned(index) : index;
  const auto* constant = known->op == Op::kConstant ? known->constant.If<std::int64_t>() : nullptr;
  if (constant != nullptr && *constant >= 0 && *constant < std::ssize(array.nodes)) return known;
  if (constant != nullptr && index->weak && !index->given) {
    context.source.Fail(index->span, Reason::kArithmetic, "there is no element ", *constant,
                        " in an array of ", array.nodes.size(), " (the first is 0)");
  }
  Node checked = *context.typing.Apply(kernels::CheckIndex, Lane::kInt, {index}, index->span, true);
  checked.number = static_cast<std::uint32_t>(array.nodes.size());
  return context.typing.Finish(std::move(checked));
}

Operand BindElement(BindContext& context, const ast::Expr& expr, Scope& scope) {
  const Operand array = BindExpression(context, *expr.args[0], scope);
  const Node& first = *array.nodes.front();
  const bool stored = expr.args[0]->kind == ast::Expr::Kind::kPath && !array.name.empty();
  const bool field = stored && first.op == Op::kField && context.checked == nullptr;
  const bool resource = stored && first.op == Op::kResource;
  // Pin the index into an array of entities, since a look-up by a ref must know the element.
  const NodePtr index = BindIndex(context, *expr.args[1], array, expr.args[0]->span, scope,
                                  !resource && (!field || first.lane == Lane::kEntity));
  const bool given = index->op != Op::kConstant && index->args[0]->given && !index->nullable;
  if (index->op == Op::kConstant || !(field || (resource && given)))
    return ChooseElement(context, array, index, expr.span);
  Node picked = first;
  picked.span = expr.span;
  picked.args.push_back(index);
  return Operand::Scalar(context.typing.Finish(std::move(picked)));
}

}  // namespace orrery::internal

// Names in expressions: components, their fields and elements, resources, and the built-in values.

#include "bind/binder.h"
#include "eval/kernels.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"

namespace orrery::internal {

using Op = Node::Op;

void Binder::CountRows(Scope& scope, Span span) const {
  if (scope.no_rows != nullptr) Reject(span, "there is no entity to read here: ", scope.no_rows);
  scope.reads_rows = true;
}

void Binder::ReadRows(Scope& scope, Span span) const {
  CountRows(scope, span);
  scope.reads_entity = true;
}

std::optional<Operand> Binder::BuiltIn(const ast::Expr& path, Scope& scope,
                                       const NodePtr& through) {
  const ast::Name& name = path.name;
  if (!path.field.text.empty() || path.optional) return std::nullopt;
  if (through == nullptr && scope.aliases != nullptr) {
    if (const auto alias = scope.aliases->find(name.text); alias != scope.aliases->end()) {
      if (alias->second.nodes.empty())
        Reject(path.span, "more than one column is called ", name.text);
      typing_.Spend(alias->second.nodes.size(), path.span);
      if (name.isotope == nullptr) return alias->second;
      return Choose(alias->second, Index(*name.isotope, alias->second, path.span, scope),
                    path.span);
    }
  }
  if (name.isotope != nullptr) return std::nullopt;
  // A component called Name comes before `name`, but one called `name` needs quotes.
  const bool taken = state_.catalog->Find(name.text) != nullptr;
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
      return Operand::Scalar(typing_.Finish(node));
    }
    ReadRows(scope, path.span);
    return named(typing_.Finish(node), id ? "id" : "name");
  }
  if (through != nullptr) return std::nullopt;
  const Progress& progress = state_.progress;
  if (is("tick"))
    return named(typing_.Slot({Input::Kind::kTick}, progress.tick, path.span, false), "tick");
  if (is("dt")) {
    if (!progress.dt.has_value() && purpose_ == Purpose::kRun) {
      Reject(path.span, "dt has no value until the world's first tick");
    }
    return named(typing_.Slot({Input::Kind::kDt}, progress.dt.value_or(0), path.span, true), "dt");
  }
  if (!is("index")) return std::nullopt;
  if (!scope.has_index)
    Reject(path.span, "index has a value only in the fields and name of a SPAWN");
  return Operand::Scalar(typing_.Finish({.op = Op::kIndex,
                                         .lane = Lane::kInt,
                                         .scalar = ScalarType::kI64,
                                         .span = path.span,
                                         .uniform = false}));
}

Operand Binder::Path(const ast::Expr& path, Scope& scope) {
  if (checked_ != nullptr)
    return Fields(*checked_, path.field, {.op = Op::kField, .span = path.span, .uniform = false});
  return Outer(path.outer, path.span, scope, [&](Scope& owner) { return PathHere(path, owner); });
}

Operand Binder::PathHere(const ast::Expr& path, Scope& scope) {
  if (!path.name.quoted && EqualsIgnoringCase(path.name.text, "outer") &&
      state_.catalog->Find(path.name.text) == nullptr)
    Reject(path.span, "outer. names the row around a subquery, and there is none here");
  const NodePtr through =
      path.args.empty() ? nullptr : typing_.Expect(Scalar(*path.args[0], scope), Lane::kEntity);
  if (std::optional<Operand> built_in = BuiltIn(path, scope, through)) return *std::move(built_in);
  if (const ComponentType* event = EventNamed(path.name)) return EventPath(path, *event, scope);
  if (path.name.quoted && path.field.text.empty() &&
      state_.catalog->Find(path.name.text) == nullptr) {
    source_.Fail(path.span, Reason::kUnknownComponent, "no component named ",
                 Excerpt(path.name.text), "; a string takes single quotes");
  }
  if (path.field.text.empty() && state_.catalog->Find(path.name.text) == nullptr) {
    for (const ComponentType* owner : state_.catalog->Sorted()) {
      if (!owner->layout->FindField(path.name.text)) continue;
      source_.Fail(path.span, Reason::kUnknownComponent, "no component named ", path.name.text,
                   "; did you mean ", owner->name(), ".", path.name.text, "?");
    }
  }
  Node node{.op = Op::kField, .span = path.span};
  const ComponentType& type = Aim(path, through, scope, node);
  if (!node.keyed) source_.At(path.name.span, [&] { ExpectNoFamily(type); });
  const bool roundabout = !node.args.empty();
  node.nullable = !type.resource && (roundabout || path.optional || path.outer > 0);
  if (!type.resource && !node.nullable) {
    if (scope.required.insert(UnlessStandIn(type) != nullptr ? type.id : ComponentId::kNone).second)
      scope.last_required = typing_.Placed(path.span);
  }
  if (variables_ != nullptr && node.keyed && through == nullptr && !path.optional &&
      path.outer == 0 && node.args[0]->uniform && !HasSubquery(*node.args[0])) {
    scope.required.insert(type.id);
    scope.conditions.push_back(Has(type, node.args[0], path.span));
  }
  Operand operand = Fields(type, path.field, std::move(node));
  if (roundabout) operand.name = source_.Text(path.span);
  if (!type.resource) return operand;
  for (NodePtr& field : operand.nodes) {
    Node element = *field;
    element.op = Op::kResource;
    element.label.clear();
    field = typing_.Given(std::move(element));
  }
  return operand;
}

// The field, or the fields of the nested struct, or with no name all of them.
Operand Binder::Fields(const ComponentType& type, const ast::Name& field, Node prototype) {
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
      operand.nodes.push_back(typing_.Finish(prototype));
    }
  }
  if (!operand.nodes.empty()) return operand;
  if (!field.text.empty()) source_.At(field.span, [&] { layout.FieldNamed(field.text); });
  Reject(prototype.span, type.name(), " has no fields; has(", QuoteName(type.name()),
         ") tells whether an entity has it");
}

NodePtr Binder::Index(const ast::Expr& expr, const Operand& array, Span array_span, Scope& scope,
                      bool pins) {
  if (!array.array()) Reject(array_span, "this is not an array");
  const NodePtr index = typing_.As(typing_.Integer(Scalar(expr, scope)), Lane::kInt);
  NodePtr known = pins ? typing_.Pinned(index) : index;
  const auto* constant = known->op == Op::kConstant ? known->constant.If<std::int64_t>() : nullptr;
  if (constant != nullptr && *constant >= 0 && *constant < std::ssize(array.nodes)) return known;
  if (constant != nullptr && index->weak && !index->given) {
    source_.Fail(index->span, Reason::kArithmetic, "there is no element ", *constant,
                 " in an array of ", array.nodes.size(), " (the first is 0)");
  }
  Node checked = *typing_.Apply(kernels::CheckIndex, Lane::kInt, {index}, index->span, true);
  checked.number = static_cast<std::uint32_t>(array.nodes.size());
  return typing_.Finish(std::move(checked));
}

Operand Binder::Element(const ast::Expr& expr, Scope& scope) {
  const Operand array = Bind(*expr.args[0], scope);
  const Node& first = *array.nodes.front();
  const bool stored = expr.args[0]->kind == ast::Expr::Kind::kPath && !array.name.empty();
  const bool field = stored && first.op == Op::kField && checked_ == nullptr;
  const bool resource = stored && first.op == Op::kResource;
  // A look-up by a ref must know which element it is.
  const NodePtr index = Index(*expr.args[1], array, expr.args[0]->span, scope,
                              !resource && (!field || first.lane == Lane::kEntity));
  const bool given = index->op != Op::kConstant && index->args[0]->given && !index->nullable;
  if (index->op == Op::kConstant || !(field || (resource && given)))
    return Choose(array, index, expr.span);
  Node picked = first;
  picked.span = expr.span;
  picked.args.push_back(index);
  return Operand::Scalar(typing_.Finish(std::move(picked)));
}

Operand Binder::Choose(const Operand& array, const NodePtr& index, Span span) {
  if (index->op == Op::kConstant)
    return Operand::Scalar(array.nodes[index->constant.As<std::size_t>()]);
  std::vector<NodePtr> conditions;
  for (std::size_t i = 0; i < array.nodes.size(); ++i) {
    conditions.push_back(typing_.Compare("=", index, typing_.Constant(i, span), span));
  }
  std::vector<NodePtr> values = array.nodes;
  values.push_back(typing_.Constant(Value(), span));
  return Operand::Scalar(typing_.Case(conditions, std::move(values), span));
}

}  // namespace orrery::internal

#include "bind/expressions/components.h"

#include "bind/expressions/expression.h"
#include "bind/expressions/subqueries.h"
#include "orrery/internal/fields.h"
#include "storage/query/selection.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;

const ComponentType& ResolveIsotope(BindContext& context, const ComponentType& family,
                                    const Value& discriminant, Span span) {
  const auto key = context.source.At(span, [&] {
    return ConvertValue({ScalarType::kU32}, discriminant, "a discriminant").As<Discriminant>();
  });
  if (const ComponentType* known = context.state.catalog->FindIsotope(family.id, key))
    return *known;
  if (!context.stand_ins.contains({family.id, key})) {
    constexpr std::size_t kCostOfField = 100;
    context.typing.Spend(kCostOfField * (family.schema().fields.size() + 4), span);
    context.stand_ins.emplace(std::pair(family.id, key), MakeIsotope(family, key));
  }
  return context.stand_ins.at({family.id, key});
}

// Returns nullopt if the isotope can be resolved only at run time.
std::optional<Value> ConstantDiscriminant(BindContext& context, const NodePtr& node,
                                          const ComponentType& family) {
  if (node->op == Op::kConstant) {
    const bool unborn =
        UnlessStandIn(ResolveIsotope(context, family, node->constant, node->span)) == nullptr;
    return unborn && context.variables != nullptr ? std::nullopt : std::optional(node->constant);
  }
  if (!node->uniform || HasSubquery(*node) || context.variables != nullptr) return std::nullopt;
  if (context.purpose == BindPurpose::kTrial) return --context.last_placeholder;
  return context.inputs.Pin(node);
}

// The slot that holds the Stamp after which changed() or the like counts a change.
std::uint32_t BindSinceSlot(BindContext& context, const ast::Expr& call,
                            const ComponentType& type) {
  Input since{Input::Kind::kSince, context.variables != nullptr ? type.name() : ""};
  std::optional<std::uint64_t> revision;
  if (call.args.size() > 1) {
    since.revision = BindRowFreeInteger(context, *call.args[1], "a revision");
    const bool known =
        context.purpose != BindPurpose::kTrial || since.revision->op == Op::kConstant;
    const Value given = known ? context.inputs.Evaluate(*since.revision) : Value(0);
    revision = context.source.At(call.args[1]->span, [&] {
      return ConvertValue({ScalarType::kU64}, given, "a revision").As<std::uint64_t>();
    });
  }
  if (context.in_initializer && !revision.has_value())
    context.Reject(call.span, "in an initializer, ", call.name.text, "() needs a revision");
  if (context.purpose == BindPurpose::kTrial) revision = 0;
  const Stamp stamp =
      context.source.At(call.span, [&] { return SinceFor(context.state, type, revision); });
  return context.inputs.Add(std::move(since), stamp, context.typing.Placed(call.span));
}

NodePtr BindComponentTestHere(BindContext& context, const ast::Expr& call, FilterOp op,
                              Scope& scope) {
  const std::string& name = call.name.text;
  const ast::Expr& path = *call.args[0];
  if (path.kind != ast::Expr::Kind::kPath || !path.field.text.empty()) {
    context.Reject(path.span, name, "() takes a component, as in ", name, "(Frozen) or ", name,
                   "(Parent.entity->Frozen)");
  }
  Node node{
      .op = op == FilterOp::kHas ? Op::kHas : Op::kMarked, .lane = Lane::kBool, .span = call.span};
  const NodePtr through =
      path.args.empty()
          ? nullptr
          : context.typing.Expect(BindScalar(context, *path.args[0], scope), Lane::kEntity);
  const ComponentType& type = ResolvePathComponent(context, path, through, scope, node);
  if (op != FilterOp::kHas) {
    node.number = static_cast<std::uint32_t>(op);
    node.column = BindSinceSlot(context, call,
                                node.keyed ? ResolveIsotope(context, type, 0, path.span) : type);
  }
  if (UnlessStandIn(type) == nullptr) return context.typing.Constant(false, call.span);
  return context.typing.Finish(std::move(node));
}

}  // namespace

const ComponentType& ResolveType(BindContext& context, const ast::Name& name, TypeRole role) {
  if (name.isotope == nullptr) {
    return *context.source.At(name.span,
                              [&] { return &context.state.catalog->Named(name.text, role); });
  }
  const ComponentType& family = ResolveFamily(context, name);
  const std::optional<Value> value = ConstantDiscriminant(
      context, BindRowFreeInteger(context, *name.isotope, "here, a discriminant"), family);
  if (!value.has_value())
    context.Reject(name.span,
                   "in a program, this must be an isotope that the world has, by a constant");
  return ResolveIsotope(context, family, *value, name.isotope->span);
}

NodePtr LateDiscriminant(BindContext& context, const ast::Name& name) {
  if (context.variables == nullptr || name.isotope == nullptr) return nullptr;
  const ComponentType& family = ResolveFamily(context, name);
  const NodePtr key = BindRowFreeInteger(context, *name.isotope, "here, a discriminant");
  return ConstantDiscriminant(context, key, family).has_value()
             ? nullptr
             : context.typing.As(key, Lane::kInt);
}

NodePtr HasComponent(BindContext& context, const ComponentType& type, const NodePtr& discriminant,
                     Span span) {
  Node node{
      .op = Op::kHas, .lane = Lane::kBool, .span = span, .component = type.id, .uniform = false};
  if ((node.keyed = discriminant != nullptr)) node.args = {discriminant};
  return context.typing.Finish(std::move(node));
}

const ComponentType& ResolveFamily(const BindContext& context, const ast::Name& name) {
  const ComponentType& type = *context.source.At(
      name.span, [&] { return &context.state.catalog->Named(name.text, TypeRole::kAny); });
  if (!type.is_family()) {
    context.Reject(name.span, type.name(),
                   " is not an ISOTOPE component; an array's element is as in Hold.slots[3]");
  }
  return type;
}

Target TargetFor(const ComponentType& type) {
  Target target{type.id};
  if (UnlessStandIn(type) == nullptr) target.unborn = type.discriminant;
  return target;
}

const ComponentType& ResolvePathComponent(BindContext& context, const ast::Expr& path,
                                          const NodePtr& through, Scope& scope, Node& node) {
  const ComponentType* type = nullptr;
  if (through != nullptr) {
    node.args = {through};
    node.followed = true;
  }
  if (path.name.isotope == nullptr) {
    type = &ResolveType(
        context, path.name,
        through != nullptr || node.op != Op::kField ? TypeRole::kComponent : TypeRole::kAny);
  } else {
    type = &ResolveFamily(context, path.name);
    const NodePtr key = context.typing.Integer(BindScalar(context, *path.name.isotope, scope));
    if (const std::optional<Value> value = ConstantDiscriminant(context, key, *type)) {
      type = &ResolveIsotope(context, *type, *value, key->span);
    } else {
      node.args.push_back(context.typing.As(key, Lane::kInt));
      node.keyed = true;
    }
  }
  node.component = type->id;
  if (through == nullptr && !type->resource) {
    NoteEntitiesRead(context, scope, path.span);
    node.uniform = false;
  }
  return *type;
}

NodePtr BindComponentTest(BindContext& context, const ast::Expr& call, FilterOp op, Scope& scope) {
  CheckArguments(context, call, 1, op == FilterOp::kHas ? 1 : 2);
  const auto bind = [&](Scope& owner) {
    return Operand::Scalar(BindComponentTestHere(context, call, op, owner));
  };
  return BindInOuterScope(context, call.args[0]->outer, call.span, scope, bind).nodes.front();
}

const ComponentType* FindEvent(const BindContext& context, const ast::Name& name) {
  const ComponentType* type = context.state.catalog->Find(name.text);
  return type != nullptr && type->event && name.isotope == nullptr ? type : nullptr;
}

}  // namespace orrery::internal

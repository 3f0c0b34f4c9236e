// Which component a name means, isotopes too, and the functions that ask about one.

#include <algorithm>

#include "bind/binder.h"
#include "eval/evaluator.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"

namespace orrery::internal {
using Op = Node::Op;

const ComponentType& Binder::TypeNamed(const ast::Name& name, TypeRole role) {
  if (name.isotope == nullptr) {
    return *source_.At(name.span, [&] { return &state_.catalog->Named(name.text, role); });
  }
  const ComponentType& family = FamilyNamed(name);
  const std::optional<Value> value = Settle(RowFree(*name.isotope, "here, a discriminant"), family);
  if (!value.has_value())
    Reject(name.span, "in a program, this must be an isotope that the world has, by a constant");
  return IsotopeOf(family, *value, name.isotope->span);
}

NodePtr Binder::LateDiscriminant(const ast::Name& name) {
  if (variables_ == nullptr || name.isotope == nullptr) return nullptr;
  const ComponentType& family = FamilyNamed(name);
  const NodePtr key = RowFree(*name.isotope, "here, a discriminant");
  return Settle(key, family).has_value() ? nullptr : typing_.As(key, Lane::kInt);
}

NodePtr Binder::Has(const ComponentType& type, const NodePtr& discriminant, Span span) {
  Node node{
      .op = Op::kHas, .lane = Lane::kBool, .span = span, .component = type.id, .uniform = false};
  if ((node.keyed = discriminant != nullptr)) node.args = {discriminant};
  return typing_.Finish(std::move(node));
}

const ComponentType& Binder::FamilyNamed(const ast::Name& name) const {
  const ComponentType& type =
      *source_.At(name.span, [&] { return &state_.catalog->Named(name.text, TypeRole::kAny); });
  if (!type.is_family()) {
    Reject(name.span, type.name(),
           " is not an ISOTOPE component; an array's element is as in Hold.slots[3]");
  }
  return type;
}

const ComponentType& Binder::IsotopeOf(const ComponentType& family, const Value& discriminant,
                                       Span span) {
  const auto key = source_.At(span, [&] {
    return ConvertValue({ScalarType::kU32}, discriminant, "a discriminant").As<Discriminant>();
  });
  if (const ComponentType* known = state_.catalog->FindIsotope(family.id, key)) return *known;
  if (!stand_ins_.contains({family.id, key})) {
    constexpr std::size_t kCostOfField = 100;
    typing_.Spend(kCostOfField * (family.schema().fields.size() + 4), span);
    stand_ins_.emplace(std::pair(family.id, key), MakeIsotope(family, key));
  }
  return stand_ins_.at({family.id, key});
}

Target Binder::TargetFor(const ComponentType& type) {
  Target target{type.id};
  if (UnlessStandIn(type) == nullptr) target.unborn = type.discriminant;
  return target;
}

std::optional<Value> Binder::Settle(const NodePtr& node, const ComponentType& family) {
  if (node->op == Op::kConstant) {
    const bool unborn = UnlessStandIn(IsotopeOf(family, node->constant, node->span)) == nullptr;
    return unborn && variables_ != nullptr ? std::nullopt : std::optional(node->constant);
  }
  if (!node->uniform || HasSubquery(*node) || variables_ != nullptr) return std::nullopt;
  if (purpose_ == Purpose::kTrial) return --made_up_;
  return inputs_.Pin(node);
}

NodePtr Binder::RowFree(const ast::Expr& expr, const char* what) {
  Scope scope;
  NodePtr node = typing_.Integer(Scalar(expr, scope));
  if (node->uniform && !HasSubquery(*node)) return node;
  Reject(expr.span, what, " is worked out once, from constants, parameters and resources");
}

// The input that has the time after which a call of changed() or the like counts.
std::uint32_t Binder::SinceSlot(const ast::Expr& call, const ComponentType& type) {
  Input since{Input::Kind::kSince, variables_ != nullptr ? type.name() : ""};
  std::optional<std::uint64_t> revision;
  if (call.args.size() > 1) {
    since.revision = RowFree(*call.args[1], "a revision");
    const bool known = purpose_ != Purpose::kTrial || since.revision->op == Op::kConstant;
    const Value given = known ? inputs_.Evaluate(*since.revision) : Value(0);
    revision = source_.At(call.args[1]->span, [&] {
      return ConvertValue({ScalarType::kU64}, given, "a revision").As<std::uint64_t>();
    });
  }
  if (in_initializer_ && !revision.has_value())
    Reject(call.span, "in an initializer, ", call.name.text, "() needs a revision");
  if (purpose_ == Purpose::kTrial) revision = 0;
  const Stamp stamp = source_.At(call.span, [&] { return SinceFor(state_, type, revision); });
  return inputs_.Add(std::move(since), stamp, typing_.Placed(call.span));
}

const ComponentType& Binder::Aim(const ast::Expr& path, const NodePtr& through, Scope& scope,
                                 Node& node) {
  const ComponentType* type = nullptr;
  if (through != nullptr) {
    node.args = {through};
    node.followed = true;
  }
  if (path.name.isotope == nullptr) {
    type = &TypeNamed(path.name, through != nullptr || node.op != Op::kField ? TypeRole::kComponent
                                                                             : TypeRole::kAny);
  } else {
    type = &FamilyNamed(path.name);
    const NodePtr key = typing_.Integer(Scalar(*path.name.isotope, scope));
    if (const std::optional<Value> value = Settle(key, *type)) {
      type = &IsotopeOf(*type, *value, key->span);
    } else {
      node.args.push_back(typing_.As(key, Lane::kInt));
      node.keyed = true;
    }
  }
  node.component = type->id;
  if (through == nullptr && !type->resource) {
    ReadRows(scope, path.span);
    node.uniform = false;
  }
  return *type;
}

// has(), added(), changed() and removed().
NodePtr Binder::Test(const ast::Expr& call, FilterOp op, Scope& scope) {
  CheckArguments(call, 1, op == FilterOp::kHas ? 1 : 2);
  const auto bind = [&](Scope& owner) { return Operand::Scalar(TestHere(call, op, owner)); };
  return Outer(call.args[0]->outer, call.span, scope, bind).nodes.front();
}

NodePtr Binder::TestHere(const ast::Expr& call, FilterOp op, Scope& scope) {
  const std::string& name = call.name.text;
  const ast::Expr& path = *call.args[0];
  if (path.kind != ast::Expr::Kind::kPath || !path.field.text.empty()) {
    Reject(path.span, name, "() takes a component, as in ", name, "(Frozen) or ", name,
           "(Parent.entity->Frozen)");
  }
  Node node{
      .op = op == FilterOp::kHas ? Op::kHas : Op::kMarked, .lane = Lane::kBool, .span = call.span};
  const NodePtr through =
      path.args.empty() ? nullptr : typing_.Expect(Scalar(*path.args[0], scope), Lane::kEntity);
  const ComponentType& type = Aim(path, through, scope, node);
  if (op != FilterOp::kHas) {
    node.number = static_cast<std::uint32_t>(op);
    node.column = SinceSlot(call, node.keyed ? IsotopeOf(type, 0, path.span) : type);
  }
  if (UnlessStandIn(type) == nullptr) return typing_.Constant(false, call.span);
  return typing_.Finish(std::move(node));
}

}  // namespace orrery::internal

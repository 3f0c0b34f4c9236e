// Which component a name means, isotopes too, and the functions that ask about one.

#include <algorithm>

#include "bind/binder.h"
#include "eval/evaluator.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;

bool HasSubquery(const Node& node) {
  return node.op == Op::kSubquery || node.op == Op::kExists ||
         (node.op == Op::kIn && node.set == nullptr) ||
         std::any_of(node.args.begin(), node.args.end(),
                     [](auto& arg) { return HasSubquery(*arg); });
}

}  // namespace

const ComponentType& Binder::TypeNamed(const ast::Name& name, TypeRole role) {
  if (name.isotope == nullptr) {
    return *source_.At(name.span, [&] { return &state_.catalog->Named(name.text, role); });
  }
  const ComponentType& family = FamilyNamed(name);
  return IsotopeOf(family, Settle(RowFree(*name.isotope, "here, a discriminant")).value(),
                   name.isotope->span);
}

const ComponentType& Binder::FamilyNamed(const ast::Name& name) const {
  const ComponentType& type =
      *source_.At(name.span, [&] { return &state_.catalog->Named(name.text, TypeRole::kEither); });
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

std::optional<Value> Binder::Settle(const NodePtr& node) {
  if (node->op == Op::kConstant) return node->constant;
  if (!node->uniform || HasSubquery(*node)) return std::nullopt;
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
  Input since{Input::Kind::kSince};
  std::optional<std::uint64_t> revision;
  if (call.args.size() > 1) {
    since.revision = RowFree(*call.args[1], "a revision");
    const Value given =
        purpose_ == Purpose::kTrial ? *Settle(since.revision) : inputs_.Evaluate(*since.revision);
    revision = source_.At(call.args[1]->span, [&] {
      return ConvertValue({ScalarType::kU64}, given, "a revision").As<std::uint64_t>();
    });
  }
  if (in_initializer_ && !revision.has_value())
    Reject(call.span, "in an initializer, ", call.name.text, "() needs a revision");
  if (purpose_ == Purpose::kTrial) revision = 0;
  const Stamp stamp = source_.At(call.span, [&] { return SinceFor(state_, type, revision); });
  return inputs_.Add(std::move(since), stamp);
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
                                                                             : TypeRole::kEither);
  } else {
    type = &FamilyNamed(path.name);
    const NodePtr key = typing_.Integer(Scalar(*path.name.isotope, scope));
    if (const std::optional<Value> value = Settle(key)) {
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

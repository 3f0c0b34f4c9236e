#include "exec/schema/kinds.h"

#include <algorithm>
#include <map>
#include <set>

#include "bind/binder.h"
#include "exec/random_streams.h"
#include "exec/schema/value_checks.h"
#include "exec/write/writes.h"
#include "orrery/internal/text.h"
#include "plan/prepared_script.h"
#include "storage/query/selection.h"
#include "storage/write/checks.h"
#include "storage/write/schema/schema_changes.h"
#include "syntax/parser.h"

namespace orrery::internal {
namespace {

using Member = ComponentType::Member;

// Runs `fn`, and names the initializer in its error, which points into the initializer's own text.
template <class F>
auto Blaming(const ComponentType& kind, const std::string& component, F fn) {
  try {
    return fn();
  } catch (const Error& error) {
    Throw(Reword(error.status(), Cat("in the initializer of ", kind.name(), "'s ", component, ", ",
                                     error.status().message())));
  }
}

std::shared_ptr<const PreparedScript> Parse(const KindMember& member) {
  const bool may_end_in_comment = member.initializer.find("--") != std::string::npos;
  auto script = ParseScript(Cat("ADD ", QuoteName(member.component), " {", member.initializer,
                                may_end_in_comment ? "\n}" : "}"));
  const auto& add = std::get<ast::Add>(script->statements.front().body);
  if (script->statements.size() > 1 || add.components.size() > 1) {
    Fail(Reason::kSyntax, "there may be only fields and values, as in `x: 1, y: 2`");
  }
  return PreparedScript::Stored(std::move(script));
}

BoundStatement BindInitializer(Binder& binder, const Member& member,
                               std::set<ComponentId>& required) {
  const auto& add = std::get<ast::Add>(member.initializer->syntax().statements.front().body);
  return {binder.Initializer(add, required), {}};
}

void CollectReads(const Node& node, std::set<ComponentId>& reads) {
  if (node.op == Node::Op::kField && !node.followed) reads.insert(node.component);
  for (const NodePtr& arg : node.args) CollectReads(*arg, reads);
}

Member Resolve(const Catalog& catalog, const ComponentType& kind, const KindMember& declared) {
  const ComponentType& type = catalog.Named(declared.component, TypeRole::kComponent);
  const auto refuse = [&](const auto&... why) {
    Fail(Reason::kInvalidValue, "the kind ", kind.name(), " can't have ", type.name(), why...);
  };
  ExpectNotBuiltIn(type);
  if (declared.presence > Presence::kAuto) refuse(" in that way");
  if (type.is_kind()) refuse(", which is a kind");
  if (type.family != ComponentId::kNone) refuse("; name the component without a discriminant");
  if (kind.MemberFor(type) != nullptr) refuse(" twice");
  if (declared.presence != Presence::kOptional && (type.is_family() || type.options().finalizer)) {
    refuse(" unless it is OPTIONAL, since it is ",
           type.is_family() ? "an ISOTOPE" : "a FINALIZER, which must be removable");
  }
  if (declared.presence != Presence::kAuto && !declared.initializer.empty())
    refuse(" with an initializer, unless it is AUTO");
  if (declared.presence == Presence::kAuto && !type.prototype)
    refuse(" as AUTO, since it has no default constructor");
  Member member{type.id, declared.presence};
  if (!declared.initializer.empty())
    member.initializer = Blaming(kind, type.name(), [&] { return Parse(declared); });
  return member;
}

// The members whose values an initializer reads.
std::set<ComponentId> ReadsOf(const State& state, const ComponentType& kind, const Member& member) {
  const Catalog& catalog = *state.catalog;
  std::set<ComponentId> required;
  std::set<ComponentId> reads;
  const Parameters none;
  Environment environment{state, member.initializer->syntax().source(), 1, 0};
  const Plan plan = MakePlan(environment, {none, BindPurpose::kTrial}, [&](Binder& binder) {
    return BindInitializer(binder, member, required);
  });
  const auto& bound = std::get<BoundUpdate>(plan.statement.body);
  for (const Target::Assignment& assignment : bound.components.front().assignments)
    CollectReads(*assignment.value, reads);
  for (const ComponentId id : reads) {
    const Member* read = kind.MemberFor(catalog[id]);
    if (read == nullptr) Fail(Reason::kKindMismatch, catalog[id].name(), " is not in the kind");
    const bool stand_in = catalog[id].is_family() && required.contains(ComponentId::kNone);
    if (read->presence == Presence::kOptional && (required.contains(id) || stand_in)) {
      Fail(Reason::kKindMismatch, catalog[id].name(),
           " is OPTIONAL, so read it with ? and coalesce()");
    }
  }
  return reads;
}

void CollectMentions(const Catalog& catalog, const ast::Expr& expr, std::set<ComponentId>& found) {
  if (expr.kind == ast::Expr::Kind::kPath && expr.args.empty()) {
    if (const ComponentType* type = catalog.Find(expr.name.text)) found.insert(type->id);
  }
  if (expr.name.isotope != nullptr) CollectMentions(catalog, *expr.name.isotope, found);
  for (const ast::ExprPtr& arg : expr.args) {
    if (arg != nullptr) CollectMentions(catalog, *arg, found);
  }
}

// The components that an initializer's text names: all that it could read, whatever the values.
std::set<ComponentId> MentionsOf(const Catalog& catalog, const Member& member) {
  std::set<ComponentId> found;
  const auto& add = std::get<ast::Add>(member.initializer->syntax().statements.front().body);
  for (const ast::Initializer::Item& item : add.components.front().fields)
    CollectMentions(catalog, *item.value, found);
  return found;
}

// Sorts the initializers topologically by `needs`, and keeps the order of declaration where it can.
void OrderMembers(const Catalog& catalog, ComponentType& kind,
                  absl::FunctionRef<std::set<ComponentId>(const Member&)> needs) {
  std::map<ComponentId, std::set<ComponentId>> waiting;
  for (const Member& member : kind.members) {
    if (member.initializer != nullptr) waiting[member.id] = needs(member);
  }
  const auto first_awaited = [&](ComponentId id) {
    const auto reads = waiting.find(id);
    if (reads == waiting.end()) return ComponentId::kNone;
    Spend(16 * reads->second.size());
    const auto found = std::find_if(reads->second.begin(), reads->second.end(),
                                    [&](ComponentId read) { return waiting.contains(read); });
    return found == reads->second.end() ? ComponentId::kNone : *found;
  };
  for (auto next = kind.members.begin(); next != kind.members.end(); waiting.erase(next++->id)) {
    const auto ready = std::find_if(next, kind.members.end(), [&](const Member& member) {
      return first_awaited(member.id) == ComponentId::kNone;
    });
    if (ready != kind.members.end()) {
      std::rotate(next, ready, ready + 1);
      continue;
    }
    ComponentId start = next->id;
    for (std::size_t i = 0; i < waiting.size(); ++i) start = first_awaited(start);
    std::string cycle = catalog[start].name();
    for (ComponentId at = start; (at = first_awaited(at)) != start;)
      cycle += " reads " + catalog[at].name() + ", which";
    Fail(Reason::kInvalidValue, "the initializers of ", kind.name(), " form a cycle: ", cycle,
         " reads ", catalog[start].name());
  }
}

void OrderByReads(const State& state, ComponentType& kind) {
  const Catalog& catalog = *state.catalog;
  OrderMembers(catalog, kind, [&](const Member& member) {
    return Blaming(kind, catalog[member.id].name(), [&] { return ReadsOf(state, kind, member); });
  });
}

void Initialize(Transaction& transaction, const ComponentType& kind, const Member& member,
                std::span<const Entity> entities) {
  const State& state = transaction.state();
  const std::string& name = (*state.catalog)[member.id].name();
  // A random key that is independent of every statement's, and of the other members'.
  const std::uint64_t key =
      DeriveByName(Derive(StreamKey(state.progress), ~std::uint64_t{0}), name);
  Environment environment{state, member.initializer->syntax().source(), 1, key};
  environment.among = entities;
  const EventRecorder::Silence silence(transaction.store().events);
  Blaming(kind, name, [&] {
    std::set<ComponentId> required;
    const std::shared_ptr<const Plan> plan = member.initializer->PlanFor(
        0, {}, environment,
        [&](Binder& binder) { return BindInitializer(binder, member, required); });
    const auto& update = std::get<BoundUpdate>(plan->statement.body);
    if (!update.components.front().assignments.empty())
      Run(update, {environment, transaction, false, nullptr});
  });
}

const ComponentType& Redeclare(Transaction& transaction, const ComponentType& old, Schema schema) {
  ComponentType kind = MakeRedeclared(old, std::move(schema));
  ++kind.version;
  ResolveMembers(transaction.state(), kind);
  return ReplaceType(transaction, std::move(kind),
                     [](const std::byte*, std::byte*, std::size_t) {});
}

}  // namespace

void ListMembers(const Catalog& catalog, ComponentType& kind) {
  const std::vector<KindMember>& declared = kind.schema().members.value();
  if (declared.size() > kMaxFields) {
    Fail(Reason::kLimitExceeded, "a kind can have at most ", kMaxFields, " components");
  }
  Spend(declared.size() * declared.size());
  kind.members.clear();
  for (const KindMember& member : declared) kind.members.push_back(Resolve(catalog, kind, member));
}

void ResolveMembers(const State& state, ComponentType& kind) {
  ListMembers(*state.catalog, kind);
  OrderByReads(state, kind);
}

void GuessOrderOfMembers(const State& state, ComponentType& kind) {
  const Catalog& catalog = *state.catalog;
  const auto mentions = [&](const Member& member) { return MentionsOf(catalog, member); };
  if (CatchUnlessStopped([&] { OrderMembers(catalog, kind, mentions); }).ok()) return;
  // Mentions can form a cycle where reads don't, as with has(), so try the reads. Ignore a failure:
  // any order is better than a world that won't load.
  CatchUnlessStopped([&] { OrderByReads(state, kind); }).IgnoreError();
}

const ComponentType& Declare(Transaction& transaction, ComponentType type) {
  if (type.is_kind()) ResolveMembers(transaction.state(), type);
  CompileChecks(transaction.state(), type);
  return AddType(transaction, std::move(type));
}

void AddMember(Transaction& transaction, ComponentId kind, const KindMember& member) {
  const State& state = transaction.state();
  const ComponentType old = (*state.catalog)[kind];
  Schema schema = old.schema();
  schema.members->push_back(member);
  const ComponentType& fresh = Redeclare(transaction, old, std::move(schema));
  if (member.presence == Presence::kOptional) return;
  const ComponentType& type = *state.catalog->Find(member.component);
  Predicate of_kind;
  of_kind.Require(&fresh);
  const std::vector<Entity> entities = SelectEntities(state, of_kind);
  if (!entities.empty() && !type.prototype)
    Fail(Reason::kInvalidValue, type.name(), " has no default constructor");
  ExpectRoomFor(entities.size() * type.default_text_bytes);
  for (std::size_t i = 0; i < entities.size(); ++i) {
    Spend(64 + type.layout->size + type.default_text_bytes);
    const Page defaults = type.prototype.Clone(type.layout, 1, 1);
    std::byte* const value = defaults.data();
    transaction.Exchange(entities[i], {}, {&type.id, 1}, &value);
  }
  const Member& added = *fresh.MemberFor(type);
  if (added.initializer != nullptr) Initialize(transaction, fresh, added, entities);
}

void DropMember(Transaction& transaction, ComponentId kind, const std::string& component) {
  const State& state = transaction.state();
  const ComponentType old = (*state.catalog)[kind];
  Schema schema = old.schema();
  const auto named = [&](const KindMember& member) { return member.component == component; };
  if (std::erase_if(*schema.members, named) == 0) {
    Fail(Reason::kKindMismatch, Excerpt(component), " is not in the kind ", old.name());
  }
  if (old.bound != nullptr &&
      std::any_of(old.bound->schema.members->begin(), old.bound->schema.members->end(), named)) {
    Fail(Reason::kInUse, "can't drop ", component, " from ", old.name(),
         ": a C++ kind in this process has it");
  }
  Predicate holders;
  holders.Require(&Redeclare(transaction, old, std::move(schema)));
  const ComponentType& type = *state.catalog->Find(component);
  holders.Require(&type);
  for (const Entity entity : SelectEntities(state, holders)) {
    Spend(64);
    if (state.entities.Find(entity)) transaction.Exchange(entity, {&type.id, 1}, {}, nullptr);
  }
}

void ExpectNoDependents(const Catalog& catalog, const ComponentType& type) {
  for (const ComponentType* other : type.is_kind() ? catalog.declaring_refs() : catalog.kinds()) {
    Spend(16 + other->members.size() + other->references.size());
    if (other->MemberFor(type) != nullptr) {
      Fail(Reason::kInUse, "can't drop ", type.name(), ", which is in the kind ", other->name(),
           "; see ALTER KIND ", QuoteName(other->name()), " DROP");
    }
    for (const ComponentType::RefSlot slot : other->references) {
      if (!type.is_kind() || other->FieldOf(slot).reference->kind != type.name()) continue;
      Fail(Reason::kInUse, "can't drop ", type.name(), ": ", other->name(), ".",
           other->FieldOf(slot).name, " is a ref<", type.name(), ">");
    }
  }
}

void RunInitializers(Transaction& transaction, const Route& route,
                     std::span<const Entity> spawned) {
  if (spawned.empty()) return;
  for (const Member* member : route.initializers)
    Initialize(transaction, *route.kind, *member, spawned);
}

}  // namespace orrery::internal

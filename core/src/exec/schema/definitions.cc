#include "exec/schema/definitions.h"

#include <algorithm>
#include <cmath>

#include "bind/binder.h"
#include "exec/query/select.h"
#include "exec/schema/captures.h"
#include "exec/schema/field_changes.h"
#include "exec/schema/kinds.h"
#include "exec/schema/redeclarations.h"
#include "exec/schema/routines.h"
#include "exec/schema/systems.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/literals.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "plan/plan.h"
#include "storage/write/checks.h"
#include "storage/write/schema/schema_changes.h"

namespace orrery::internal {
namespace {

using Action = ast::AlterType::Action;

TypeRole RoleOf(ast::Object object) {
  return object == ast::Object::kResource ? TypeRole::kResource
         : object == ast::Object::kEvent  ? TypeRole::kEvent
                                          : TypeRole::kComponent;
}

bool IsA(ast::Object object, const ComponentType& type) {
  return type.role() == RoleOf(object) && type.is_kind() == (object == ast::Object::kKind);
}

class Definer {
 public:
  explicit Definer(const DefinitionContext& context)
      : context_(context),
        environment_(context.environment),
        source_(environment_.source),
        transaction_(context.transaction) {}

  void operator()(const ast::CreateType& create) {
    const ComponentType* existing = catalog().Find(create.name.text);

    if (create.if_not_exists && existing != nullptr && IsA(create.object, *existing)) {
      for (const ast::FieldDeclaration& field : create.fields) WarnUnlessItHas(*existing, field);
      for (const ast::Member& member : create.members) {
        const ast::Name& name = member.component;
        if (std::ranges::count(*existing->schema().members, name.text, &KindMember::component) == 0)
          WarnThatItExists(existing->name(), "without " + name.text, "ALTER KIND ... ADD",
                           name.span);
      }
      return;
    }
    Schema schema{.name = create.name.text, .options = create.options};
    if (create.object == ast::Object::kKind) schema.members.emplace();
    for (const ast::Member& member : create.members) schema.members->push_back(Declared(member));
    for (const ast::FieldDeclaration& field : create.fields)
      schema.fields.push_back(Declared(field, schema.name));
    source_.At(create.name.span, [&] {
      ComponentType type = MakeType(std::move(schema));
      type.set_role(RoleOf(create.object));
      Declare(transaction_, std::move(type));
    });
    if (create.keep != nullptr) Keep(catalog().Find(create.name.text)->id, *create.keep);
  }

  void operator()(const ast::AlterKind& alter) {
    const ComponentId kind = TypeNamed(alter.name, ast::Object::kKind).id;
    const KindMember member = Declared(alter.member);
    source_.At(alter.member.component.span, [&] {
      alter.drops ? DropMember(transaction_, kind, member.component)
                  : AddMember(transaction_, kind, member);
    });
  }

  void operator()(const ast::AlterType& alter) {
    const ComponentType old = TypeNamed(alter.name, alter.object);
    const ast::Name& name = alter.field.name;
    if (alter.if_needed &&
        old.layout->FindField(name.text).has_value() == (alter.action == Action::kAdd)) {
      if (alter.action == Action::kAdd) WarnUnlessItHas(old, alter.field);
      return;
    }
    ExpectUnbound(old, alter.name);
    Schema schema = old.schema();
    std::size_t at = schema.fields.size();
    if (alter.action != Action::kAdd)
      at = source_.At(name.span, [&] { return old.layout->FieldNamed(name.text); });
    const ast::Name& fresh_name = alter.action == Action::kRename ? alter.new_name : name;
    if ((alter.action == Action::kAdd || alter.action == Action::kRename) &&
        old.layout->FindField(fresh_name.text)) {
      source_.Fail(fresh_name.span, Reason::kAlreadyExists, old.name(),
                   " already has a field named ", fresh_name.text);
    }
    switch (alter.action) {
      case Action::kAdd:
        schema.fields.push_back(Declared(alter.field, schema.name));
        break;
      case Action::kDrop:
        source_.At(name.span, [&] { ExpectFieldUnused(schema, name.text); });
        schema.fields.erase(schema.fields.begin() + static_cast<std::ptrdiff_t>(at));
        break;
      case Action::kRename:
        schema.fields[at].name = fresh_name.text;
        FollowFieldRename(schema, name.text, fresh_name.text);
        break;
      case Action::kChange:
        schema.fields[at] = Changed(schema.fields[at], alter.field, schema.name);
    }
    source_.At(name.span, [&] {
      RebuildType(transaction_, old, std::move(schema),
                  alter.action == Action::kDrop ? at : kMaxFields);
    });
  }

  void operator()(const ast::Redeclare& redeclare) {
    using enum ast::Redeclare::Action;
    const ComponentType old = TypeNamed(redeclare.name, redeclare.object);
    const ast::Name& subject = redeclare.subject;
    const bool has_check =
        std::ranges::count(old.schema().checks, subject.text, &CheckDeclaration::name) > 0;
    if (redeclare.if_needed && has_check == (redeclare.action == kAddCheck)) return;
    if (old.event && redeclare.action != kRename && redeclare.action != kKeep)
      source_.Fail(redeclare.name.span, Reason::kInvalidRequest,
                   "an event has no options or constraints");
    ComponentOptions options = old.options();
    switch (redeclare.action) {
      case kRename:
        ExpectUnbound(old, redeclare.name);
        return source_.At(subject.span, [&] { RenameType(transaction_, old, subject.text); });
      case kAddCheck:
        return AddCheck(transaction_, old,
                        {subject.text, Spelled(redeclare.condition, redeclare.parameters)});
      case kDropCheck:
        return source_.At(subject.span, [&] { DropCheck(transaction_, old, subject.text); });
      case kKeep:
        return Keep(old.id, *redeclare.keep);
      case kStorage:
        options.storage = redeclare.storage;
        break;
      case kTrack:
      case kUntrack:
        options.tracked = redeclare.action == kTrack;
    }
    SetOptions(transaction_, old, options);
  }

  void operator()(const ast::CreateIndex& create) {
    const ComponentType old = TypeNamed(create.component, ast::Object::kComponent);
    IndexDeclaration index{create.name.text, {}, create.unique};
    for (const ast::Name& field : create.fields) index.fields.push_back(field.text);
    if (create.if_not_exists && catalog().OwnerOfIndex(index.name) != nullptr) {
      if (std::ranges::count(old.schema().indexes, index) == 0)
        WarnThatItExists(index.name, "as another index", "DROP INDEX", create.name.span);
      return;
    }
    for (const ast::Name& field : create.fields)
      source_.At(field.span, [&] { old.layout->FieldNamed(field.text); });
    source_.At(create.name.span, [&] { AddIndex(transaction_, old, std::move(index)); });
  }

  void operator()(const ast::CreateSystem& create) { warnings_ = CreateSystem(create, context_); }
  void operator()(const ast::AlterSystem& alter) { AlterSystem(alter, context_); }
  void operator()(const ast::AlterWorld& alter) {
    transaction_.progress().random_per_system = alter.random_per_system;
  }
  void operator()(const ast::CreateRoutine& create) { warnings_ = CreateRoutine(create, context_); }

  void operator()(const ast::Grant& grant) { Grant(grant, context_); }

  void operator()(const ast::Drop& drop) {
    if (drop.object == ast::Object::kIndex) return DropIndexNamed(drop);
    if (drop.object == ast::Object::kSystem) return DropSystem(drop, context_);
    if (drop.object == ast::Object::kFunction || drop.object == ast::Object::kProcedure ||
        drop.object == ast::Object::kQuery)
      return DropRoutine(drop, context_);
    if (drop.if_exists && catalog().Find(drop.name.text) == nullptr) return;
    const ComponentType type = TypeNamed(drop.name, drop.object);
    ExpectNoDependents(catalog(), type);
    DropType(transaction_, type.id);
  }

  std::vector<PlanWarning> TakeWarnings() && { return std::move(warnings_); }

 private:
  const Catalog& catalog() const { return *transaction_.state().catalog; }

  void Keep(ComponentId event, const ast::Expr& count) {
    const std::int64_t keep = NumberSetting(count, "the number of events", context_);
    if (keep < 1 || std::cmp_greater(keep, kMaxEventsKept))
      source_.Fail(count.span, Reason::kInvalidValue, "KEEP takes from 1 to ", kMaxEventsKept,
                   " events, not ", keep);
    transaction_.store().undo.CopyState();
    transaction_.store().state.event_queues.at(event).Mutable().keep = keep;
    transaction_.TrimEventsAtCommit();
  }

  void WarnThatItExists(const std::string& name, const std::string& how, const std::string& remedy,
                        Span span) {
    Warnings warnings;
    for (const PlanWarning& earlier : warnings_) warnings.Add(earlier);
    warnings.Add(warning::kExistsOtherwise,
                 Cat(name, " exists already, ", how, ", and is left as it is; use ", remedy),
                 source_, span);
    warnings_ = warnings.list();
  }

  void WarnUnlessItHas(const ComponentType& type, const ast::FieldDeclaration& declared) {
    const ast::Name& name = declared.name;
    const std::optional<std::size_t> found = type.layout->FindField(name.text);
    const Field* field = found.has_value() ? &type.schema().fields[*found] : nullptr;
    if (field != nullptr && field->type == declared.type && field->reference == declared.reference)
      return;
    WarnThatItExists(
        type.name(), Cat(field == nullptr ? "without " : "with another type for ", name.text),
        Cat("ALTER ",
            type.resource ? "RESOURCE "
            : type.event  ? "EVENT "
                          : "COMPONENT ",
            QuoteName(type.name()), field == nullptr ? " ADD IF NOT EXISTS" : " CHANGE"),
        name.span);
  }

  void DropIndexNamed(const ast::Drop& drop) {
    if (const ComponentType* owner = catalog().OwnerOfIndex(drop.name.text))
      return DropIndex(transaction_, ComponentType(*owner), drop.name.text);
    if (drop.if_exists) return;
    std::vector<std::string_view> names;
    for (const ComponentType* type : catalog().Sorted()) {
      for (const IndexDeclaration& index : type->schema().indexes) names.push_back(index.name);
    }
    source_.Fail(drop.name.span, Reason::kInvalidRequest, "no index named ",
                 Excerpt(drop.name.text), Suggest(drop.name.text, names));
  }

  void ExpectUnbound(const ComponentType& type, const ast::Name& name) const {
    if (type.bound == nullptr) return;
    source_.Fail(name.span, Reason::kInUse, "can't alter ", type.name(),
                 ": a C++ struct in this process is bound to it");
  }

  // The text, with its variables and parameters replaced by their values.
  std::string Spelled(Span text, const std::vector<ast::Name>& parameters) const {
    for (const ast::Name& used : parameters) {
      if (context_.parameters.contains(used.text)) continue;
      source_.Fail(used.span, Reason::kInvalidStatement, "no value was given for $",
                   Excerpt(used.text));
    }
    return WithParameters(WithVariables(text, parameters, context_), context_.parameters);
  }

  ComponentType TypeNamed(const ast::Name& name, ast::Object object) const {
    return source_.At(name.span, [&] {
      const ComponentType& type = catalog().Named(name.text, RoleOf(object));
      ExpectNotBuiltIn(type);
      if (!IsA(object, type)) {
        Fail(Reason::kInvalidRequest, type.name(), " is a ", type.noun(), ", not a ",
             type.is_kind() ? "component" : "kind");
      }
      if (type.family != ComponentId::kNone) {
        Fail(Reason::kInvalidRequest, "isotopes share one declaration; name ",
             catalog()[type.family].name());
      }
      return type;
    });
  }

  KindMember Declared(const ast::Member& member) const {
    const ast::Name& name = member.component;
    source_.At(name.span, [&] { catalog().Named(name.text, TypeRole::kComponent); });
    return {name.text, member.presence, Spelled(member.initializer, member.parameters)};
  }

  Field Declared(const ast::FieldDeclaration& declaration, const std::string& owner) const {
    Field field{declaration.name.text, declaration.type, {}, declaration.reference};
    if (declaration.default_value == nullptr) return field;
    Environment environment{environment_.state, source_, 1, environment_.random_key};
    const Plan plan = MakePlan(environment, {context_.parameters}, [&](Binder& binder) {
      return binder.Setting(*declaration.default_value, declaration.type,
                            Cat(owner, ".", field.name));
    });
    const BoundStatement& bound = plan.statement;
    RunSubqueries(bound, environment);
    StreamSelect(std::get<BoundSelect>(bound.body), environment,
                 [&](Table row) { field.default_value = row.columns[0][0]; });
    return field;
  }

  Field Changed(const Field& old, const ast::FieldDeclaration& declaration,
                const std::string& owner) const {
    Field field = Declared(declaration, owner);
    const auto counts = [](ScalarType s) {
      return s == ScalarType::kBool || IsInteger(s) || IsFloat(s);
    };
    const ScalarType from = old.type.scalar;
    const ScalarType to = field.type.scalar;
    const auto spells = [](ScalarType s) {
      return s == ScalarType::kString || s == ScalarType::kDate;
    };
    if (old.type.length != field.type.length ||
        !(from == to || (counts(from) && counts(to)) || (IsText(from) && IsText(to)) ||
          (spells(from) && spells(to)))) {
      source_.Fail(declaration.name.span, Reason::kInvalidStatement, "can't change ", owner, ".",
                   old.name, " from ", old.type.ToString(), " to ", field.type.ToString(),
                   "; ADD a field, UPDATE it, and DROP this one");
    }
    if (declaration.default_value != nullptr || old.default_value.is_null()) return field;
    const auto kept =
        Catch([&] { return ConvertValue(field.type, Reinterpret(old.default_value, to), ""); });
    if (!kept.ok()) {
      source_.Fail(declaration.name.span, Reason::kInvalidValue, "the default ",
                   Excerpt(old.default_value.ToString()), " doesn't fit ", field.type.ToString(),
                   "; give a new one after the type, with =");
    }
    field.default_value = *kept;
    return field;
  }

  const DefinitionContext& context_;
  const Environment& environment_;
  const Source& source_;
  Transaction& transaction_;
  std::vector<PlanWarning> warnings_;
};

}  // namespace

std::int64_t NumberSetting(const ast::Expr& expr, const std::string& what,
                           const DefinitionContext& context) {
  Environment environment{context.environment.state, context.environment.source, 1, 0};
  const Plan plan = MakePlan(environment, {context.parameters}, [&](Binder& binder) {
    return binder.Setting(expr, {ScalarType::kI64}, what);
  });
  std::int64_t number = 0;
  RunSubqueries(plan.statement, environment);
  StreamSelect(std::get<BoundSelect>(plan.statement.body), environment,
               [&](Table row) { number = row.columns[0][0].As<std::int64_t>(); });
  return number;
}

std::vector<PlanWarning> Define(const ast::Statement& statement, const DefinitionContext& context) {
  Definer definer(context);
  std::visit(
      [&](const auto& body) {
        if constexpr (std::is_invocable_v<Definer&, decltype(body)>) definer(body);
      },
      statement.body);
  return std::move(definer).TakeWarnings();
}

}  // namespace orrery::internal

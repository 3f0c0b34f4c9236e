#include "exec/schema/redeclarations.h"

#include <algorithm>

#include "exec/schema/kinds.h"
#include "exec/schema/routines.h"
#include "exec/schema/value_checks.h"
#include "orrery/internal/text.h"
#include "plan/prepared_script.h"
#include "storage/write/schema/redeclaration.h"
#include "storage/write/schema/schema_changes.h"
#include "syntax/renaming.h"

namespace orrery::internal {
namespace {

// Replaces the type's schema. `altered` says that this is an ALTER, which raises the version.
void Install(Transaction& transaction, const ComponentType& old, Schema schema, bool altered) {
  ComponentType type = MakeRedeclared(old, std::move(schema));
  type.version += altered ? 1 : 0;
  CompileChecks(transaction.state(), type);
  RedeclareType(transaction, std::move(type));
}

void RenameInKinds(Transaction& transaction, const std::string& from, const std::string& to) {
  const State& state = transaction.state();
  for (std::size_t i = 0; i < state.catalog->kinds().size(); ++i) {
    const ComponentType& old = *state.catalog->kinds()[i];
    Schema schema = old.schema();
    for (KindMember& member : *schema.members) {
      Spend(256);
      if (member.component == from) member.component = to;
      if (!member.initializer.empty())
        member.initializer =
            WithComponentRenamed(member.initializer, Fragment::kFieldValues, from, to);
    }
    if (schema.members == old.schema().members) continue;
    ComponentType kind = MakeRedeclared(old, std::move(schema));
    ListMembers(*state.catalog, kind);
    // Initializers keep their order.
    std::ranges::sort(kind.members, {}, [&](const ComponentType::Member& member) {
      return std::ranges::find(old.members, member.id, &ComponentType::Member::id);
    });
    RedeclareType(transaction, std::move(kind));
  }
}

void RenameInSystems(Transaction& transaction, const std::string& from, const std::string& to) {
  for (StoredSystem& system : MutableSystems(transaction)) {
    absl::StatusOr<std::string> renamed = CatchUnlessStopped([&] {
      return WithComponentRenamed(system.info.statements, Fragment::kStatements, from, to);
    });
    if (!renamed.ok()) {
      Throw(Reword(renamed.status(), Cat("system ", system.info.name, " can't follow the rename: ",
                                         renamed.status().message())));
    }
    if (*renamed == system.info.statements) continue;
    system.script = PreparedScript::Stored(ParseSystem(*renamed));
    system.info.statements = *std::move(renamed);
  }
}

void RenameInRoutines(Transaction& transaction, ast::Object object, const std::string& from,
                      const std::string& to) {
  Routines& routines = MutableRoutines(transaction, object);
  for (const auto& [key, old] : Routines::Map(routines.all())) {
    RoutineInfo info = old->info;
    for (RoutineInfo::Argument& argument : info.arguments) {
      ast::Declaration declared = ParseArgument(argument);
      if (!declared.component.has_value() || declared.component->text != from) continue;
      declared.component->text = to;
      argument.type = SpellType(declared);
    }
    const absl::Status renamed = CatchUnlessStopped([&] {
      info.body = WithComponentRenamed(
          info.body,
          object == ast::Object::kFunction ? Fragment::kExpression : Fragment::kStatements, from,
          to);
    });
    if (!renamed.ok())
      Throw(Reword(renamed, Cat(info.name, " can't follow the rename: ", renamed.message())));
    if (info != old->info) PutRoutine(MakeRoutine(std::move(info), object), routines);
  }
}

}  // namespace

void AddIndex(Transaction& transaction, const ComponentType& type, IndexDeclaration index) {
  Schema schema = type.schema();
  schema.indexes.push_back(std::move(index));
  Install(transaction, type, std::move(schema), false);
}

void DropIndex(Transaction& transaction, const ComponentType& type, const std::string& name) {
  Schema schema = type.schema();
  std::erase_if(schema.indexes, [&](const IndexDeclaration& index) { return index.name == name; });
  Install(transaction, type, std::move(schema), false);
}

void AddCheck(Transaction& transaction, const ComponentType& type, CheckDeclaration check) {
  Schema schema = type.schema();
  schema.checks.push_back(std::move(check));
  Install(transaction, type, std::move(schema), true);
}

void DropCheck(Transaction& transaction, const ComponentType& type, const std::string& name) {
  Schema schema = type.schema();
  std::vector<std::string_view> names;
  for (const CheckDeclaration& check : type.schema().checks) names.push_back(check.name);
  if (std::erase_if(schema.checks, [&](const auto& check) { return check.name == name; }) == 0) {
    const bool index = transaction.state().catalog->OwnerOfIndex(name) != nullptr;
    Fail(Reason::kInvalidRequest, type.name(), " has no constraint named ", Excerpt(name),
         index ? "; that is an index, so use DROP INDEX" : Suggest(name, names));
  }
  Install(transaction, type, std::move(schema), true);
}

void SetOptions(Transaction& transaction, const ComponentType& type, ComponentOptions options) {
  if (options == type.options()) return;
  if (type.bound != nullptr && type.bound->schema.options.tracked && !options.tracked) {
    Fail(Reason::kInUse, "can't stop tracking ", type.name(),
         ": a C++ struct in this process declares it tracked");
  }
  Schema schema = type.schema();
  schema.options = options;
  Install(transaction, type, std::move(schema), true);
}

void RenameType(Transaction& transaction, const ComponentType& type, const std::string& name) {
  if (name == type.name()) return;
  Schema schema = type.schema();
  schema.name = name;
  for (CheckDeclaration& check : schema.checks)
    check.condition =
        WithComponentRenamed(check.condition, Fragment::kExpression, type.name(), name);
  Install(transaction, type, std::move(schema), true);
  // Move the horizon: a reader that resumes under the new name was following another type.
  if (Store& store = transaction.store(); type.event)
    store.state.event_queues.at(type.id).Mutable().set_horizon(store.Now());
  RenameInKinds(transaction, type.name(), name);
  RenameInSystems(transaction, type.name(), name);
  for (const ast::Object object :
       {ast::Object::kFunction, ast::Object::kProcedure, ast::Object::kQuery})
    RenameInRoutines(transaction, object, type.name(), name);
}

void FollowFieldRename(Schema& schema, const std::string& from, const std::string& to) {
  for (IndexDeclaration& index : schema.indexes) std::ranges::replace(index.fields, from, to);
  for (CheckDeclaration& check : schema.checks)
    check.condition = WithFieldRenamed(check.condition, from, to);
}

void ExpectFieldUnused(const Schema& schema, const std::string& field) {
  const auto refuse = [&](const char* noun, const std::string& name, const std::string& way_out) {
    Fail(Reason::kInUse, "can't drop ", schema.name, ".", field, ", which the ", noun, " ", name,
         " uses; see ", way_out, " ", QuoteName(name));
  };
  for (const IndexDeclaration& index : schema.indexes) {
    if (std::ranges::count(index.fields, field) > 0) refuse("index", index.name, "DROP INDEX");
  }
  for (const CheckDeclaration& check : schema.checks) {
    for (const Mention& mention : MentionsIn(check.condition, Fragment::kExpression)) {
      if (mention.field.text != field) continue;
      refuse("constraint", check.name,
             "ALTER COMPONENT " + QuoteName(schema.name) + " DROP CONSTRAINT");
    }
  }
}

}  // namespace orrery::internal

// Rarely, a system or an initializer binds only for some values, as where two indices that it
// assigns to must differ. The script is not to blame for that, so an error counts only if it is
// new.

#include "exec/schema/dependents.h"

#include <algorithm>

#include "exec/schema/kinds.h"
#include "exec/schema/routines.h"
#include "exec/script.h"
#include "orrery/internal/interrupt.h"

namespace orrery::internal {
namespace {

void CheckKindsOfRefs(const ast::Script& script, const Catalog& catalog) {
  // The script may have dropped or renamed the field's type since.
  const auto is_named = [&](const std::string& kind) {
    for (std::size_t id = 1; id < catalog.size(); ++id) {
      const ComponentType& type = catalog[static_cast<ComponentId>(id)];
      Spend(1 + type.references.size());
      if (!type.dropped && std::ranges::any_of(type.references, [&](ComponentType::RefSlot slot) {
            return type.FieldOf(slot).reference->kind == kind;
          }))
        return true;
    }
    return false;
  };
  const auto check = [&](const ast::FieldDeclaration& field) {
    if (!field.reference.has_value() || field.reference->kind.empty()) return;
    const ComponentType* found = catalog.Find(field.reference->kind);
    if ((found != nullptr && found->is_kind()) || !is_named(field.reference->kind)) return;
    script.source().At(field.name.span, [&] {
      const ComponentType& kind = catalog.Named(field.reference->kind, TypeRole::kComponent);
      if (!kind.is_kind())
        Fail(Reason::kInvalidRequest, kind.name(), " is a component, not a kind");
    });
  };
  for (const ast::Statement& statement : script.statements) {
    if (const auto* alter = std::get_if<ast::AlterType>(&statement.body)) check(alter->field);
    if (const auto* create = std::get_if<ast::CreateType>(&statement.body)) {
      for (const ast::FieldDeclaration& field : create->fields) check(field);
    }
  }
}

absl::Status TryKind(const State& state, ComponentType kind) {
  return CatchUnlessStopped([&] { ResolveMembers(state, kind); });
}

// Returns the event types that the system reads.
absl::StatusOr<std::set<ComponentId>> TrySystem(const State& state, const StoredSystem& system) {
  return CatchUnlessStopped(
      [&] { return EventsReadBy(system.script->syntax(), state, system.info.parameters); });
}

void CheckKinds(const State& before, const State& now) {
  for (const ComponentType* kind : now.catalog->kinds()) {
    const absl::Status tried = TryKind(now, *kind);
    if (tried.ok()) continue;
    if (before.catalog->Find(kind->name()) == kind && TryKind(before, *kind) == tried) continue;
    Fail(Reason::kInUse, "the kind ", kind->name(), " would no longer work: ", tried.message());
  }
}

// Whether the script creates this routine or system, with no later ALTER or DROP that could have
// broken it.
bool Creates(const ast::Script& script, const std::string& name, ast::Object object) {
  for (auto statement = script.statements.rbegin(); statement != script.statements.rend();
       ++statement) {
    if (statement->Is<ast::AlterType, ast::Redeclare, ast::Drop>()) return false;
    const auto* routine = std::get_if<ast::CreateRoutine>(&statement->body);
    const auto* system = std::get_if<ast::CreateSystem>(&statement->body);
    if (routine != nullptr
            ? routine->object == object && routine->name.text == name
            : system != nullptr && object == ast::Object::kSystem && system->name.text == name)
      return true;
  }
  return false;
}

void CheckRoutines(const ast::Script& script, const State& now, ast::Object object) {
  for (const auto& [key, routine] : RoutinesOf(*now.catalog, object).all()) {
    const absl::Status tried = CatchUnlessStopped([&, &one = *routine] { TryRoutine(one, now); });
    if (tried.ok()) continue;
    const std::string what = Cat(NounOf(object), " ", routine->info.name);
    if (Creates(script, routine->info.name, object))
      Throw(Reword(tried, Cat("in ", what, ", ", tried.message())));
    Fail(Reason::kInUse, what,
         " would no longer work; drop or replace it in the same script. In it, ", tried.message());
  }
}

void CheckSystems(const ast::Script& script, const State& before, State& now) {
  for (std::size_t i = 0; i < now.systems->size(); ++i) {
    const StoredSystem& system = (*now.systems)[i];
    absl::StatusOr<std::set<ComponentId>> events = TrySystem(now, system);
    if (events.ok()) {
      if (*events != system.events_read) now.systems.Mutable()[i].events_read = *std::move(events);
      continue;
    }
    const absl::Status& tried = events.status();
    const auto same = [&](const StoredSystem& old) { return old.script == system.script; };
    if (std::any_of(before.systems->begin(), before.systems->end(), same) &&
        TrySystem(before, system).status() == tried) {
      // The system doesn't bind, so the events that it will read are unknown. Keep all of them for
      // it.
      std::set<ComponentId>& read = now.systems.Mutable()[i].events_read;
      read.clear();
      for (const auto& queue : now.event_queues) read.insert(queue.first);
      continue;
    }
    if (Creates(script, system.info.name, ast::Object::kSystem))
      Throw(Reword(tried, Cat("in system ", system.info.name, ", ", tried.message())));
    Fail(Reason::kInUse, "system ", system.info.name,
         " would no longer run; drop or replace it in the same script. In it, ", tried.message());
  }
}

}  // namespace

void CheckDependents(const ast::Script& script, Transaction& transaction) {
  CheckKindsOfRefs(script, *transaction.state().catalog);
  // The script's first schema change made this copy.
  const State* before = transaction.store().undo.snapshot();
  if (before == nullptr) return;
  const auto takes_away = [](const ast::Statement& statement) {
    return statement.Is<ast::AlterType, ast::Redeclare, ast::CreateRoutine, ast::Drop>();
  };
  if (std::any_of(script.statements.begin(), script.statements.end(), takes_away)) {
    CheckRoutines(script, transaction.state(), ast::Object::kFunction);
    CheckKinds(*before, transaction.state());
  }
  CheckRoutines(script, transaction.state(), ast::Object::kQuery);
  CheckRoutines(script, transaction.state(), ast::Object::kProcedure);
  CheckSystems(script, *before, transaction.store().state);
}

}  // namespace orrery::internal

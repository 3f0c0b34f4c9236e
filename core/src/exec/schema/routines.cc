#include "exec/schema/routines.h"

#include <algorithm>

#include "exec/compile/compiler.h"
#include "exec/schema/captures.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "plan/prepared_script.h"
#include "syntax/parser.h"

namespace orrery::internal {
namespace {

// A procedure and a query can't share a name, since CALL must tell them apart by name alone.
void ExpectNoNamesake(const ast::CreateRoutine& create, const Catalog& catalog,
                      const Source& source) {
  if (create.object == ast::Object::kFunction) return;
  const ast::Object other =
      create.object == ast::Object::kQuery ? ast::Object::kProcedure : ast::Object::kQuery;
  if (const Routine* namesake = RoutinesOf(catalog, other).Find(create.name.text)) {
    source.Fail(create.name.span, Reason::kAlreadyExists, "there is already a ", NounOf(other),
                " named ", namesake->info.name, "; DROP it, or take another name");
  }
}

}  // namespace

const char* NounOf(ast::Object object) {
  return object == ast::Object::kFunction ? "function"
         : object == ast::Object::kQuery  ? "query"
                                          : "procedure";
}

const Routines& RoutinesOf(const Catalog& catalog, ast::Object object) {
  return object == ast::Object::kFunction ? catalog.functions()
         : object == ast::Object::kQuery  ? catalog.queries()
                                          : catalog.procedures();
}

Routine MakeRoutine(RoutineInfo info, ast::Object object) {
  CheckName(NounOf(object), info.name);
  for (const RoutineInfo::Argument& argument : info.arguments) {
    CheckName("argument", argument.name);
    ParseArgument(argument);
  }
  const bool procedure = object == ast::Object::kProcedure;
  std::shared_ptr<const ast::Script> body = procedure ? ParseProcedure(info)
                                            : object == ast::Object::kQuery
                                                ? ParseQuery(info)
                                                : ParseExpression(info.body, info.arguments);
  return {std::move(info), body, procedure ? PreparedScript::Stored(body) : nullptr};
}

std::vector<PlanWarning> TryRoutine(const Routine& routine, const State& state) {
  if (routine.is_procedure()) return vm::TryProcedure(routine, state);
  CallClock clock;
  Environment environment{state, routine.body->source(), 1, 0};
  environment.clock = &clock;
  return MakePlan(environment, {routine.info.parameters, BindPurpose::kTrial, true},
                  [&](Binder& binder) {
                    binder.TryInlined(routine);
                    return BoundStatement();
                  })
      .warnings;
}

Routines& MutableRoutines(Transaction& transaction, ast::Object object) {
  transaction.store().undo.CopyState();
  Catalog& catalog = transaction.store().state.catalog.Mutable();
  return object == ast::Object::kFunction ? catalog.MutableFunctions()
         : object == ast::Object::kQuery  ? catalog.MutableQueries()
                                          : catalog.MutableProcedures();
}

void PutRoutine(Routine routine, Routines& routines) {
  if (const Routine* old = routines.Find(routine.info.name)) {
    routine.info.granted = old->info.granted;
    routine.granted_at = old->granted_at;
  }
  routines.Put(std::move(routine));
}

std::vector<PlanWarning> Checked(const std::string& what, const DefinitionContext& context,
                                 absl::FunctionRef<std::vector<PlanWarning>()> trial) {
  absl::StatusOr<std::vector<PlanWarning>> warnings = CatchUnlessStopped(trial);
  if (warnings.ok()) {
    for (PlanWarning& plan_warning : *warnings)
      plan_warning.warning.message.insert(0, Cat("in ", what, ", "));
    return *std::move(warnings);
  }
  const std::string message = absl::AsciiStrToLower(warnings.status().message());
  const auto may_mend = [&](const ast::Statement& later) {
    const auto* routine = std::get_if<ast::CreateRoutine>(&later.body);
    const auto* type = std::get_if<ast::CreateType>(&later.body);
    // A kind's initializers may call functions, so a function may be created before a kind that it
    // names.
    const ast::Name* name =
        routine != nullptr ? &routine->name
        : type != nullptr && type->object == ast::Object::kKind && what.starts_with("function")
            ? &type->name
            : nullptr;
    Spend(name == nullptr ? 8 : message.size());
    return name != nullptr &&
           message.find(absl::AsciiStrToLower(Excerpt(name->text))) != std::string::npos;
  };
  if (std::ranges::any_of(context.rest, may_mend)) return {};
  Throw(Reword(warnings.status(), Cat("in ", what, ", ", warnings.status().message())));
}

std::vector<PlanWarning> CreateRoutine(const ast::CreateRoutine& create,
                                       const DefinitionContext& context) {
  const Source& source = context.environment.source;
  const State& state = context.transaction.state();
  const char* noun = NounOf(create.object);
  const std::string& name = create.name.text;
  if (create.object == ast::Object::kFunction &&
      (IsReserved(name) || EqualsIgnoringCase(name, "cast") || EqualsIgnoringCase(name, "exists") ||
       QuoteName(name) != name))
    source.Fail(create.name.span, Reason::kInvalidStatement,
                "a function's name must be a word that is no keyword");

  RoutineInfo info{name,
                   {},
                   WithVariables(create.body, create.parameters, context),
                   Captured(create.parameters, context),
                   false,
                   create.trigger};
  Environment environment{state, source, 1, 0};
  MakePlan(environment, {context.parameters}, [&](Binder& binder) {
    for (const ast::Declaration& argument : create.arguments) binder.TypeOf(argument);
    return BoundStatement();
  });
  for (const ast::Declaration& argument : create.arguments)
    info.arguments.push_back({argument.name.text, SpellType(argument)});

  ExpectNoNamesake(create, *state.catalog, source);
  Routines& routines = MutableRoutines(context.transaction, create.object);
  if (const Routine* old = routines.Find(name); old != nullptr && !create.replace) {
    source.Fail(create.name.span, Reason::kAlreadyExists, "there is already a ", noun, " named ",
                old->info.name, "; use CREATE OR REPLACE");
  }
  PutRoutine(
      source.At(create.name.span, [&] { return MakeRoutine(std::move(info), create.object); }),
      routines);
  if (state.catalog->functions().all().size() + state.catalog->procedures().all().size() +
          state.catalog->queries().all().size() >
      kMaxRoutines)
    Fail(Reason::kLimitExceeded, "a world can have at most ", kMaxRoutines,
         " functions, procedures and queries");
  return Checked(Cat(noun, " ", name), context,
                 [&] { return TryRoutine(*routines.Find(name), state); });
}

void Grant(const ast::Grant& grant, const DefinitionContext& context) {
  const State& state = context.transaction.state();
  for (const ast::Name& name : grant.routines) {
    Routine routine = context.environment.source.At(name.span, [&] {
      if (state.catalog->Find(name.text) != nullptr &&
          state.catalog->procedures().Find(name.text) == nullptr &&
          state.catalog->queries().Find(name.text) == nullptr)
        Fail(Reason::kInvalidStatement,
             "players get procedures and queries, and not types; CREATE a QUERY that selects ",
             name.text);
      return state.catalog->Callable(name.text);
    });
    if (std::exchange(routine.info.granted, grant.granted) == grant.granted) continue;
    routine.granted_at = grant.granted ? state.progress.revision + 1 : 0;
    const ast::Object object =
        routine.is_procedure() ? ast::Object::kProcedure : ast::Object::kQuery;
    MutableRoutines(context.transaction, object).Put(std::move(routine));
  }
}

void DropRoutine(const ast::Drop& drop, const DefinitionContext& context) {
  Routines& routines = MutableRoutines(context.transaction, drop.object);
  for (const ast::Object other :
       {ast::Object::kFunction, ast::Object::kProcedure, ast::Object::kQuery}) {
    if (drop.if_exists || routines.Find(drop.name.text) != nullptr) break;
    if (const Routine* namesake =
            RoutinesOf(*context.transaction.state().catalog, other).Find(drop.name.text)) {
      context.environment.source.Fail(drop.name.span, Reason::kInvalidStatement,
                                      namesake->info.name, " is a ", NounOf(other), ", not a ",
                                      NounOf(drop.object));
    }
  }
  if (!drop.if_exists)
    context.environment.source.At(drop.name.span,
                                  [&] { routines.Named(drop.name.text, NounOf(drop.object)); });
  routines.Erase(drop.name.text);
}

}  // namespace orrery::internal

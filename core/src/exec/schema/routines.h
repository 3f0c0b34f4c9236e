// Functions, procedures and queries, and what they share with systems.

#pragma once

#include "absl/functional/function_ref.h"

#include "exec/schema/definitions.h"

namespace orrery::internal {

// Parses it. It is not bound, so whether it can be made doesn't depend on the world.
Routine MakeRoutine(RoutineInfo info, ast::Object object);

// Fails if it would, whatever the rows.
std::vector<PlanWarning> TryRoutine(const Routine& routine, const State& state);

const char* NounOf(ast::Object object);
const Routines& RoutinesOf(const Catalog& catalog, ast::Object object);
Routines& MutableRoutines(Transaction& transaction, ast::Object object);

// Adds a routine. If it replaces one, it keeps the grant of that.
void PutRoutine(Routine routine, Routines& routines);

std::vector<PlanWarning> CreateRoutine(const ast::CreateRoutine& create,
                                       const DefinitionContext& context);
void Grant(const ast::Grant& grant, const DefinitionContext& context);
void DropRoutine(const ast::Drop& drop, const DefinitionContext& context);

// Runs the trial of something that is being created, such as "system move", and says in its
// warnings and its error which that is. If the script goes on to create routines, the error may
// come of their lack: it is then left to CheckDependents.
std::vector<PlanWarning> Checked(const std::string& what, const DefinitionContext& context,
                                 absl::FunctionRef<std::vector<PlanWarning>()> trial);

}  // namespace orrery::internal

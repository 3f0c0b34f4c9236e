// Functions, procedures and queries, and what they share with systems.

#pragma once

#include "absl/functional/function_ref.h"

#include "exec/schema/definitions.h"

namespace orrery::internal {

// Parses the routine. It is not bound, so success doesn't depend on the world.
Routine MakeRoutine(RoutineInfo info, ast::Object object);

// Fails on any error in the routine that doesn't depend on the rows.
std::vector<PlanWarning> TryRoutine(const Routine& routine, const State& state);

const char* NounOf(ast::Object object);
const Routines& RoutinesOf(const Catalog& catalog, ast::Object object);
Routines& MutableRoutines(Transaction& transaction, ast::Object object);

// Adds a routine. If it replaces another, it keeps the old one's grant.
void PutRoutine(Routine routine, Routines& routines);

std::vector<PlanWarning> CreateRoutine(const ast::CreateRoutine& create,
                                       const DefinitionContext& context);
void Grant(const ast::Grant& grant, const DefinitionContext& context);
void DropRoutine(const ast::Drop& drop, const DefinitionContext& context);

// Runs the trial binding of a new definition, and puts `what`, such as "system move", in its
// warnings and its error. If the error names a routine (or, for a function, a kind) that the script
// creates later, it is left to CheckDependents.
std::vector<PlanWarning> Checked(const std::string& what, const DefinitionContext& context,
                                 absl::FunctionRef<std::vector<PlanWarning>()> trial);

}  // namespace orrery::internal

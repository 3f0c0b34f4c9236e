// Compiles a statement that is a program, with all the procedures that it may call, to a Plan.

#pragma once

#include <map>
#include <string>
#include <vector>

#include "bind/variables.h"
#include "plan/plan.h"

namespace orrery::internal::vm {

// A variable that a statement of a script or a system has declared, for the statements after it.
struct ScriptVariable {
  VariableType type;
  std::vector<Value> values = {};  // One for each element.
};
using ScriptVariables = std::map<std::string, ScriptVariable>;

// These leave the run's parameters in the environment. To only check a statement, pass false for
// `callees`; the plan then can't be run.
Plan Compile(const ast::Statement& statement, const ScriptVariables& variables,
             Environment& environment, const Binder::Options& options, bool callees = true);
// The procedure's arguments become the program's shared variables.
Plan CompileCall(const Routine& procedure, Environment& environment);

// Fails on any error in the procedure that doesn't depend on the rows. The procedures that it calls
// are not checked.
std::vector<PlanWarning> TryProcedure(const Routine& procedure, const State& state);

}  // namespace orrery::internal::vm

// Runs the statements that are programs, and calls of procedures.

#pragma once

#include <span>

#include "exec/compile/compiler.h"
#include "exec/machine/machine.h"

namespace orrery::internal {

// Whether the program was compiled for variables of these types.
bool FitsVariables(const vm::Program& program, const vm::ScriptVariables& variables);

// The plan's inputs must be loaded. Afterwards `variables` has the program's final values,
// including those of the variables that it declares.
void RunProgram(const Plan& plan, vm::ScriptVariables& variables, Environment& environment,
                vm::Effects& effects);

// Only declares the program's variables, without values.
void DeclareVariables(const vm::Program& program, vm::ScriptVariables& variables);

// An argument of a component's type is passed as an array.
void RunProcedure(const Routine& procedure, std::span<const Value> arguments,
                  Environment& environment, vm::Effects& effects);

}  // namespace orrery::internal

// Runs the statements that are programs, and calls of procedures.

#pragma once

#include <span>

#include "exec/compile/compiler.h"
#include "exec/machine/machine.h"

namespace orrery::internal {

// Whether the program was compiled for variables of these types.
bool FitsVariables(const vm::Program& program, const vm::ScriptVariables& variables);

// The plan's inputs are loaded. The variables get the values that it leaves, and those that it
// declares.
void RunProgram(const Plan& plan, vm::ScriptVariables& variables, Environment& environment,
                vm::Effects& effects);

// Only declares them, without values.
void DeclareVariables(const vm::Program& program, vm::ScriptVariables& variables);

// An array stands for an argument that is a component.
void RunProcedure(const Routine& procedure, std::span<const Value> arguments,
                  Environment& environment, vm::Effects& effects);

}  // namespace orrery::internal

#pragma once

#include "eval/evaluator.h"
#include "exec/script.h"

namespace orrery::internal {

// Runs a CREATE, ALTER or DROP.
void Define(const ast::Statement& statement, const Environment& environment, Store& store,
            const ScriptOptions& options);

// Fails with kInUse if a statement system no longer makes sense. It is asked at the end of a
// script, so that one script can change several types, or a type and its systems.
void CheckSystems(const State& state);

}  // namespace orrery::internal

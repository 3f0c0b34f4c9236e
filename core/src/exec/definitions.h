#pragma once

#include "eval/evaluator.h"
#include "exec/script.h"

namespace orrery::internal {

// Runs a CREATE, ALTER or DROP.
void Define(const ast::Statement& statement, const Environment& environment, Store& store,
            const ScriptOptions& options);

// Fails if a statement system or an initializer no longer makes sense (kInUse), or a new ref's kind
// doesn't exist. It is asked at the end of a script, so that one script can change several types,
// or a type and its systems.
void CheckDefinitions(const ast::Script& script, const State& state);

}  // namespace orrery::internal

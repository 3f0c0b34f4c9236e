#pragma once

#include "eval/evaluator.h"
#include "exec/script.h"

namespace orrery::internal {

// Runs a CREATE, ALTER or DROP.
void Define(const ast::Statement& statement, const Environment& environment,
            Transaction& transaction, const ScriptOptions& options);

}  // namespace orrery::internal

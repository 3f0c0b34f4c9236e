#pragma once

#include "storage/write/transaction.h"
#include "syntax/ast.h"

namespace orrery::internal {

// Fails if a script's changes of schema broke a statement system or an initializer (kInUse), or if
// a new ref's kind doesn't exist. It is asked at the end of the script, so that one script can
// change several types, or a type and its systems.
void CheckDependents(const ast::Script& script, const Transaction& transaction);

}  // namespace orrery::internal

#pragma once

#include "storage/write/transaction.h"
#include "syntax/ast.h"

namespace orrery::internal {

// Fails if a script's changes of schema broke a statement system or an initializer (kInUse), or if
// a new ref's kind doesn't exist. It is asked at the end of the script, so that one script can
// change several types, or a type and its systems. It also notes which events each system reads.
void CheckDependents(const ast::Script& script, Transaction& transaction);

}  // namespace orrery::internal

#pragma once

#include "storage/write/transaction.h"
#include "syntax/ast.h"

namespace orrery::internal {

// Fails if a script's schema changes broke a routine, a statement system or an initializer
// (kInUse), or if a new ref's kind doesn't exist. It runs at the end of the script, so that one
// script can change several types, or a type and its systems. It also records which events each
// system reads.
void CheckDependents(const ast::Script& script, Transaction& transaction);

}  // namespace orrery::internal

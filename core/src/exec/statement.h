#pragma once

#include <cstdint>
#include <vector>

#include "bind/bound.h"
#include "eval/evaluator.h"
#include "storage/write/transaction.h"

namespace orrery::internal {

// Runs a REQUIRE or a write, and its subqueries, in loops over pages. Gives how many entities it
// touched. The rest is as in a WriteContext; a REQUIRE needs no transaction.
std::uint64_t RunStatement(const BoundStatement& statement, Environment& environment,
                           Transaction* transaction, bool ends_commit,
                           std::vector<Entity>* spawned);

}  // namespace orrery::internal

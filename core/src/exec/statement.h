#pragma once

#include <cstdint>
#include <vector>

#include "bind/bound.h"
#include "eval/evaluator.h"
#include "storage/write/transaction.h"

namespace orrery::internal {

// Runs a REQUIRE or a write, and its subqueries, on the vectorized executor. Returns how many
// entities it touched. The arguments are as in WriteContext; a REQUIRE needs no transaction.
std::uint64_t RunStatement(const BoundStatement& statement, Environment& environment,
                           Transaction* transaction, bool ends_commit,
                           std::vector<Entity>* spawned);

}  // namespace orrery::internal

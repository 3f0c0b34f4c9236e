#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "absl/functional/function_ref.h"

#include "bind/bound.h"
#include "eval/evaluator.h"
#include "exec/block.h"

namespace orrery::internal {

// Emits the rows of a SELECT, but no more than `most`, in blocks that may be empty.
void RunSelect(const BoundSelect& select, const Environment& environment,
               absl::FunctionRef<void(Block)> emit,
               std::uint64_t most = std::numeric_limits<std::uint64_t>::max());

// Emits the rows as a user sees them: with names and arrays, in at least one part, each of about
// kChunkBytes.
void StreamSelect(const BoundSelect& select, const Environment& environment,
                  absl::FunctionRef<void(Table)> emit);

// The value of a LIMIT or the like. Returns nullopt if `node` or its value is null, which means no
// clause.
std::optional<std::uint64_t> RowCount(const NodePtr& node, const char* clause,
                                      Evaluator& evaluator);

// Fills in environment.subqueries.
void RunSubqueries(const BoundStatement& statement, Environment& environment);
// Runs one subquery. environment.subqueries must have an entry for it, and the results of the
// subqueries that it uses.
void RunSubquery(const BoundStatement& statement, std::size_t number, Environment& environment);

}  // namespace orrery::internal

#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "absl/functional/function_ref.h"

#include "bind/bound.h"
#include "eval/evaluator.h"
#include "exec/block.h"

namespace orrery::internal {

// Gives the rows of a SELECT, but no more than `most`, in blocks that may be empty.
void RunSelect(const BoundSelect& select, const Environment& environment,
               absl::FunctionRef<void(Block)> emit,
               std::uint64_t most = std::numeric_limits<std::uint64_t>::max());

// Gives them as a user sees them: with names and arrays, in at least one part, each of about
// kChunkBytes.
void StreamSelect(const BoundSelect& select, const Environment& environment,
                  absl::FunctionRef<void(Table)> emit);

// The value of a LIMIT or the like, which may be null. A null is as good as no clause.
std::optional<std::uint64_t> RowCount(const NodePtr& node, const char* clause,
                                      Evaluator& evaluator);

// Fills in environment.subqueries.
void RunSubqueries(const BoundStatement& statement, Environment& environment);
// Only one of them, which has its place there, after those that it uses.
void RunSubquery(const BoundStatement& statement, std::size_t number, Environment& environment);

}  // namespace orrery::internal

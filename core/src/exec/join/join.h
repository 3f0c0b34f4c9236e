// A subquery that reads the enclosing row.
//
// Once for the statement, the join precomputes the values that it needs from the subquery's rows,
// and indexes them. Then for each slice of enclosing rows, the owners, a finder proposes
// candidates. Pairs of an owner and a candidate are evaluated a slice at a time, like any other
// rows, and those that pass the WHERE go to Answers. With any finder, an owner's pairs come in scan
// order, unless the order can't matter.

#pragma once

#include <memory>

#include "bind/bound.h"
#include "eval/evaluator.h"

namespace orrery::internal {

std::unique_ptr<const Correlation> MakeJoin(const BoundStatement& statement,
                                            const BoundSubquery& subquery,
                                            const Environment& environment);

// Whether the join precomputes nothing, and finds its candidates in an index or along refs.
bool UsesProber(const BoundStatement& statement, const BoundSubquery& subquery, const State& state);

}  // namespace orrery::internal

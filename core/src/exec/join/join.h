// A subquery that reads the enclosing row.
//
// Once for the statement, it takes the values that it needs of its own rows, and indexes them. Then
// for each slice of enclosing rows, the owners, a finder gives candidates. Pairs of an owner and a
// candidate are evaluated a slice at a time, as any rows are, and those that pass the WHERE go on
// to Answers. Whatever the finder, an owner's pairs come in the order of a scan, unless that can't
// matter.

#pragma once

#include <memory>

#include "bind/bound.h"
#include "eval/evaluator.h"

namespace orrery::internal {

std::unique_ptr<const Correlation> MakeJoin(const BoundStatement& statement,
                                            const BoundSubquery& subquery,
                                            const Environment& environment);

// Whether it takes nothing beforehand, and finds the candidates in an index or along refs.
bool UsesProber(const BoundStatement& statement, const BoundSubquery& subquery, const State& state);

}  // namespace orrery::internal

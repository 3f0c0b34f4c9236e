#pragma once

#include "bind/bound.h"
#include "eval/evaluator.h"

namespace orrery::internal {

// How a statement would run, as a column of lines. It evaluates nothing.
Table Explain(const BoundStatement& statement, const Environment& environment);

}  // namespace orrery::internal

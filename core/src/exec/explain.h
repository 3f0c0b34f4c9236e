#pragma once

#include "bind/bound.h"
#include "eval/evaluator.h"
#include "exec/machine/program.h"

namespace orrery::internal {

// How a statement would run, as a column of lines. It evaluates nothing.
Table Explain(const BoundStatement& statement, const Environment& environment);

// The same for a program: how it finds the rows of each of its searches.
Table Explain(const vm::Program& program, const State& state);

}  // namespace orrery::internal

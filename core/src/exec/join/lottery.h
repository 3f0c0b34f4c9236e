// A pick whose rows can be listed once for the statement: one list, or one for each key. A draw
// then costs a logarithm at most. Any other pick is a Join.

#pragma once

#include <memory>

#include "bind/bound.h"
#include "eval/evaluator.h"

namespace orrery::internal {

// Whether it is a pick that reads the enclosing row only in equalities and in `id != ...`.
bool IsLottery(const BoundSubquery& subquery);

std::unique_ptr<const Correlation> MakeLottery(const BoundSubquery& subquery,
                                               const Environment& environment);

}  // namespace orrery::internal

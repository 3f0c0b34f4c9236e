// A lottery is a pick whose rows can be listed once for the statement: in one list, or in one for
// each key. A draw then takes at most logarithmic time. Any other pick is a Join.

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

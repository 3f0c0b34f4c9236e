#pragma once

#include <vector>

#include "bind/bound.h"
#include "eval/evaluator.h"

namespace orrery::internal {

// Lists the entities that an access of kind kLookUp finds, which may be dead or repeated. False if
// a scan is cheaper, or if a key can't be worked out: a scan then tells whether any row needs it.
bool LookUp(const Access& access, Evaluator& evaluator, std::vector<Entity>& found);

}  // namespace orrery::internal

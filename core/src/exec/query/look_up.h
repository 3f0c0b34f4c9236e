#pragma once

#include <vector>

#include "bind/bound.h"
#include "eval/evaluator.h"

namespace orrery::internal {

// Lists the entities that a kLookUp access finds, which may be dead or repeated. Returns false if a
// scan is cheaper, or if computing a key fails. The scan then fails only if some row needs that
// key.
bool LookUp(const Access& access, Evaluator& evaluator, std::vector<Entity>& found);

}  // namespace orrery::internal

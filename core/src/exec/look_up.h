#pragma once

#include <optional>
#include <vector>

#include "bind/bound.h"
#include "eval/evaluator.h"

namespace orrery::internal {

// The entities that an access of kind kLookUp finds, which may be dead or repeated. Gives none if a
// scan is cheaper, or if a key can't be worked out: a scan then tells whether any row needs it.
std::optional<std::vector<Entity>> LookUp(const Access& access, Evaluator& evaluator);

}  // namespace orrery::internal

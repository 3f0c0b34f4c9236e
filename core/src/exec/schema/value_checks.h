#pragma once

#include "storage/state.h"

namespace orrery::internal {

// Fills in the type's `checks` from its schema and layout. Fails if a condition is invalid, or
// reads more than the component. It doesn't test existing values.
void CompileChecks(const State& state, ComponentType& type);

}  // namespace orrery::internal

#pragma once

#include "storage/state.h"

namespace orrery::internal {

// Fills in the type's `checks` from its schema and layout. Fails if a condition is wrong, or reads
// more than the component. It looks at no value of the state.
void CompileChecks(const State& state, ComponentType& type);

}  // namespace orrery::internal

#pragma once

#include "storage/state.h"

namespace orrery::internal {

// Whether a later state of a world has the same entities, with the same names, components and
// values, and the same resources. The order of rows and change marks don't count. It skips the
// pages that the two states share.
bool SameValues(const State& before, const State& now);

}  // namespace orrery::internal

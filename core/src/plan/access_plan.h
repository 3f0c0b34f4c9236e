#pragma once

#include "bind/bound.h"

namespace orrery::internal {

// Chooses how to find the rows that a statement covers. The result points into its WHERE.
Access PlanAccess(const Cover& cover, const Catalog& catalog);

}  // namespace orrery::internal

#pragma once

// Compares two results that have the same columns.

#include "orrery/watch.h"

namespace orrery::internal {

// Whether the tables have equal rows in the same order.
bool SameRows(const Table& a, const Table& b);

// Matches rows by the column `id`, and fills in `enter`, `leave`, and either `change` or `patches`.
void FindDelta(const Table& before, const Table& after, bool as_patches, WatchUpdate& update);

}  // namespace orrery::internal

#pragma once

// Compares two results that have the same columns.

#include "orrery/watch.h"

namespace orrery::internal {

// Row for row.
bool SameRows(const Table& a, const Table& b);

// Fills in enter, leave, and change or else patches, by the column `id`.
void FindDelta(const Table& before, const Table& after, bool as_patches, WatchUpdate& update);

}  // namespace orrery::internal

#pragma once

// Compares two results that have the same columns.

#include "orrery/watch.h"

namespace orrery::internal {

// Row for row.
bool SameRows(const Table& a, const Table& b);

// Fills in enter, change and leave, by the column `id`.
void FindDelta(const Table& before, const Table& after, WatchUpdate& update);

}  // namespace orrery::internal

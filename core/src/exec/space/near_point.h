#pragma once

#include <vector>

#include "exec/pieces.h"

namespace orrery::internal {

// For a scan whose access has a `near`: may drop rows that are too far from the point. It uses the
// world's cached grid, and builds that once enough queries have come to pay for it.
void KeepNearPoint(const Cover& cover, std::vector<Piece>& pieces, Evaluator& evaluator);

}  // namespace orrery::internal

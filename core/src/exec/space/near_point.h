#pragma once

#include <vector>

#include "exec/pieces.h"

namespace orrery::internal {

// For a scan whose access has a `near`: may leave out rows that are too far from the point. It uses
// the world's grid, and builds that once so many queries have come that it pays.
void KeepNearPoint(const Cover& cover, std::vector<Piece>& pieces, Evaluator& evaluator);

}  // namespace orrery::internal

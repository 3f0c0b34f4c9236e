#pragma once

#include <span>
#include <vector>

#include "exec/pieces.h"

namespace orrery::internal {

// Fills in the environment's results of these windows, over all rows of the pieces.
void ComputeWindows(std::span<const Window> windows, const std::vector<Piece>& pieces,
                    Evaluator& evaluator);

// The same over the rows that a write covers.
void ComputeWindows(const Cover& cover, const Environment& environment);

}  // namespace orrery::internal

#pragma once

#include "exec/join/finder.h"
#include "exec/space/coordinates.h"

namespace orrery::internal {

// Whether a finder may build grids. Without one it looks at each point, and finds the same.
enum class Search { kByGrid, kEachPoint };

// The entry is the one for the coordinates' PointSet. Fails if a place can't be worked out. The
// plan must outlive the finder.
std::unique_ptr<Finder> MakeGridFinder(const JoinPlan& plan, const Coordinates& coordinates,
                                       DerivedCache::Entry& entry, Search search,
                                       Evaluator& evaluator);
std::unique_ptr<Finder> MakeGridFinder(const JoinPlan& plan, const std::vector<Piece>& pieces,
                                       Evaluator& evaluator);

}  // namespace orrery::internal

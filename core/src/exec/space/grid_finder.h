#pragma once

#include "exec/join/finder.h"
#include "exec/space/coordinates.h"

namespace orrery::internal {

// Whether a finder may build grids. Without a grid it tests each point, and finds the same rows.
enum class Search { kByGrid, kEachPoint };

// `entry` is the cache entry for the coordinates' PointSet. Fails if computing a coordinate fails.
// The plan must outlive the finder.
std::unique_ptr<Finder> MakeGridFinder(const JoinPlan& plan, const Coordinates& coordinates,
                                       DerivedCache::Entry& entry, Search search,
                                       Evaluator& evaluator);
std::unique_ptr<Finder> MakeGridFinder(const JoinPlan& plan, const std::vector<Piece>& pieces,
                                       Evaluator& evaluator);

}  // namespace orrery::internal

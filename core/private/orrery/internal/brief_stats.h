#pragma once

#include "orrery/stats.h"

namespace orrery {

class Reader;

namespace internal {

// Reader::Stats without the lists of archetypes, components and kinds, which take long to make.
WorldStats BriefStats(const Reader& world);

}  // namespace internal
}  // namespace orrery

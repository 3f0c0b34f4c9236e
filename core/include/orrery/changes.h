#pragma once

#include <cstdint>
#include <vector>

#include "orrery/entity.h"

namespace orrery {

// The changes to a tracked component since some revision. Each list is sorted by entity index.
struct ComponentChanges {
  // The lists cover changes up to this revision; pass it as the next `since`. If they include
  // changes of the running tick, this is instead a point within that tick, which is greater than
  // every revision and is valid only as a `since`.
  std::uint64_t revision = 0;
  std::vector<Entity> added;    // Have the component, and gained it since then.
  std::vector<Entity> changed;  // Have it, and gained it or had it written since then.
  std::vector<Entity> removed;  // Lost it since then, or were destroyed while they had it.
};

}  // namespace orrery

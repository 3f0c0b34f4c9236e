#pragma once

#include <cstdint>
#include <vector>

#include "orrery/entity.h"

namespace orrery {

// What became of a tracked component after some revision. The lists are by index.
struct ComponentChanges {
  // Up to this one; ask from here next time. If the lists have changes of the running tick, it is a
  // point within that tick, which is above all revisions and serves only as a `since`.
  std::uint64_t revision = 0;
  std::vector<Entity> added;    // They have it, and got it since.
  std::vector<Entity> changed;  // They have it, and got it or had it written since.
  std::vector<Entity> removed;  // They lost it since, or were destroyed with it.
};

}  // namespace orrery

#pragma once

#include <cstdint>
#include <vector>

#include "orrery/entity.h"

namespace orrery {

// What became of a tracked component after some revision. The lists are by index.
struct ComponentChanges {
  std::uint64_t revision = 0;   // Up to this one; ask from here next time.
  std::vector<Entity> added;    // They have it, and got it since.
  std::vector<Entity> changed;  // They have it, and got it or had it written since.
  std::vector<Entity> removed;  // They lost it since, or were destroyed with it.
};

}  // namespace orrery

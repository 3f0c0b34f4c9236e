#pragma once

#include "orrery/batch.h"
#include "orrery/internal/step.h"

// What a server needs of a world to replay its log.

namespace orrery {

class World;

namespace internal {

struct ReplayedBatch {
  BatchResult result;
  bool lacks_rows = false;  // It has a SELECT or an EXPLAIN.
};

// Applies a batch that was committed before. Statements that only give rows are not run, since they
// change nothing and may cost anything. It fails by throwing.
ReplayedBatch ReplayBatch(World& world, const Program& program);

}  // namespace internal
}  // namespace orrery

#pragma once

#include <chrono>
#include <cstdint>

#include "orrery/batch.h"
#include "orrery/internal/semantics.h"
#include "orrery/internal/step.h"

// What a server needs of a world to replay its log.

namespace orrery {

class Reader;
class World;

namespace internal {

struct OutsideFacts;

struct ReplayedBatch {
  BatchResult result;
  bool lacks_rows = false;  // The batch may have returned rows, which the replay didn't compute.
};

// These apply what was committed before, and fail by throwing. Statements that only return rows are
// not run, since they change nothing and may cost anything.
ReplayedBatch ReplayBatch(World& world, const Program& program, const OutsideFacts& facts,
                          Semantics semantics);
void ReplayTick(World& world, double dt, Semantics semantics);

// A digest of a world's counters that is very cheap, and is the same after saving and loading.
std::uint64_t DigestCounters(const Reader& world);

struct ContentDigest {
  std::uint64_t value;
  std::chrono::nanoseconds cost;  // An estimate from the work that it took, not from a clock.
};

// Slice `index` of a world's pages, when they are divided into `count` slices.
struct ContentSlice {
  std::uint64_t index = 0;
  std::uint64_t count = 1;
};

// A digest of values, names and the order of rows, which is also the same after saving and loading.
// Each page of a column caches its digest, so the cost is proportional to what was written since
// the last call.
ContentDigest DigestContents(const Reader& world, ContentSlice slice = {});

// About how long it would take to hash all the world's values that have no cached digest.
std::chrono::nanoseconds CostOfDigest(const Reader& world);

}  // namespace internal
}  // namespace orrery

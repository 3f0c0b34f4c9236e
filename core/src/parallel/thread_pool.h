#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"

namespace orrery::internal {

// `threads`, or if that is 0, the cores that this process may use.
unsigned ThreadsOrAll(unsigned threads);

// Calls `task(i, worker)` for each i below `count`, on this thread and up to `threads - 1` from a
// pool that the process shares. Calls with the same `worker`, which is below `threads`, don't
// overlap. If tasks throw, the exception with the lowest i is rethrown, and all tasks before that
// one have run.
void ParallelFor(std::size_t count, unsigned threads,
                 absl::FunctionRef<void(std::size_t, unsigned)> task);

}  // namespace orrery::internal

#pragma once

#include <cstdint>

#include "storage/state.h"

namespace orrery::internal {

// See Reader::Hash. Users keep hashes to compare runs, so what goes into one must never change.
std::uint64_t HashOf(const State& state);

}  // namespace orrery::internal

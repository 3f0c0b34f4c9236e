#pragma once

#include <cstdint>
#include <optional>

#include "exec/write/writes.h"

namespace orrery::internal {

// Runs `UPDATE ... WHERE id = $e` of a few plain components without making pieces or allocating.
// For any other update, does nothing and returns nullopt.
std::optional<std::uint64_t> UpdateOneEntity(const BoundUpdate& update,
                                             const WriteContext& context);

}  // namespace orrery::internal

#pragma once

#include <cstdint>
#include <optional>

#include "exec/write/writes.h"

namespace orrery::internal {

// Runs `UPDATE ... WHERE id = $e` of a few plain components without cutting pieces or allocating.
// Empty, and nothing has been done, for any other update.
std::optional<std::uint64_t> UpdateOneEntity(const BoundUpdate& update,
                                             const WriteContext& context);

}  // namespace orrery::internal

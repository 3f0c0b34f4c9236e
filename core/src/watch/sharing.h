#pragma once

// What two states still have in common. A page that both hold has not changed between them.

#include <cstdint>

#include "absl/functional/function_ref.h"

#include "storage/state.h"

namespace orrery::internal {

// Whether that page of an archetype of `state` has the same entities in `other`, with the same
// values in each column that `matters`. The result is the same if the two states are swapped.
bool SharesPage(const State& state, const State& other, ArchetypeId id, std::uint32_t page,
                absl::FunctionRef<bool(ComponentId)> matters);

// Also true if neither state has side storage for the type.
bool SharesSideStorage(const State& a, const State& b, ComponentId id);

}  // namespace orrery::internal

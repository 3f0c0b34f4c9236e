#pragma once

// Validation of writes. Each check fails, naming the cause, and changes nothing.

#include <algorithm>
#include <cstddef>
#include <span>

#include "orrery/internal/failure.h"
#include "storage/state.h"

namespace orrery::internal {

// Fails for Terminating, which only the world may add or remove.
void ExpectNotBuiltIn(const ComponentType& type);

// The id lists passed to the next three functions must be sorted.

// Returns the kind that is among the components, or null.
const ComponentType* CheckSpawn(const Catalog& catalog, std::span<const ComponentId> added);

// The entity must have all that is removed, and nothing that is added.
void CheckExchange(const State& state, Entity entity, RowAddress at,
                   std::span<const ComponentId> removed, std::span<const ComponentId> added);

void CheckKind(const State& state, Entity entity, RowAddress at,
               std::span<const ComponentId> removed, std::span<const ComponentId> added);

// Each ref of a new value must have a living target of its kind, unless it is the same in `old`.
void CheckRefs(const State& state, const ComponentType& type, const std::byte* value,
               const std::byte* old = nullptr);

// Fails if the type IsGuarded, since a write through a pointer would bypass its hooks.
void ExpectMutable(const ComponentType& type);

}  // namespace orrery::internal

#pragma once

// What a write must keep to. Each fails, naming the cause, and changes nothing.

#include <algorithm>
#include <cstddef>
#include <span>

#include "orrery/internal/failure.h"
#include "storage/state.h"

namespace orrery::internal {

// Terminating is the world's own.
void ExpectNotBuiltIn(const ComponentType& type);

// The lists of these three are sorted.

// Gives the kind that is among the components, or null.
const ComponentType* CheckSpawn(const Catalog& catalog, std::span<const ComponentId> added);

// The entity must have all that is removed, and nothing that is added.
void CheckExchange(const State& state, Entity entity, RowAddress at,
                   std::span<const ComponentId> removed, std::span<const ComponentId> added);

void CheckKind(const State& state, Entity entity, RowAddress at,
               std::span<const ComponentId> removed, std::span<const ComponentId> added);

// Each ref of a new value must have a living target of its kind, unless `old` has it too.
void CheckRefs(const State& state, const ComponentType& type, const std::byte* value,
               const std::byte* old = nullptr);

// A write through a pointer would go past the type's hooks.
void ExpectMutable(const ComponentType& type);

}  // namespace orrery::internal

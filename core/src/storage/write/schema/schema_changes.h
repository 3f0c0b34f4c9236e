#pragma once

// Changes to a world's types and systems. Each but AddIsotope is undone by a snapshot.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"

#include "storage/write/transaction.h"

namespace orrery::internal {

const ComponentType& AddType(Transaction& transaction, ComponentType type);

// The type for one discriminant of a family, which is added if it is new.
const ComponentType& AddIsotope(Transaction& transaction, ComponentId family,
                                Discriminant discriminant);

// Rebuilds each value of the type with that id: `convert` fills in `count` values at `to`, which
// start as copies of the new prototype.
using Converter = absl::FunctionRef<void(const std::byte* from, std::byte* to, std::size_t count)>;
const ComponentType& ReplaceType(Transaction& transaction, ComponentType type, Converter convert);

// The archetypes that had the type stay, empty, until RemoveDeadArchetypes.
void DropType(Transaction& transaction, ComponentId id);
void RemoveDeadArchetypes(Store& store);

// The unwanted archetypes must be empty, and the undo log must have a snapshot. The remaining
// archetypes are renumbered.
void RemoveArchetypes(Store& store, absl::FunctionRef<bool(ArchetypeId)> unwanted);

// In scan order, at a cost proportional to their number. The type must not be a family or a
// resource.
std::vector<Entity> EntitiesWith(State& state, const ComponentType& type);

std::vector<StoredSystem>& MutableSystems(Transaction& transaction);

// Allocates the place of a new statement system or C++ system.
std::uint64_t TakeSystemPlace(Progress& progress);

// Updates the archetypes after a type was replaced by one with the same representation in memory.
void RelabelArchetypes(State& state, ComponentId id);

// The type's side storage, which is created empty if it doesn't exist.
SideStorage& EnsureSideStorage(Store& store, const ComponentType& type);

// Schedules all the type's values to be checked at the end of the commit.
void SuspectValues(Store& store, const ComponentType& type);

// The rest are also for a state that is being loaded, which needs no undo.

// Adds the type to the catalog, with its empty storage.
const ComponentType& EnterType(State& state, ComponentType type);
// Checks the refs in the type's values, and rebuilds the lists of their holders.
void IndexRefs(Store& store, const ComponentType& type);

// Rebuilds one of the type's indexes.
void BuildIndex(Store& store, const ComponentType& type, std::size_t number);

}  // namespace orrery::internal

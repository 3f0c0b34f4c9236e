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

// They must be empty, and the log must have a snapshot. The others are numbered anew.
void RemoveArchetypes(Store& store, absl::FunctionRef<bool(ArchetypeId)> unwanted);

// In the order of a scan, at a cost by their number. The type is not a family or a resource.
std::vector<Entity> EntitiesWith(State& state, const ComponentType& type);

std::vector<StoredSystem>& MutableSystems(Transaction& transaction);

// For a new system, of either sort.
std::uint64_t TakeSystemPlace(Progress& progress);

// For a type that was replaced by one whose values lie as they did.
void RelabelArchetypes(State& state, ComponentId id);

// The type's, which is made empty if it has none.
SideStorage& EnsureSideStorage(Store& store, const ComponentType& type);

// Has all its values checked at the end of the commit.
void SuspectValues(Store& store, const ComponentType& type);

// The rest are also for a state that is being loaded, which needs no undo.

// Adds the type to the catalog, with its empty storage.
const ComponentType& EnterType(State& state, ComponentType type);
// Checks the refs in the type's values, and makes the lists of their holders anew.
void IndexRefs(Store& store, const ComponentType& type);

// Makes one of its indexes anew.
void BuildIndex(Store& store, const ComponentType& type, std::size_t number);

}  // namespace orrery::internal

#pragma once

#include <cstdint>

#include "orrery/internal/scan.h"
#include "storage/state.h"

namespace orrery::internal {

// The digest that Scan would return.
std::uint64_t DigestOf(const State& state, const ScanSpec& spec);

// The isotopes of a family that an entity has, by discriminant.
std::vector<const ComponentType*> IsotopesAt(const State& state, RowAddress at,
                                             const ComponentKey& family);

// The index of a field that must exist, with that type or a wider number; else it fails with
// kSchemaMismatch.
std::size_t MatchField(const ComponentType& type, const std::string& name, FieldType wanted);

}  // namespace orrery::internal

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

// Returns the index of a field. Fails with kSchemaMismatch unless the field exists, and has the
// type `wanted` or a wider numeric type.
std::size_t MatchField(const ComponentType& type, const std::string& name, FieldType wanted);

}  // namespace orrery::internal

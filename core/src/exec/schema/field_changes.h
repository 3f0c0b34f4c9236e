// Converts a type's values after an ALTER of its fields.

#pragma once

#include "storage/write/transaction.h"

namespace orrery::internal {

// The value as another type would hold it, where that makes sense. It may not fit.
Value Reinterpret(const Value& value, ScalarType to);

// `old` must be a copy, not the catalog's entry. Fields keep their order; if one was dropped,
// `dropped` is its index. Fails if a value would change.
void RebuildType(Transaction& transaction, const ComponentType& old, Schema schema,
                 std::size_t dropped);

}  // namespace orrery::internal

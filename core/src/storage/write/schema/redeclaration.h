#pragma once

#include "storage/write/transaction.h"

namespace orrery::internal {

// Replaces the type that has the same id, and its isotopes, by one that has the same fields in the
// same places. Its name, storage, tracking, indexes and checks may differ. No value changes, so no
// hook runs and no listener is called. It is undone by a snapshot.
const ComponentType& RedeclareType(Transaction& transaction, ComponentType type);

}  // namespace orrery::internal

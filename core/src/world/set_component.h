#pragma once

#include "orrery/batch.h"
#include "storage/write/transaction.h"
#include "world/locks.h"

namespace orrery::internal {

// Adds a component or overwrites it. `value_over(old)` gives the value, which is moved from; `old`
// is null if the entity has none.
template <class F>
SetResult SetComponent(Transaction& transaction, const Locks& locks, Entity entity,
                       const ComponentType& type, F value_over) {
  const RowAddress at = transaction.state().Locate(entity);
  const std::byte* old = transaction.state().ValueAt(at, type.id);
  if (old != nullptr) {
    if (locks.locked()) locks.ExpectWritable(type);
    transaction.Overwrite(entity, at, type, value_over(old));
    return SetResult::kUpdated;
  }
  locks.ExpectUnlocked("add a component");
  std::byte* const value = value_over(old);
  transaction.Exchange(entity, {}, {&type.id, 1}, &value);
  return SetResult::kAdded;
}

}  // namespace orrery::internal

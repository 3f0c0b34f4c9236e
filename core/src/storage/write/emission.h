// Adding events to their queues, and forgetting the old ones.

#pragma once

#include <cstddef>

#include "storage/write/transaction.h"

namespace orrery::internal {

// Copies so many values. It needs a transaction of many writes.
void Emit(Transaction& transaction, const ComponentType& type, const std::byte* values,
          std::size_t count);

// A system covers only the events that come after this.
void StartReadingEvents(const State& state, StoredSystem& system);

// Forgets the events of the oldest commits, as far as KEEP and the systems allow. Call it between
// commits.
void TrimEvents(Store& store) noexcept;

}  // namespace orrery::internal

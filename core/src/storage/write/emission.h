// Adding events to their queues, and forgetting the old ones.

#pragma once

#include <cstddef>

#include "storage/write/transaction.h"

namespace orrery::internal {

// Appends copies of `count` values. The transaction must be kManyWrites.
void Emit(Transaction& transaction, const ComponentType& type, const std::byte* values,
          std::size_t count);

// Makes the system read only the events that are emitted from now on.
void StartReadingEvents(const State& state, StoredSystem& system);

// Forgets the events of the oldest commits, as far as KEEP and the systems allow. Call it between
// commits.
void TrimEvents(Store& store) noexcept;

}  // namespace orrery::internal

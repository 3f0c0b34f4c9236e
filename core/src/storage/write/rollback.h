#pragma once

// The two ends of a transaction whose undo log is open. Neither allocates.

#include "storage/write/store.h"

namespace orrery::internal {

// Lets go of all that was kept for a rollback.
void FinishCommit(Store& store) noexcept;

// Restores all but the isotopes that were added, down to the order of rows and of free slots.
void RollBack(Store& store) noexcept;

}  // namespace orrery::internal

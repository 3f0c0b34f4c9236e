#pragma once

// The two ways to end a transaction whose undo log is open. Neither allocates.

#include "storage/write/store.h"

namespace orrery::internal {

// Frees all that was kept for a rollback.
void FinishCommit(Store& store) noexcept;

// Restores everything, including the order of rows and of free slots, but leaves added isotopes in
// the catalog.
void RollBack(Store& store) noexcept;

}  // namespace orrery::internal

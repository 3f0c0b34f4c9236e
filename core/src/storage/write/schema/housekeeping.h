#pragma once

// See World for these calls. Each fails during a tick, and is undone by a snapshot.

#include <span>

#include "storage/write/transaction.h"

namespace orrery::internal {

void Rearrange(Transaction& transaction, std::span<const Entity> order);
void Shrink(Transaction& transaction);
void Reset(Transaction& transaction);

}  // namespace orrery::internal

#pragma once

// Moves all the entities of an archetype at once, at a cost per page, not per row, if their new
// archetype is empty. They end up in the rows that moving them one by one, from the first, would
// have given them.

#include <span>
#include <vector>

#include "storage/write/transaction.h"

namespace orrery::internal {

// Whether a migration is worthwhile, and the write affects nothing but rows.
bool CanMigrate(const Transaction& transaction, ArchetypeId from, Routes::Ids removed,
                Routes::Ids added);

// A column of `added` has a page of values for each page of the archetype.
void Migrate(Transaction& transaction, ArchetypeId from, Routes::Ids removed,
             std::vector<PagedColumn> added);

}  // namespace orrery::internal

#pragma once

#include "orrery/internal/callback.h"

namespace orrery::internal {

// Rows that came over the wire, as arrays of structs. The remote counterpart of internal::Run.
struct StructRun {
  internal::RowLimit limit;
  void* const* columns;
  const Entity* entities;

  Entity EntityAt(std::size_t row) const { return entities[row]; }
};

}  // namespace orrery::internal

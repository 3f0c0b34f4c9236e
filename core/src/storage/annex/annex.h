#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "orrery/internal/side_table.h"
#include "storage/annex/marks.h"
#include "storage/annex/ref_index.h"
#include "storage/catalog.h"

namespace orrery::internal {

// What a world keeps for one component type outside the archetypes. It all goes by entity index, so
// none of it cares when rows move.
struct Annex {
  explicit Annex(const ComponentType& type) : references(type.references.size()) {
    if (type.side()) values.emplace(type.layout);
  }

  std::size_t bytes() const {
    std::size_t total = marks.bytes() + (values.has_value() ? values->bytes() : 0);
    for (const RefIndex& index : references) total += index.bytes();
    return total;
  }

  void Shrink() {
    if (values.has_value()) values->Shrink();
    marks.Shrink();
    for (RefIndex& index : references) index.Shrink();
  }

  std::optional<SideTable> values;
  Marks marks;
  std::vector<RefIndex> references;  // One for each of ComponentType::references.
};

}  // namespace orrery::internal

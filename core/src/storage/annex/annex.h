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

  Annex() = default;

  std::size_t bytes() const { return BytesApart(Annex()); }

  std::size_t BytesApart(const Annex& other) const {
    std::size_t total = marks.BytesApart(other.marks);
    if (values.has_value())
      total += other.values.has_value() ? values->BytesApart(*other.values) : values->bytes();
    for (std::size_t i = 0; i < references.size(); ++i) {
      total += i < other.references.size() ? references[i].BytesApart(other.references[i])
                                           : references[i].BytesApart({});
    }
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

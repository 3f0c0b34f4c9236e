#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "orrery/internal/side_table.h"
#include "storage/catalog.h"
#include "storage/side/change_marks.h"
#include "storage/side/key_index.h"
#include "storage/side/ref_index.h"

namespace orrery::internal {

// What a world keeps for one component type outside the archetypes. Everything is keyed by entity
// index, so moving rows doesn't affect it.
struct SideStorage {
  explicit SideStorage(const ComponentType& type)
      : references(type.references.size()), indexes(type.keys.size()) {
    if (type.side()) values.emplace(type.layout);
  }

  SideStorage() = default;

  std::size_t bytes() const { return BytesApart(SideStorage()); }

  std::size_t BytesApart(const SideStorage& other) const {
    std::size_t total = marks.BytesApart(other.marks);
    if (values.has_value())
      total += other.values.has_value() ? values->BytesApart(*other.values) : values->bytes();
    for (std::size_t i = 0; i < references.size(); ++i) {
      total += i < other.references.size() ? references[i].BytesApart(other.references[i])
                                           : references[i].BytesApart({});
    }
    for (std::size_t i = 0; i < indexes.size(); ++i)
      total += indexes[i].BytesApart(i < other.indexes.size() ? other.indexes[i] : KeyIndex());
    return total;
  }

  void Shrink() {
    if (values.has_value()) values->Shrink();
    marks.Shrink();
    for (RefIndex& index : references) index.Shrink();
    for (KeyIndex& index : indexes) index.Shrink();
  }

  std::optional<SideTable> values;
  ChangeMarks marks;
  std::vector<RefIndex> references;  // One for each of ComponentType::references.
  std::vector<KeyIndex> indexes;     // One for each of ComponentType::keys.
};

}  // namespace orrery::internal

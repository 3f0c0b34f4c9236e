#pragma once

// Finds the rows that a predicate matches, in the order in which queries visit them.

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"

#include "storage/state.h"

namespace orrery::internal {

// Some rows of one page of an archetype.
struct PageRows {
  ArchetypeId archetype;
  std::uint32_t page;
  std::uint32_t count;
  std::vector<std::uint16_t> rows = {};  // Sorted. Empty means the first `count` rows.

  RowAddress At(std::size_t i) const {
    return {archetype, page * kPageRows + (rows.empty() ? static_cast<std::uint32_t>(i) : rows[i])};
  }
};

// If few entities pass one of the predicate's tests, only those entities are examined.
std::vector<PageRows> SelectRows(const State& state, const Predicate& predicate);

// Selects among the given entities, which may be dead or repeated.
std::vector<PageRows> SelectAmong(const State& state, const Predicate& predicate,
                                  std::span<const Entity> entities);

std::vector<Entity> SelectEntities(const State& state, const Predicate& predicate);

// Rows of one page, whose values are contiguous.
struct RowRange {
  RowAddress first;
  std::uint32_t count;
};

using RowRanges = absl::InlinedVector<RowRange, 4>;

// Cuts rows into ranges, in which each given component's values are contiguous or all absent.
class RangeCutter {
 public:
  RangeCutter(const State& state, std::span<const ComponentId> components);

  // The range that begins with the `from`-th of the page's rows.
  RowRange Cut(const PageRows& page, std::size_t from) const;
  RowRanges CutAll(std::span<const PageRows> pages) const;

 private:
  const State& state_;
  absl::InlinedVector<ComponentId, 4> sides_;
};

}  // namespace orrery::internal

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "orrery/internal/entity_index.h"
#include "orrery/internal/page.h"

namespace orrery::internal {

// One component's values for all rows of an archetype.
struct PagedColumn {
  ComponentId component;
  std::uint32_t stride;  // layout->size, cached.
  LayoutPtr layout;
  std::vector<Page> pages = {};

  const Page& PageOf(std::uint32_t row) const { return pages[row >> kPageRowBits]; }
  Page& PageOf(std::uint32_t row) { return pages[row >> kPageRowBits]; }
  std::byte* Cell(std::uint32_t row) const {
    return PageOf(row).data() + std::size_t{row % kPageRows} * stride;
  }
};

// The entities that have one set of components, a row each.
//
// Every column has a page for each of `chunks`. While there is one chunk, its pages grow by
// doubling up to kPageRows; after that all pages are full-sized.
struct Archetype {
  // Sorted by component id; tags have no column. The first column, under ComponentId::kNone, has
  // the entities' indices; their generations are in the entity index.
  std::vector<PagedColumn> columns;
  std::vector<std::uint32_t> chunks = {};
  std::uint32_t size = 0;
  std::uint32_t capacity = 0;
  bool plain_bytes = true;      // No column's values have a Lifecycle.
  bool move_may_throw = false;  // For at least one of its components.
  bool has_finalizer = false;
  bool terminating = false;
  ComponentId kind = ComponentId::kNone;
  std::string order = {};  // The sorted component names. Queries visit archetypes in this order.

  // Null for a tag, and for a component that the archetype lacks.
  const PagedColumn* Find(ComponentId component) const {
    for (const PagedColumn& column : columns) {
      if (column.component == component) return &column;
    }
    return nullptr;
  }
  PagedColumn* Find(ComponentId component) {
    return const_cast<PagedColumn*>(std::as_const(*this).Find(component));
  }

  std::uint32_t pages_in_use() const { return (size + kPageRows - 1) / kPageRows; }
  std::uint32_t page_capacity() const { return std::min(capacity, kPageRows); }
  std::uint32_t RowsIn(std::uint32_t page) const {
    return std::min(size - std::min(size, page * kPageRows), kPageRows);
  }
  const std::uint32_t* IndicesIn(std::uint32_t page) const {
    return reinterpret_cast<const std::uint32_t*>(columns.front().pages[page].data());
  }
  Location LocationOf(std::uint32_t row) const {
    return {chunks[row >> kPageRowBits], row % kPageRows};
  }
  std::uint32_t IndexAt(std::uint32_t row) const {
    return IndicesIn(row >> kPageRowBits)[row % kPageRows];
  }
};

}  // namespace orrery::internal

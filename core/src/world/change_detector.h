#pragma once

#include <span>
#include <vector>

#include "storage/query/selection.h"
#include "storage/write/transaction.h"

namespace orrery::internal {

// A tracked component's values as an iteration that may write them found them, so that only those
// that it changes get marked.
class ChangeDetector {
 public:
  // It also makes room for the marks.
  ChangeDetector(Store& store, const ComponentType& type, std::span<const RowRange> ranges);

  // The ranges must be the same.
  void MarkChanges(Store& store, std::span<const RowRange> ranges, Stamp stamp) const noexcept;

 private:
  ComponentId id_;
  LayoutPtr layout_;
  std::vector<Page> pages_;  // A range that doesn't fit in one begins the next.
};

}  // namespace orrery::internal

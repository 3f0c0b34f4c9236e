#pragma once

#include <span>
#include <vector>

#include "storage/query/selection.h"
#include "storage/write/transaction.h"

namespace orrery::internal {

// A copy of a tracked component's values from before an iteration that may write them, so that only
// the changed values get marked.
class ChangeDetector {
 public:
  // Also allocates the change marks, so that MarkChanges can't fail.
  ChangeDetector(Store& store, const ComponentType& type, std::span<const RowRange> ranges);

  // `ranges` must be the ranges that the constructor got.
  void MarkChanges(Store& store, std::span<const RowRange> ranges, Stamp stamp) const noexcept;

 private:
  ComponentId id_;
  LayoutPtr layout_;
  std::vector<Page> pages_;  // A range that doesn't fit in a page starts the next page.
};

}  // namespace orrery::internal

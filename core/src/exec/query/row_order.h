#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bind/bound.h"
#include "eval/evaluator.h"
#include "exec/block.h"

namespace orrery::internal {

// Orders the rows of blocks by some keys. NaN comes after all numbers, in either direction.
class RowOrder {
 public:
  // The keys must outlive this object.
  RowOrder(std::span<const SortKey> keys, std::span<const NodePtr> values);

  // Negative, zero or positive.
  int Compare(const Block& a, std::size_t i, const Block& b, std::size_t j) const;

  // Returns all row numbers, sorted. The sort is stable.
  std::vector<std::uint32_t> Sort(const Block& block) const;

 private:
  // For two values that are not null.
  using Comparison = int (*)(const Column& a, std::size_t i, const Column& b, std::size_t j,
                             bool descending);

  std::span<const SortKey> keys_;
  std::vector<Comparison> comparisons_;
};

}  // namespace orrery::internal

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bind/bound.h"
#include "eval/evaluator.h"
#include "exec/block.h"

namespace orrery::internal {

// The order that some keys give to the rows of blocks. NaN comes after all numbers, whichever way
// those go.
class RowOrder {
 public:
  // The keys must outlive it.
  RowOrder(std::span<const SortKey> keys, std::span<const NodePtr> values);

  // Negative, zero or positive.
  int Compare(const Block& a, std::size_t i, const Block& b, std::size_t j) const;

  // All rows. Those that tie stay in their order.
  std::vector<std::uint32_t> Sort(const Block& block) const;

 private:
  // For two values that are not null.
  using Comparison = int (*)(const Column& a, std::size_t i, const Column& b, std::size_t j,
                             bool descending);

  std::span<const SortKey> keys_;
  std::vector<Comparison> comparisons_;
};

}  // namespace orrery::internal

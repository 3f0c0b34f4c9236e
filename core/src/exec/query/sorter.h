#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"

#include "bind/bound.h"
#include "eval/evaluator.h"
#include "exec/query/row_order.h"

namespace orrery::internal {

// ORDER BY. Rows that tie stay in the order in which they came, so pages of a result never overlap.
// It holds on to only about twice the rows that are wanted.
class Sorter {
 public:
  Sorter(const BoundSelect& select, std::uint64_t wanted);

  void Add(const Block& block);

  // Gives the first rows in order, until `emit` returns false.
  void Finish(absl::FunctionRef<bool(Block)> emit);

 private:
  std::vector<std::uint32_t> Order() const;

  RowOrder order_;
  std::uint64_t wanted_;
  Block rows_;
  bool pruned_ = false;  // The first `wanted_` rows are in order, and no row after them can win.
};

}  // namespace orrery::internal

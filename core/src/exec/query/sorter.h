#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"

#include "bind/bound.h"
#include "eval/evaluator.h"
#include "exec/query/row_order.h"

namespace orrery::internal {

// ORDER BY. The sort is stable, so pages of a result never overlap. It holds only about twice the
// rows that are wanted.
class Sorter {
 public:
  Sorter(const BoundSelect& select, std::uint64_t wanted);

  void Add(const Block& block);

  // Emits the wanted rows in order, until `emit` returns false.
  void Finish(absl::FunctionRef<bool(Block)> emit);

 private:
  std::vector<std::uint32_t> Order() const;

  RowOrder order_;
  std::uint64_t wanted_;
  Block rows_;
  // The first `wanted_` rows are sorted, so only a row that sorts before the last of them is kept.
  bool pruned_ = false;
};

}  // namespace orrery::internal

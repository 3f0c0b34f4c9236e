#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"

#include "bind/bound.h"
#include "eval/evaluator.h"
#include "exec/block.h"

namespace orrery::internal {

// ORDER BY. Rows that tie stay in the order in which they came, so pages of a result never overlap.
// It holds on to only about twice the rows that are wanted.
class Sorter {
 public:
  Sorter(const BoundSelect& select, std::uint64_t wanted, Evaluator& evaluator);

  void Add(const Block& block);

  // Gives the first rows in order, until `emit` returns false.
  void Finish(absl::FunctionRef<bool(Block)> emit);

 private:
  // Negative, zero or positive, for two values that are not null.
  using Comparison = int (*)(const Column& a, std::size_t i, const Column& b, std::size_t j,
                             bool descending);

  int Compare(const Block& a, std::size_t i, const Block& b, std::size_t j) const;
  std::vector<std::uint32_t> Order() const;

  const std::vector<BoundSelect::SortKey>& keys_;
  std::vector<Comparison> comparisons_;
  std::uint64_t wanted_;
  Evaluator& evaluator_;
  Block rows_;
  bool pruned_ = false;  // The first `wanted_` rows are in order, and no row after them can win.
};

}  // namespace orrery::internal

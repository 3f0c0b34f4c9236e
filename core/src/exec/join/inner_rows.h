#pragma once

#include <memory>
#include <vector>

#include "exec/join/finder.h"

namespace orrery::internal {

// A subquery's own rows that pass the plan's inner terms.
std::vector<Piece> InnerPieces(const BoundSubquery& subquery, Evaluator& evaluator);

// What a join precomputes from the subquery's rows, once for the statement: the values that it
// needs, and an index.
class InnerRows {
 public:
  // Rewrites the SELECT and the terms to read those values.
  InnerRows(const JoinPlan& plan, const std::vector<Piece>& pieces, BoundSelect& select,
            std::vector<NodePtr>& terms, Evaluator& evaluator);

  std::span<const std::uint32_t> all() const { return all_; }

  // For Pairs::inner.
  std::span<const Series> values() const { return values_; }

  // Null for a nested loop.
  const Finder* finder() const { return finder_.get(); }

 private:
  Series Take(const Node& leaf, const std::vector<Piece>& pieces, Evaluator& evaluator);

  MemoryCharge memory_;
  std::vector<std::uint32_t> all_;
  std::vector<Series> values_;
  std::unique_ptr<Finder> finder_;
};

}  // namespace orrery::internal

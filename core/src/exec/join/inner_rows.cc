#include "exec/join/inner_rows.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "exec/join/huge_pages.h"
#include "exec/space/grid_finder.h"
#include "exec/space/lattice.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;

// Replaces each subexpression that reads only the subquery's row by a kInner. A subexpression that
// can fail stays, so that it is computed only for the pairs that need it.
void Lower(NodePtr& node, std::vector<NodePtr>& leaves) {
  constexpr std::size_t kMostCompared = 64;
  if (node == nullptr || !node->of_row) return;
  Node lowered = *node;
  if (node->of_outer || node->fallible) {
    for (NodePtr& arg : lowered.args) Lower(arg, leaves);
  } else {
    const auto end = leaves.begin() + std::min(leaves.size(), kMostCompared);
    auto same = std::find_if(leaves.begin(), end,
                             [&](const NodePtr& leaf) { return SameNode(*leaf, *node); });
    if (same == end) same = leaves.insert(leaves.end(), node);
    lowered.op = Op::kInner;
    lowered.kernel = nullptr;
    lowered.args.clear();
    lowered.number = same - leaves.begin();
  }
  node = std::make_shared<const Node>(std::move(lowered));
}

}  // namespace

std::vector<Piece> InnerPieces(const BoundSubquery& subquery, Evaluator& evaluator) {
  std::vector<Piece> pieces = FindPieces(subquery.select.cover, evaluator);
  for (Piece& piece : pieces) {
    for (const NodePtr& term : subquery.join->inner_terms) Narrow(piece, term, evaluator);
  }
  return pieces;
}

InnerRows::InnerRows(const JoinPlan& plan, const std::vector<Piece>& pieces, BoundSelect& select,
                     std::vector<NodePtr>& terms, Evaluator& evaluator) {
  const std::size_t count = RowsIn(pieces);
  memory_.Add(count * sizeof(std::uint32_t));
  all_.resize(count);
  std::iota(all_.begin(), all_.end(), 0);
  TryRows([&] {
    if (plan.kind == JoinPlan::Kind::kGrid) finder_ = MakeGridFinder(plan, pieces, evaluator);
    if (plan.kind != JoinPlan::Kind::kHash) return;
    finder_ = MakeLatticeFinder(plan, pieces, evaluator);
    if (finder_ == nullptr) finder_ = MakeHashFinder(plan, pieces, evaluator);
  });

  std::vector<NodePtr> leaves = {
      std::make_shared<const Node>(Node{.op = select.cover.entities ? Op::kId : Op::kConstant,
                                        .lane = Lane::kEntity,
                                        .scalar = ScalarType::kEntity,
                                        .uniform = false})};
  Lower(select.cover.where, leaves);
  for (NodePtr& term : terms) Lower(term, leaves);
  for (NodePtr& node : select.grouped ? select.keys : select.values) Lower(node, leaves);
  for (Aggregate& aggregate : select.aggregates) {
    Lower(aggregate.argument, leaves);
    Lower(aggregate.second, leaves);
  }
  for (const NodePtr& leaf : leaves) values_.push_back(Take(*leaf, pieces, evaluator));
}

Series InnerRows::Take(const Node& leaf, const std::vector<Piece>& pieces, Evaluator& evaluator) {
  const std::size_t size = WithLane(leaf.lane, []<class T>() { return sizeof(T); });
  memory_.Add(all_.size() * (size + 1));
  Series series;
  series.data.reserve(all_.size() * size);
  PreferHugePages(series.data.data(), series.data.capacity());
  for (const Piece& piece : pieces) {
    ForEachSlice(piece, evaluator, [&](const Slice& slice, std::size_t /*offset*/) {
      const Vec values = evaluator.Evaluate(leaf, slice);
      if (values.nulls != nullptr && std::memchr(values.nulls, 1, slice.count) != nullptr) {
        series.nulls.resize(all_.size());
        std::memcpy(series.nulls.data() + series.data.size() / size, values.nulls, slice.count);
      }
      series.data.insert(series.data.end(), values.as<std::byte>(),
                         values.as<std::byte>() + slice.count * size);
    });
  }
  return series;
}

}  // namespace orrery::internal

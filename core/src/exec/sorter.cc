#include "exec/sorter.h"

#include <algorithm>
#include <numeric>

#include "eval/transfer.h"
#include "orrery/internal/scan.h"

namespace orrery::internal {
namespace {

template <class T>
int CompareCells(const Column& a, std::size_t i, const Column& b, std::size_t j, bool descending) {
  const Computed<T> x = CellOf<T>(a, i);
  const Computed<T> y = CellOf<T>(b, j);
  if constexpr (std::is_floating_point_v<T>) {
    // Last, whichever way the rest go.
    if (std::isnan(x) || std::isnan(y)) return int{std::isnan(x)} - int{std::isnan(y)};
  }
  const int order = x < y ? -1 : y < x ? 1 : 0;
  return descending ? -order : order;
}

}  // namespace

Sorter::Sorter(const BoundSelect& select, std::uint64_t wanted, Evaluator& evaluator)
    : keys_(select.order),
      wanted_(wanted),
      evaluator_(evaluator),
      rows_(Block::For(select.values)) {
  for (const BoundSelect::SortKey& key : keys_) {
    comparisons_.push_back(WithScalar(select.values[key.value]->scalar,
                                      []<class T>() -> Comparison { return CompareCells<T>; }));
  }
}

int Sorter::Compare(const Block& a, std::size_t i, const Block& b, std::size_t j) const {
  for (std::size_t k = 0; k < keys_.size(); ++k) {
    evaluator_.Spend(16);
    const Column& left = a.columns[keys_[k].value];
    const Column& right = b.columns[keys_[k].value];
    const int nulls = int{left.IsNull(i)} - int{right.IsNull(j)};
    if (nulls != 0) return keys_[k].nulls_first ? -nulls : nulls;
    if (left.IsNull(i)) continue;
    if (const int order = comparisons_[k](left, i, right, j, keys_[k].descending)) return order;
  }
  return 0;
}

std::vector<std::uint32_t> Sorter::Order() const {
  MemoryCharge memory;
  memory.Add(2 * rows_.rows() * sizeof(std::uint32_t));
  std::vector<std::uint32_t> order(rows_.rows());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::uint32_t i, std::uint32_t j) {
    return Compare(rows_, i, rows_, j) < 0;
  });
  order.resize(std::min<std::uint64_t>(order.size(), wanted_));
  return order;
}

void Sorter::Add(const Block& block) {
  if (!pruned_) rows_.Append(block, 0, block.rows());
  for (std::size_t row = 0; pruned_ && row < block.rows(); ++row) {
    if (Compare(block, row, rows_, wanted_ - 1) < 0) rows_.Append(block, row, 1);
  }
  rows_.Account();
  if (rows_.rows() / 2 < std::max<std::uint64_t>(wanted_, 64)) return;
  Block best = rows_.Empty();
  for (const std::uint32_t row : Order()) best.Append(rows_, row, 1);
  rows_ = std::move(best);
  pruned_ = true;
}

void Sorter::Finish(absl::FunctionRef<bool(Block)> emit) {
  Block part = rows_.Empty();
  for (const std::uint32_t row : Order()) {
    part.Append(rows_, row, 1);
    if (part.bytes() >= kChunkBytes && !emit(std::exchange(part, rows_.Empty()))) return;
  }
  emit(std::move(part));
}

}  // namespace orrery::internal

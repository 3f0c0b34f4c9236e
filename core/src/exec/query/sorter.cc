#include "exec/query/sorter.h"

#include <algorithm>

#include "orrery/internal/scan.h"

namespace orrery::internal {

Sorter::Sorter(const BoundSelect& select, std::uint64_t wanted)
    : order_(select.order, select.values), wanted_(wanted), rows_(Block::For(select.values)) {}

std::vector<std::uint32_t> Sorter::Order() const {
  std::vector<std::uint32_t> order = order_.Sort(rows_);
  order.resize(std::min<std::uint64_t>(order.size(), wanted_));
  return order;
}

void Sorter::Add(const Block& block) {
  if (!pruned_) rows_.Append(block, 0, block.rows());
  for (std::size_t row = 0; pruned_ && row < block.rows(); ++row) {
    if (order_.Compare(block, row, rows_, wanted_ - 1) < 0) rows_.Append(block, row, 1);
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

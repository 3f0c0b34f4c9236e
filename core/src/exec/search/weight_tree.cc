#include "exec/search/weight_tree.h"

#include <bit>

#include "orrery/internal/memory.h"

namespace orrery::internal::vm {

void WeightTree::Clear() {
  for (auto& [id, tree] : trees_) {
    tree.weights.clear();
    tree.sums.clear();
    tree.rows = 0;
  }
  added_up_ = false;
  positive_ = 0;
}

void WeightTree::AddUp() {
  double greatest = 0;
  for (const auto& [id, tree] : trees_) {
    for (const double weight : tree.weights) greatest = std::max(greatest, weight);
  }
  scale_ = WeightScale(greatest);
  one_ = scale_.Holds(1) ? scale_.Of(1) : 0;
  for (auto& [id, tree] : trees_) AddUp(tree);
  added_up_ = true;
}

void WeightTree::AddUp(Tree& tree) const {
  const std::size_t size = tree.weights.size();
  Spend(8 * size);
  tree.sums.assign(size + 1, 0);
  for (std::size_t i = 1; i <= size; ++i) {
    tree.sums[i] += Scaled(tree.weights[i - 1]);
    if (const std::size_t parent = i + (i & -i); parent <= size) tree.sums[parent] += tree.sums[i];
  }
}

void WeightTree::Set(RowAddress at, double weight) {
  Tree& tree = trees_[at.archetype];
  if (at.row >= tree.weights.size()) {
    if (weight == 0) return;
    ExpectRoomFor(std::size_t{at.row} * 2 * (sizeof(double) + sizeof(Wide)));
    tree.weights.resize(std::bit_ceil(at.row + 1));
    if (added_up_) AddUp(tree);
  }
  const double old = std::exchange(tree.weights[at.row], weight);
  tree.rows = std::max(tree.rows, at.row + 1);
  positive_ += (weight > 0 ? 1 : 0) - (old > 0 ? 1 : 0);
  if (!added_up_ || weight == old) return;
  if (weight == 1 ? one_ == 0 : weight > 0 && !scale_.Holds(weight)) return AddUp();
  const Wide change = Scaled(weight) - Scaled(old);
  for (std::size_t i = at.row + 1; i < tree.sums.size(); i += i & -i) tree.sums[i] += change;
}

double WeightTree::WeightAt(RowAddress at) const {
  const auto found = trees_.find(at.archetype);
  return found == trees_.end() || at.row >= found->second.rows ? 0 : found->second.weights[at.row];
}

Wide WeightTree::Total(const State& state, std::span<const ArchetypeId> archetypes) {
  Spend(32 * trees_.size());
  for (auto& [id, tree] : trees_) {
    for (; tree.rows > 0 && tree.rows > state[id].size; --tree.rows) Set({id, tree.rows - 1}, 0);
  }
  Wide total = 0;
  for (const ArchetypeId id : archetypes) {
    if (const Tree& tree = trees_[id]; !tree.sums.empty()) total += tree.sums.back();
  }
  return total;
}

std::optional<RowAddress> WeightTree::Draw(const State& state,
                                           std::span<const ArchetypeId> archetypes,
                                           std::uint64_t bits, std::optional<RowAddress> left_out) {
  const double spared = left_out.has_value() ? WeightAt(*left_out) : 0;
  if (spared > 0) Set(*left_out, 0);
  Wide total = Total(state, archetypes);
  if (total < WeightScale::kLeastTotal && positive_ > 0) {
    AddUp();
    total = Total(state, archetypes);
  }
  std::optional<RowAddress> drawn;
  Wide rest = ToBelow(bits, total);
  for (auto id = archetypes.begin(); total > 0 && !drawn.has_value(); ++id) {
    const std::vector<Wide>& sums = trees_[*id].sums;
    if (sums.empty()) continue;
    if (rest >= sums.back()) {
      rest -= sums.back();
      continue;
    }
    std::uint32_t row = 0;
    for (std::uint32_t step = (sums.size() - 1) / 2; step > 0; step /= 2) {
      const bool past = sums[row + step] <= rest;
      rest -= past ? sums[row + step] : 0;
      row += past ? step : 0;
    }
    drawn = {*id, row};
  }
  if (spared > 0) Set(*left_out, spared);
  return drawn;
}

std::size_t WeightTree::bytes() const {
  std::size_t bytes = 0;
  for (const auto& [id, tree] : trees_)
    bytes += tree.weights.capacity() * sizeof(double) + tree.sums.capacity() * sizeof(Wide);
  return bytes;
}

}  // namespace orrery::internal::vm

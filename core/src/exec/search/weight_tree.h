#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "eval/weights.h"
#include "storage/state.h"

namespace orrery::internal::vm {

// A weight for each row of some archetypes, in one Fenwick tree for each archetype. Changing a
// weight, and drawing a row by its cumulative weight in scan order, each take logarithmic time.
class WeightTree {
 public:
  // Empties the trees. Then call Set, and AddUp before the first draw.
  void Clear();
  void AddUp();

  void Set(RowAddress at, double weight);

  // Rows that the archetypes no longer have weigh nothing.
  std::optional<RowAddress> Draw(const State& state, std::span<const ArchetypeId> archetypes,
                                 std::uint64_t bits, std::optional<RowAddress> left_out);

  std::size_t bytes() const;

 private:
  struct Tree {
    std::vector<double> weights;  // By row. Its length is a power of two.
    std::vector<Wide> sums;       // Indexed from 1. The last is the total.
    std::uint32_t rows = 0;       // No row from this one on has a weight.
  };

  Wide Scaled(double weight) const {
    return weight == 0 ? 0 : weight == 1 ? one_ : scale_.Of(weight);
  }
  void AddUp(Tree& tree) const;
  double WeightAt(RowAddress at) const;
  Wide Total(const State& state, std::span<const ArchetypeId> archetypes);

  absl::flat_hash_map<ArchetypeId, Tree> trees_;
  WeightScale scale_;
  Wide one_ = 0;
  bool added_up_ = false;
  std::size_t positive_ = 0;  // How many weights are above 0.
};

}  // namespace orrery::internal::vm

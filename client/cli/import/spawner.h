#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "import/mapping.h"
#include "orrery/internal/step.h"

namespace orrery::cli {

// One target's values, for the rows of a block that have it.
struct Filling {
  const Target* target;
  std::vector<std::uint16_t> rows;  // In order.
  std::vector<Column> columns = {};
};

// What one block becomes.
struct BlockSteps {
  std::vector<internal::Step> spawns;  // Its rows get handles in their order.
  std::vector<internal::Step> links;   // These may name any row, so they follow all spawns.
};

// `first` counts the rows before the block. Fails, by line, for a row that doesn't fit its kind.
BlockSteps MakeSteps(std::span<const std::uint64_t> lines, std::uint32_t first,
                     std::vector<Filling> fillings);

}  // namespace orrery::cli

#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "eval/node.h"
#include "orrery/internal/memory.h"
#include "orrery/table.h"

namespace orrery::internal {

// A SELECT's intermediate rows: a scalar column for each value.
struct Block {
  static Block For(std::span<const NodePtr> values);

  // With the same columns, and no rows.
  Block Empty() const;

  std::size_t rows() const { return columns.front().rows; }
  std::size_t bytes() const;

  void Append(const Block& from, std::size_t row, std::size_t count);

  // Charges its current size against the memory limit.
  void Account() { memory.RaiseTo(bytes()); }

  std::vector<Column> columns;
  MemoryCharge memory = {};
};

}  // namespace orrery::internal

#include "exec/block.h"

#include <algorithm>

#include "orrery/internal/fields.h"

namespace orrery::internal {

Block Block::For(std::span<const NodePtr> values) {
  Block block;
  block.columns.reserve(values.size());
  for (const NodePtr& value : values)
    block.columns.push_back({.name = "", .type = {value->scalar}});
  return block;
}

Block Block::Empty() const {
  Block block;
  block.columns.reserve(columns.size());
  for (const Column& column : columns) block.columns.push_back({.name = "", .type = column.type});
  return block;
}

std::size_t Block::bytes() const {
  std::size_t total = 0;
  for (const Column& column : columns) total += BytesOf(column);
  return total;
}

void Block::Append(const Block& from, std::size_t row, std::size_t count) {
  constexpr std::size_t kLargeBytes = 1 << 20;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    // Check the limit before a column doubles. Account would notice only at up to twice the limit.
    const std::string& data = columns[i].data;
    const std::size_t more = from.columns[i].data.size();
    if (more > data.capacity() - data.size()) {
      const std::size_t growth = std::max(data.capacity(), count == from.rows() ? more : 0);
      if (growth >= kLargeBytes) ExpectRoomFor(growth);
    }
    AppendRows(from.columns[i], row, count, columns[i]);
  }
}

}  // namespace orrery::internal

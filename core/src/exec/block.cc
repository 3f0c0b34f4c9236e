#include "exec/block.h"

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
  for (std::size_t i = 0; i < columns.size(); ++i)
    AppendRows(from.columns[i], row, count, columns[i]);
}

}  // namespace orrery::internal

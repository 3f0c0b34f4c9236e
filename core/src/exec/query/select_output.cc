// StreamSelect.

#include <algorithm>

#include "exec/query/select.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/scan.h"

namespace orrery::internal {
namespace {

// Merges the columns of an array's elements into one. An array may be null only as a whole, as
// where its component is absent.
Column Interleave(const BoundSelect::Output& output, const Block& block, const Source& source,
                  Span span) {
  Column array{.name = output.name, .type = {output.type.scalar}};
  std::string nulls;
  const std::size_t rows = block.columns[output.first].rows;
  for (std::size_t row = 0; row < rows; ++row) {
    std::size_t missing = 0;
    for (std::size_t i = 0; i < output.type.length; ++i) {
      AppendRows(block.columns[output.first + i], row, 1, array);
      missing += block.columns[output.first + i].IsNull(row) ? 1 : 0;
    }
    // An array of entities may hold nulls, as null handles.
    if (output.type.scalar == ScalarType::kEntity) missing = 0;
    if (missing > 0 && missing < output.type.length) {
      source.Fail(span, Reason::kInvalidValue, "an array can't hold a null beside values");
    }
    nulls.push_back(missing > 0 ? 1 : 0);
  }
  array.type = output.type;
  array.rows = rows;
  array.nulls = nulls.find('\1') == std::string::npos ? "" : std::move(nulls);
  return array;
}

Table ToTable(const BoundSelect& select, Block block, const Source& source) {
  Table table;
  for (const BoundSelect::Output& output : select.outputs) {
    if (output.type.length > 0) {
      table.columns.push_back(Interleave(output, block, source, select.values[output.first]->span));
    } else {
      table.columns.push_back(std::move(block.columns[output.first]));
      table.columns.back().name = output.name;
    }
  }
  return table;
}

}  // namespace

void StreamSelect(const BoundSelect& select, const Environment& environment,
                  absl::FunctionRef<void(Table)> emit) {
  Block waiting = Block::For(select.values);
  bool sent = false;
  const auto send = [&](Block block) {
    emit(ToTable(select, std::move(block), environment.source));
    sent = true;
  };
  RunSelect(select, environment, [&](Block block) {
    const std::size_t bytes = block.bytes();
    if (waiting.rows() == 0 && bytes >= kChunkBytes / 4 && bytes <= 2 * kChunkBytes) {
      return send(std::move(block));
    }
    const std::size_t step = bytes <= kChunkBytes ? block.rows() : 1;
    for (std::size_t row = 0; row < block.rows(); row += step) {
      waiting.Append(block, row, step);
      if (waiting.bytes() >= kChunkBytes) send(std::exchange(waiting, waiting.Empty()));
    }
  });
  if (waiting.rows() > 0 || !sent) send(std::move(waiting));
}

}  // namespace orrery::internal

// A file's rows as text, before anything is known of their types.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"

#include "import/forms/numerals.h"
#include "import/forms/text_file.h"
#include "orrery/entity.h"
#include "orrery/limits.h"

namespace orrery::cli {

// How a cell was written.
enum class Mark : std::uint8_t {
  kBare,    // In JSON, a number or a bool.
  kQuoted,  // In JSON, a string.
  kList,    // A JSON array, as text.
};

struct Cell {
  std::string_view text;
  Mark mark = Mark::kBare;
  Shape shape = Shape::kUnknown;  // Known once the cell is in a block.
};

// One column of one block. An empty cell takes no room, so JSON may have any number of keys.
class Cells {
 public:
  void Add(std::size_t row, const Cell& cell) {
    text_ += cell.text;
    Entry& entry = entries_.emplace_back();
    entry.end = static_cast<std::uint32_t>(text_.size());
    entry.row = static_cast<std::uint16_t>(row);
    entry.mark = cell.mark;
    entry.shape = cell.shape != Shape::kUnknown ? cell.shape : ShapeOf(cell.text);
  }

  std::size_t size() const { return entries_.size(); }
  std::uint16_t row(std::size_t i) const { return entries_[i].row; }
  Cell operator[](std::size_t i) const {
    const std::uint32_t begin = i == 0 ? 0 : entries_[i - 1].end;
    return {{text_.data() + begin, entries_[i].end - begin}, entries_[i].mark, entries_[i].shape};
  }

 private:
  struct Entry {
    std::uint32_t end;
    std::uint16_t row;
    Mark mark;
    Shape shape;
  };

  std::string text_;
  std::vector<Entry> entries_;
};

// Consecutive rows of a file. Blocks are processed in parallel.
struct Block {
  bool full() const { return lines.size() == 8192 || bytes > 4 << 20; }

  // Adds a cell to the last row. Fails if the cell is longer than a value may be.
  void Add(std::size_t column, const Cell& cell) {
    if (column >= columns.size() || cell.text.size() > kMaxTextBytes) MakeRoom(column, cell);
    columns[column].Add(lines.size() - 1, cell);
    bytes += cell.text.size();
  }
  void MakeRoom(std::size_t column, const Cell& cell);
  const Cells& operator[](std::size_t column) const;

  std::vector<std::uint64_t> lines;  // The line on which each row begins, from 1.
  std::vector<Cells> columns;        // Empty columns at the end may be omitted.
  std::size_t bytes = 0;
  std::uint64_t first_row = 0;  // How many rows of the file come before it.
};

// The placeholder for a row's entity in the batch.
inline Entity PlaceholderOf(const Block& block, std::size_t row) {
  return {static_cast<std::uint32_t>(block.first_row + row + 1), 0};
}

// Starts a row, and returns its block.
Block& AddRow(std::vector<Block>& blocks, std::uint64_t line);

// Fails as in "line 7, column x: 'abc' is not a number".
[[noreturn]] void RejectCell(std::uint64_t line, std::string_view header, std::string_view why);

// Calls `work` for each index, on all cores, and rethrows the error of the lowest index that
// failed.
void InParallel(std::size_t count, absl::FunctionRef<void(std::size_t)> work);

}  // namespace orrery::cli

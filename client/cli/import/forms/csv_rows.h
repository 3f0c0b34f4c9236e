#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "import/forms/block.h"

namespace orrery::cli {

struct Dialect {
  char delimiter = ',';
  bool blanks = false;  // If set, any run of spaces and tabs is the delimiter instead.
  bool quotes = true;
};

// Takes a row, which may be empty, and the line where it begins.
using RowVisitor = absl::FunctionRef<void(std::span<const Cell> cells, std::uint64_t line)>;

// Cuts text into rows, counting its lines from `line`. Trims the spaces around an unquoted cell.
// Fails for a quote that is never closed, or that has text after it.
void SplitCsv(std::string_view text, Dialect dialect, std::uint64_t line, RowVisitor visit);

// Returns the first end of a row at or after offset `least`, or npos if that may lie beyond the
// text.
std::size_t EndOfRow(std::string_view text, Dialect dialect, std::size_t least);

}  // namespace orrery::cli

#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "import/forms/sheet.h"

namespace orrery::cli {

// Takes a row, which may be empty, and the line where it begins.
using RowVisitor = absl::FunctionRef<void(std::span<const Cell> cells, std::uint64_t line)>;

// Cuts text into rows, counting its lines from `line`. It leaves out the spaces around a cell that
// has no quotes. Fails for a quote that is never closed, or that has text after it.
void SplitCsv(std::string_view text, char delimiter, std::uint64_t line, RowVisitor visit);

}  // namespace orrery::cli

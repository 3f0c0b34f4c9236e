#pragma once

#include <memory>
#include <string_view>

#include "import/forms/sheet.h"

namespace orrery::cli {

// Whether a file that begins with `start` is an ESRI ASCII grid.
bool BeginsGrid(std::string_view start);

// The sheet has a row for each cell with data: x and y, from 0 at the lower left, and the value.
std::unique_ptr<Sheet> OpenGrid(const TextFile& file, std::vector<std::string> missing);

}  // namespace orrery::cli

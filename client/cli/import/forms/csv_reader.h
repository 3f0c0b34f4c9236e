#pragma once

#include <memory>

#include "import/forms/csv_layout.h"
#include "import/forms/sheet.h"

namespace orrery::cli {

// Whatever the options don't specify is inferred from the file's first rows.
std::unique_ptr<Sheet> OpenCsv(const TextFile& file, CsvOptions options, Notes& notes);

}  // namespace orrery::cli

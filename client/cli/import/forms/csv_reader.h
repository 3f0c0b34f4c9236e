#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "import/forms/sheet.h"

namespace orrery::cli {

// What is not given is worked out from the file's first rows.
struct CsvOptions {
  std::optional<char> delimiter;
  // The first and last lines of each range to leave out. If it is set, no title is looked for.
  std::optional<std::vector<std::pair<std::uint64_t, std::uint64_t>>> skip;
  std::vector<std::string> headers;  // For a file that has none.
};

Sheet ReadCsv(std::string_view text, CsvOptions options, const Progress& progress, Notes& notes);

}  // namespace orrery::cli

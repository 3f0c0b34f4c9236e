// Works out from a file's first rows what parts its cells, and which row is its header.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "import/forms/csv_rows.h"

namespace orrery::cli {

struct CsvOptions {
  bool Skips(std::uint64_t line) const;

  std::optional<char> delimiter;
  bool blanks = false;  // As in a Dialect.
  std::optional<bool> quotes;
  // The first and last lines of each range to leave out. If it is set, no title is looked for; and
  // with line 0, the header is taken for one whatever it looks like.
  std::optional<std::vector<std::pair<std::uint64_t, std::uint64_t>>> skip;
  std::vector<std::string> headers;  // For a file that has none.
  bool named_csv = false;            // By its extension.
};

// Among columns parted by blanks, a line whose first word is this is a remark.
inline bool IsRemarkSign(std::string_view word) { return word == "#" || word == "%"; }

struct CsvLayout {
  Dialect dialect;
  std::vector<std::string> headers;
  std::uint64_t header_line;
  std::uint64_t body_line;
};

// How many rows it looks at.
inline constexpr std::size_t kSampledRows = 200;

// Fails if the rows speak against every layout.
CsvLayout FindLayout(std::string_view text, std::uint64_t first_line, const CsvOptions& options,
                     Notes& notes);

}  // namespace orrery::cli

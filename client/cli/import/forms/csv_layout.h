// Infers a file's delimiter and header row from its first rows.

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
  // The first and last lines of each range to skip. If set, no title is looked for. If it includes
  // line 0, the first row is accepted as the header even if it looks like data.
  std::optional<std::vector<std::pair<std::uint64_t, std::uint64_t>>> skip;
  std::vector<std::string> headers;  // For a file that has none.
  bool named_csv = false;            // The file's extension is .csv.
};

// In a whitespace-separated file, a line whose first word is such a sign is a comment.
inline bool IsRemarkSign(std::string_view word) { return word == "#" || word == "%"; }

struct CsvLayout {
  Dialect dialect;
  std::vector<std::string> headers;
  std::uint64_t header_line;
  std::uint64_t body_line;
};

// How many rows FindLayout samples.
inline constexpr std::size_t kSampledRows = 200;

// Fails if no layout fits the rows.
CsvLayout FindLayout(std::string_view text, std::uint64_t first_line, const CsvOptions& options,
                     Notes& notes);

}  // namespace orrery::cli

#pragma once

#include <cstddef>
#include <string_view>

namespace orrery::cli {

// Where the statements of some text end. Semicolons in quotes, comments and braces don't count.
struct StatementEnds {
  std::size_t first = 0;  // The offset past the first semicolon, or 0.
  bool blank = true;      // The text has only white space and complete comments.
  bool whole = false;     // Nothing else follows the last semicolon.
};

StatementEnds FindStatementEnds(std::string_view text);

}  // namespace orrery::cli

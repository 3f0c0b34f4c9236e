#pragma once

#include <cstddef>
#include <string_view>

namespace orrery::cli {

// What the semicolons of some text say, leaving out those in quotes, comments and braces.
struct StatementEnds {
  std::size_t first = 0;  // The offset past the first, or 0.
  bool blank = true;      // It has nothing but space and whole comments.
  bool whole = false;     // Nothing else follows the last.
};

StatementEnds FindStatementEnds(std::string_view text);

}  // namespace orrery::cli

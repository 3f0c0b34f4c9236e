#include "shell/statement_ends.h"

#include "absl/strings/ascii.h"

namespace orrery::cli {

StatementEnds FindStatementEnds(std::string_view text) {
  StatementEnds ends;
  int braces = 0;
  int comments = 0;
  char closer = 0;  // Of a quote, or of a comment that ends with its line.
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const std::string_view two = text.substr(at, 2);
    if (closer != 0) {
      if (c == closer || (closer == '\n' && c == '\r')) closer = 0;
    } else if (two == "/*" || (comments > 0 && two == "*/")) {
      comments += two == "/*" ? 1 : -1;
      ++at;
    } else if (comments == 0 && two == "--") {
      closer = '\n';
    } else if (comments == 0 && !absl::ascii_isspace(c)) {
      if (c == '\'' || c == '"') closer = c;
      braces += c == '{' ? 1 : c == '}' ? -1 : 0;
      ends.blank = false;
      ends.whole = c == ';' && braces <= 0;
      if (ends.whole && ends.first == 0) ends.first = at + 1;
    }
  }
  if (comments > 0) ends.blank = ends.whole = false;
  return ends;
}

}  // namespace orrery::cli

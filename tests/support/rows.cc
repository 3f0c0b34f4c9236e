#include "support/rows.h"

#include <fstream>
#include <sstream>

namespace orrery::test {

std::string Spell(const Table& table) {
  std::string text;
  for (std::size_t row = 0; row < table.size(); ++row) {
    if (row > 0) text += " | ";
    for (const Column& column : table.columns) {
      text += (&column == table.columns.data() ? "" : ", ") + column[row].ToString();
    }
  }
  return text;
}

testing::AssertionResult Failed(const absl::Status& status, Reason reason, std::string_view words) {
  const std::string message(status.message());
  if (ReasonOf(status) == reason && message.find(words) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "got " << ReasonName(ReasonOf(status)) << ": " << message;
}

std::string ReadFile(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

}  // namespace orrery::test

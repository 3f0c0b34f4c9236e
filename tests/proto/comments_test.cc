#include <filesystem>
#include <regex>
#include <sstream>

#include "support/rows.h"

namespace orrery::test {
namespace {

TEST(Protos, EveryMessageFieldAndCallHasAComment) {
  const std::regex declaration(R"(\s*((message|enum|service|oneof|rpc) .*|[^/]* = \d+;))");
  int declarations = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(ORRERY_SOURCE_DIR "/proto/orrery/v1")) {
    std::istringstream text(ReadFile(file.path()));
    for (std::string line, before; std::getline(text, line); before = line) {
      if (!std::regex_match(line, declaration)) continue;
      ++declarations;
      EXPECT_NE(before.find("// "), std::string::npos) << file.path() << ": " << line;
    }
  }
  EXPECT_GT(declarations, 200);
}

}  // namespace
}  // namespace orrery::test

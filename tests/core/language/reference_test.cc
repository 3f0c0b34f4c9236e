// Runs the `sql` blocks of a page, in order, on one world. A line `-- gives: ROWS` states
// the result of the statement before it, and `-- fails: WORDS` its error.

#include <sstream>

#include "bind/functions.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

std::string PathOfPage(const std::string& name) {
  return ORRERY_SOURCE_DIR "/docs/" + name + ".md";
}

void RunExamples(const std::string& path, int least_stated = 11) {
  World world;
  std::istringstream page(ReadFile(path));
  std::string script;
  bool in_block = false;
  int stated = 0;
  for (std::string line; std::getline(page, line);) {
    const bool gives = line.starts_with("-- gives: ");
    const bool fails = line.starts_with("-- fails: ");
    if (in_block && (gives || fails || line == "```")) {
      const auto results = world.Execute(script, {{"limit", 12}});
      std::string got = results.ok() ? "" : "error: " + std::string(results.status().message());
      for (const StatementResult& result : results.value_or(std::vector<StatementResult>())) {
        got = Spell(result.rows);
        for (const StatementWarning& warning : result.warnings) ADD_FAILURE() << warning.message;
      }
      if (gives) {
        EXPECT_EQ(got, line.substr(10)) << script;
      }
      EXPECT_EQ(got.starts_with("error: "), fails) << script << got;
      EXPECT_THAT(got, testing::HasSubstr(fails ? line.substr(10) : "")) << script;
      stated += gives || fails ? 1 : 0;
      script.clear();
    } else if (in_block) {
      script += line + "\n";
    }
    if (line.starts_with("```")) in_block = line == "```sql";
  }
  EXPECT_GE(stated, least_stated);
  EXPECT_TRUE(world.Tick(1).ok());
  for (const SystemStats& system : world.Stats().systems)
    EXPECT_THAT(system.warnings, testing::IsEmpty()) << system.name;
}

class LanguageReference : public testing::TestWithParam<std::pair<const char*, int>> {};

TEST_P(LanguageReference, ItsExamplesRunAndGiveWhatItSays) {
  RunExamples(PathOfPage(GetParam().first), GetParam().second);
}

INSTANTIATE_TEST_SUITE_P(Pages, LanguageReference,
                         testing::Values(std::pair("language", 8), std::pair("expressions", 8),
                                         std::pair("random", 2), std::pair("systems", 1),
                                         std::pair("entities", 10), std::pair("interactions", 10),
                                         std::pair("indexes", 10), std::pair("events", 10),
                                         std::pair("players", 3), std::pair("recipes", 5),
                                         std::pair("programs", 10)),
                         [](const auto& page) { return page.param.first; });

TEST(Functions, TheManualNamesEachOne) {
  const std::string page = ReadFile(PathOfPage("expressions")) + ReadFile(PathOfPage("random"));
  for (const internal::Function& function : internal::Functions()) {
    const std::string name = "`" + std::string(function.name);
    EXPECT_TRUE(page.find(name + "`") != std::string::npos ||
                page.find(name + "(") != std::string::npos)
        << name;
  }
}

}  // namespace
}  // namespace orrery::test

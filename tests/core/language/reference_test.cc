// Runs the `sql` blocks of a page, in order, on one world. A line `-- gives: ROWS` states
// the result of the statement before it, and `-- fails: WORDS` its error.

#include <sstream>

#include "bind/functions.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

constexpr char kReference[] = ORRERY_SOURCE_DIR "/docs/language.md";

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

TEST(LanguageReference, ItsExamplesRunAndGiveWhatItSays) { RunExamples(kReference); }

TEST(LanguageReference, SoDoThoseOfTheEntityModel) {
  RunExamples(ORRERY_SOURCE_DIR "/docs/entities.md");
}

TEST(LanguageReference, AndThoseOfInteractions) {
  RunExamples(ORRERY_SOURCE_DIR "/docs/interactions.md");
}

TEST(LanguageReference, AndThoseOfIndexes) { RunExamples(ORRERY_SOURCE_DIR "/docs/indexes.md"); }

TEST(LanguageReference, AndThoseOfEvents) { RunExamples(ORRERY_SOURCE_DIR "/docs/events.md", 10); }

TEST(LanguageReference, AndThoseOfGames) { RunExamples(ORRERY_SOURCE_DIR "/docs/games.md", 3); }

TEST(LanguageReference, AndThoseOfPrograms) { RunExamples(ORRERY_SOURCE_DIR "/docs/programs.md"); }

TEST(LanguageReference, ItNamesEveryFunction) {
  const std::string page = ReadFile(kReference);
  for (const internal::Function& function : internal::Functions()) {
    const std::string name = "`" + std::string(function.name);
    EXPECT_TRUE(page.find(name + "`") != std::string::npos ||
                page.find(name + "(") != std::string::npos)
        << name;
  }
}

}  // namespace
}  // namespace orrery::test

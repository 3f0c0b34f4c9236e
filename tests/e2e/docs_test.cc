// Runs the `console` blocks of the docs against a real server. A line that begins with `$ ` is a
// command, as are the indented lines after it; each other line must appear in its output, spaces
// aside.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <regex>
#include <set>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

#include "support/process.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

std::string Squeezed(const std::string& text) {
  return absl::StrReplaceAll(text, {{" ", ""}, {"\n", ""}});
}

int RunPage(const std::string& page, bool with_players = false) {
  std::istringstream lines(ReadFile(ORRERY_SOURCE_DIR "/" + page));
  // Commands may leave files, and may name the examples.
  const ScratchDirectory scratch;
  for (const char* folder : {"client", "docs"})
    std::filesystem::create_symlink(std::filesystem::path(ORRERY_SOURCE_DIR) / folder,
                                    scratch.path() + "/" + folder);
  std::string preamble = "cd " + scratch.path() + "; ";
  std::vector<std::string> flags;
  if (with_players) {
    std::ofstream(scratch.path() + "/secret") << std::string(64, 'k');
    flags = {"--token",          "root", "--player-secret-file", scratch.path() + "/secret",
             "--player-timeout", "10s"};
    preamble += "export ORRERY_TOKEN=root; ";
  }
  const ServerProcess server(flags);
  std::string command;
  std::string output;
  bool in_block = false;
  int commands = 0;
  for (std::string line; std::getline(lines, line);) {
    if (!command.empty() && line.starts_with("    ")) {
      command += "\n" + line;
      continue;
    }
    if (!command.empty()) {
      const Finished run =
          RunShell(preamble + absl::StrReplaceAll(command, {{"localhost:7411", server.address()}}),
                   server.address());
      output = run.out + run.err;
      EXPECT_EQ(run.status != 0, line.starts_with("error: ") || line.starts_with("ERROR:"))
          << command << "\n"
          << output;
      EXPECT_EQ(run.err.starts_with("warning: "), line.starts_with("warning: ")) << run.err;
      if (command.starts_with("export ")) preamble += command + "; ";
      command.clear();
      ++commands;
    }
    if (line.starts_with("```")) {
      in_block = line == "```console";
    } else if (in_block && line.starts_with("$ ")) {
      command = line.substr(2);
    } else if (in_block && line != "...") {
      EXPECT_THAT(Squeezed(output), testing::HasSubstr(Squeezed(line))) << output;
    }
  }
  return commands;
}

TEST(Docs, TheCommandsOfTheReadmeDoWhatItShows) { EXPECT_GE(RunPage("README.md"), 2); }

TEST(Docs, TheGuideCanBeFollowedFromTheTop) { EXPECT_GE(RunPage("docs/guide.md"), 20); }

TEST(Docs, SoCanThatOfTheFirstGame) { EXPECT_GE(RunPage("docs/games.md", true), 10); }

// As GitHub makes them from the headings.
std::set<std::string> AnchorsOf(const std::filesystem::path& page) {
  std::set<std::string> anchors;
  std::istringstream lines(ReadFile(page));
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("##")) continue;
    std::string anchor = absl::AsciiStrToLower(line.substr(line.find(' ') + 1));
    std::ranges::replace(anchor, ' ', '-');
    std::erase_if(anchor, [](char c) { return !absl::ascii_isalnum(c) && c != '-' && c != '_'; });
    anchors.insert(anchor);
  }
  return anchors;
}

TEST(Docs, EachLinkLeadsToAFileAndAHeadingAndTheReadmeListsEachPage) {
  const std::filesystem::path root = ORRERY_SOURCE_DIR;
  std::vector<std::filesystem::path> pages = {root / "README.md"};
  for (const auto& entry : std::filesystem::directory_iterator(root / "docs")) {
    if (entry.path().extension() != ".md") continue;
    EXPECT_THAT(ReadFile(pages[0]), testing::HasSubstr("docs/" + entry.path().filename().string()));
    pages.push_back(entry.path());
  }
  const std::regex link(R"(\]\(([^)#:& ]*)(#([^)]+))?\))");
  for (const std::filesystem::path& page : pages) {
    const std::string text = ReadFile(page);
    for (std::sregex_iterator found(text.begin(), text.end(), link), end; found != end; ++found) {
      const auto target = found->length(1) == 0 ? page : page.parent_path() / found->str(1);
      EXPECT_TRUE(exists(target)) << page << ": " << found->str();
      EXPECT_TRUE(found->length(3) == 0 || AnchorsOf(target).contains(found->str(3)))
          << page << ": " << found->str();
    }
  }
}

TEST(Docs, TheCommandsOfTheCliPageDoWhatItShows) { EXPECT_GE(RunPage("docs/cli.md"), 5); }

TEST(Docs, SoDoThoseOfTheDurabilityPage) { EXPECT_GE(RunPage("docs/durability.md"), 2); }

TEST(Docs, AndThoseOfTheWatchesPage) { EXPECT_GE(RunPage("docs/watches.md"), 2); }

TEST(Docs, AndThoseOfTheForksPage) { EXPECT_GE(RunPage("docs/forks.md"), 5); }

TEST(Docs, AndThoseOfTheEventsPage) { EXPECT_GE(RunPage("docs/events.md"), 2); }

TEST(Docs, AndThoseOfTheImportPage) { EXPECT_GE(RunPage("docs/import.md"), 3); }

TEST(Docs, GrpcurlAloneCanCreateSpawnAndQuery) {
  if (RunShell("command -v grpcurl", "").status != 0 && std::getenv("CI") == nullptr) {
    GTEST_SKIP() << "grpcurl is not installed";
  }
  EXPECT_GE(RunPage("docs/protocol.md"), 5);
}

}  // namespace
}  // namespace orrery::test

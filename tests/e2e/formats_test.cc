// The data directories and backups of tests/formats.

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "orrery/internal/failure.h"
#include "support/format_samples.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

namespace fs = std::filesystem;
using internal::Cat;

// A server on a copy of a data directory, or on a new one.
class SampleServer {
 public:
  SampleServer() = default;
  explicit SampleServer(const std::string& original) {
    fs::copy(original, data(), fs::copy_options::recursive);
  }

  const std::string& data() const { return data_.path(); }

  Client Start(const std::string& grace = "1h") {
    std::vector<std::string> flags = access_.Flags(grace);
    flags.insert(flags.end(), {"--data-dir", data()});
    return OrThrow(Connect(process_.emplace(flags).address(), SampleAccess::Admin()));
  }
  Client Player() const { return OrThrow(Connect(process_->address(), access_.Player())); }
  int Stop() {
    process_->Signal(SIGTERM);
    return process_->Wait();
  }

 private:
  const ScratchDirectory data_;
  const SampleAccess access_;
  std::optional<ServerProcess> process_;
};

void MakeFiles(const std::string& folder) {
  ASSERT_FALSE(fs::exists(folder + "/data"));
  SampleServer server;
  BeginSamples(server.Start());
  ASSERT_EQ(server.Stop(), 0);
  const Client client = server.Start();
  const RemoteWorld present = FinishSamples(client, server.Player());
  for (const auto& [world, file] :
       {std::pair("busy", "/backup.orrery"), {"game", "/game.orrery"}}) {
    std::ofstream backup(folder + file, std::ios::binary);
    OrThrow(OrThrow(client.Open(world)).Save(backup));
  }
  // As a crash would leave it.
  fs::copy(server.data(), folder + "/data", fs::copy_options::recursive);
  std::ofstream(folder + "/expected") << CoursesOfAll(client);
}

void ExpectDirectoryToOpen(const std::string& folder) {
  const std::string expected = ReadFile(folder + "/expected");
  ASSERT_GT(fs::file_size(folder + "/data/worlds/busy/00000002.log"), 2000);
  for (const std::string offline : {"verify", "compact"}) {
    SampleServer server(folder + "/data");
    const Finished run = RunShell(Cat("orreryd ", offline, " --data-dir ", server.data()), "");
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(CoursesOfAll(server.Start()), expected) << "after " << offline;
  }
}

void ExpectBackupToOpen(const std::string& folder, const std::string& file,
                        const std::string& world) {
  const std::string expected = ReadFile(folder + "/expected");
  const ServerProcess server;
  std::ifstream backup(Cat(folder, "/", file), std::ios::binary);
  const RemoteWorld restored = OrThrow(OrThrow(Connect(server.address())).Restore("copy", backup));
  EXPECT_THAT(expected, testing::HasSubstr(Cat(world, ": ", Course(restored))));
  std::istringstream bytes(ReadFile(Cat(folder, "/", file)));
  World loaded = OrThrow(World::Load(bytes));
  EXPECT_THAT(expected, testing::HasSubstr(Cat(world, ": ", Course(loaded))));
}

void ExpectThePlayerToBeKnown(const std::string& folder) {
  SampleServer server(folder + "/data");
  const RemoteWorld game = OrThrow(server.Start("100ms").Open("game"));
  EXPECT_TRUE(Eventually(
      [&] { return Rows(game, "SELECT Account.online WHERE Account.user = 'ann'") == "false"; }));
  const RemoteWorld played = OrThrow(server.Player().Open("game"));
  EXPECT_EQ(Rows(played, "CALL richer(1000)"), "0");
  EXPECT_FAILS(played.Call("fee", 1), kPermissionDenied, "");
}

TEST(Formats, EachReleasesDataDirectoryOpensWholeAndGoesOnAsItWouldHave) {
  for (int format = 1; format <= kNewestFormat; ++format)
    ExpectDirectoryToOpen(FolderOfFormat(format));
}

TEST(Formats, EachReleasesBackupIsRestoredAndLoadedWhole) {
  for (int format = 1; format <= kNewestFormat; ++format) {
    ExpectBackupToOpen(FolderOfFormat(format), "backup.orrery", "busy");
    if (format >= 2) ExpectBackupToOpen(FolderOfFormat(format), "game.orrery", "game");
  }
}

TEST(Formats, EachReleasesPresentPlayersAndGrantsAreKept) {
  for (int format = 2; format <= kNewestFormat; ++format)
    ExpectThePlayerToBeKnown(FolderOfFormat(format));
}

// The first release wrote these, and could not read them again: systems and initializers whose
// index has left its array, a tick's SELECT that takes hours, and a reply with a very long array.
TEST(Formats, SoAreTheFilesThatAReleaseWroteAndCouldNotRead) {
  const std::string folder = FolderOfFormat(1) + "/faulty";
  const ScratchDirectory data;
  fs::copy(folder + "/data", data.path(), fs::copy_options::recursive);
  const ServerProcess server({"--data-dir", data.path()});
  const Client client = OrThrow(Connect(server.address()));
  std::string found;
  for (const WorldInfo& info : OrThrow(client.Worlds())) {
    if (info.name == "default") continue;
    const RemoteWorld world = OrThrow(client.Open(info.name));
    found += Cat(info.name, ": revision ", info.revision, ", hash ",
                 absl::StrCat(absl::Hex(OrThrow(world.Hash()), absl::kZeroPad16)), "\n");
  }
  EXPECT_EQ(found, ReadFile(folder + "/expected"));

  std::ifstream backup(folder + "/by_tick.orrery", std::ios::binary);
  const RemoteWorld restored = OrThrow(client.Restore("restored", backup));
  EXPECT_EQ(OrThrow(restored.Hash()), OrThrow(OrThrow(client.Open("by_tick")).Hash()));
  EXPECT_EQ(ReasonOf(restored.Tick(1)), Reason::kArithmetic);
}

TEST(Formats, SoAreTheFilesThatThisBuildWrites) {
  const ScratchDirectory scratch;
  const std::string folder = FolderForNewSamples(scratch);
  ASSERT_NO_FATAL_FAILURE(MakeFiles(folder));
  ExpectDirectoryToOpen(folder);
  ExpectBackupToOpen(folder, "backup.orrery", "busy");
  ExpectBackupToOpen(folder, "game.orrery", "game");
  ExpectThePlayerToBeKnown(folder);
}

}  // namespace
}  // namespace orrery::test

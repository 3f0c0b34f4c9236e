// tests/formats/N has what a release of format N left on disk, and what its worlds held. Those
// files are never made anew: they stand for users' data. If a test here fails, mend the code. For a
// new format, run these tests with ORRERY_KEEP_FORMAT_IN set to its empty folder.

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "orrery/client.h"
#include "orrery/internal/failure.h"
#include "support/busy_world.h"
#include "support/components.h"
#include "support/process.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

namespace fs = std::filesystem;
using internal::Cat;

constexpr int kFormat = 1;

std::string FolderOf(int format) { return Cat(ORRERY_SOURCE_DIR "/tests/formats/", format); }

// The log has statements, not their effects, so what each function gives is part of the format.
constexpr char kEveryFunction[] = R"(
  CREATE COMPONENT In (x f64, y f32, n i32, s string);
  CREATE COMPONENT Out (round f64[5], number f64[7], power f64[9], angle f64[10], single f32[4],
                        key u64, whole i64[6], text string, near i64, place i64, running f64);
  CREATE RESOURCE Totals (v f64[4], n i64[3]);
  SPAWN 300 OF In {x: random(), y: normal(1, 2), n: index - 9, s: ' Añb' || index}, Out;
  UPDATE Out.round = [floor(In.y), ceil(In.y), trunc(In.y), round(In.y), round(In.x, 2)],
    Out.number = [abs(In.y), sign(In.y), clamp(In.x, 0.2, 0.7), radians(In.x), degrees(In.x) * pi(),
                  wrap(In.y, 3), distance([In.x, In.y], [1, 2], 3)],
    Out.power = [sqrt(In.x), cbrt(In.x), exp(In.x), ln(In.x), log2(In.x), log10(In.x), log(In.x),
                 log(3, In.x), pow(In.x, In.y)],
    Out.angle = [sin(In.x), cos(In.x), tan(In.x), asin(In.x), acos(In.x), atan(In.x),
                 atan2(In.y, In.x), sinh(In.x), cosh(In.x), tanh(In.x)],
    Out.single = [sin(In.y), exp(In.y), atan(In.y), In.y * 0.1 + In.y], Out.key = morton(In.x, In.y),
    Out.whole = [mod(In.n, 7), In.n / 4, least(In.n, 3), greatest(In.n, 5), length(In.s),
                 coalesce(nullif(In.n, 2), strpos(In.s, 'b'))],
    Out.text = concat(lower(In.s), upper(trim(In.s)), repeat(left(In.s, 2), 2), right(In.s, 1), In.x,
                      replace(substr(In.s, 2, 3), 'b', 'c'), CASE WHEN In.s LIKE '%1_' THEN 'y' END),
    Out.near = (SELECT count(*) WHERE distance([In.x, In.y], [outer.In.x, outer.In.y]) < 0.3),
    Out.place = row_number() OVER (PARTITION BY In.n % 3 ORDER BY In.x),
    Out.running = sum(In.x) OVER (ORDER BY In.n);
  UPDATE Totals.v = [(SELECT sum(In.x)), (SELECT avg(In.y)), (SELECT min(In.x)), (SELECT max(In.x))],
    Totals.n = [(SELECT count(DISTINCT In.n % 5)), (SELECT count_if(In.y > 0)), (SELECT In.n SAMPLE 1)];
  REARRANGE WITH In BY In.x; ADD Late WITH In; DESTROY WHERE In.n % 11 = 0; SHRINK;
  ALTER COMPONENT In RENAME y TO z; ALTER COMPONENT In CHANGE n i64; ALTER COMPONENT In DROP s;
  CREATE SYSTEM first { UPDATE In.x = (SELECT In.x LIMIT 1) / 2 + In.z };
  CREATE SYSTEM brief { UPDATE In.n = 0 }; DROP SYSTEM brief; SELECT In ORDER BY In.z LIMIT 3)";

// Each kind of step and of record.
void WriteInEveryWay(const RemoteWorld& world) {
  Batch batch;
  const Entity first = batch.Spawn(Position{1, 2}, Label{"first"});
  const std::vector<Entity> more = batch.SpawnMany(std::vector<Position>(3, {3, 4}), Frozen{});
  batch.Add(more[0], Parent{first});
  batch.Exchange<Frozen>(more[1], Health{7});
  batch.Set(first, Record{.fields = {{"y", -0.0}}, .name = "Position"});
  batch.SetName(first, Cat("first at ", OrThrow(world.Revision())));
  batch.SetResource(Velocity{5, 6});
  batch.Rearrange(std::vector<Entity>{more[2], more[0]});
  batch.Destroy(more[2]);
  batch.Destroy(more[2]);
  batch.SkipDeadEntities();
  batch.Execute("UPDATE Health.points = $n WHERE id = $e", {{"n", 8}, {"e", more[1]}});
  OrThrow(world.Apply(batch));
  OrThrow(world.Register(Schema{"Declared", {{"a", {ScalarType::kU16, 2}}}}));
  ASSERT_FALSE(world.Execute("SPAWN K; REQUIRE false").ok());
  OrThrow(world.Tick(0.25));
  OrThrow(world.TickAndSelect(0.5, "SELECT count(*) WHERE P.x < $x", {{"x", 0.5}}));
}

// What a world holds, and what it comes to hold, which also shows its row order and random stream.
template <class W>
std::string Course(W& world) {
  std::string course = Cat("revision ", OrThrow(world.Revision()), " hash ", OrThrow(world.Hash()));
  for (int tick = 0; tick < 5; ++tick) OrThrow(world.Tick(0.5));
  return Cat(course, " then ", OrThrow(world.Hash()), "\n");
}

std::string CoursesOfAll(const Client& client) {
  std::string all;
  for (const WorldInfo& info : OrThrow(client.Worlds())) {
    const RemoteWorld world = OrThrow(client.Open(info.name));
    all += Cat(info.name, ": ",
               info.running ? Cat("running, hash ", OrThrow(world.Hash()), "\n") : Course(world));
  }
  return all;
}

void MakeFiles(const std::string& folder) {
  ASSERT_FALSE(fs::exists(folder + "/data"));
  const ScratchDirectory data;
  const std::vector<std::string> flags = {"--data-dir", data.path(), "--checkpoint-replay", "5m"};
  {
    ServerProcess server(flags);
    const RemoteWorld busy = OrThrow(OrThrow(Connect(server.address())).Create("busy", 5));
    OrThrow(busy.Execute(kBusyWorld, {{"births", 0.2}}));
    WriteInEveryWay(busy);
    server.Signal(SIGTERM);
    ASSERT_EQ(server.Wait(), 0);
  }
  const ServerProcess server(flags);
  const Client client = OrThrow(Connect(server.address()));
  const RemoteWorld busy = OrThrow(client.Open("busy"));
  OrThrow(busy.Execute(kEveryFunction));
  WriteInEveryWay(busy);
  WriteInEveryWay(OrThrow(client.Fork("busy", "fork", 6)));
  const RemoteWorld logged = OrThrow(client.Create("logged", 7));
  OrThrow(logged.Execute(kBusyWorld, {{"births", 0.3}}));
  WriteInEveryWay(logged);
  OrThrow(client.Create("dropped"));
  OrThrow(client.Drop("dropped"));
  OrThrow(OrThrow(client.Open("default")).Run(0.5));
  std::ofstream backup(folder + "/backup.orrery", std::ios::binary);
  OrThrow(busy.Save(backup));
  // As a crash would leave it.
  fs::copy(data.path(), folder + "/data", fs::copy_options::recursive);
  std::ofstream(folder + "/expected") << CoursesOfAll(client);
}

void ExpectDirectoryToOpen(const std::string& folder) {
  const std::string expected = ReadFile(folder + "/expected");
  ASSERT_GT(fs::file_size(folder + "/data/worlds/busy/00000002.log"), 2000);
  for (const std::string offline : {"verify", "compact"}) {
    const ScratchDirectory data;
    fs::copy(folder + "/data", data.path(), fs::copy_options::recursive);
    const Finished run = RunShell(Cat("orreryd ", offline, " --data-dir ", data.path()), "");
    ASSERT_EQ(run.status, 0) << run.err;
    const ServerProcess server({"--data-dir", data.path()});
    EXPECT_EQ(CoursesOfAll(OrThrow(Connect(server.address()))), expected) << "after " << offline;
  }
}

void ExpectBackupToOpen(const std::string& folder) {
  const std::string expected = ReadFile(folder + "/expected");
  const ServerProcess server;
  std::ifstream file(folder + "/backup.orrery", std::ios::binary);
  const RemoteWorld restored = OrThrow(OrThrow(Connect(server.address())).Restore("copy", file));
  EXPECT_THAT(expected, testing::StartsWith("busy: " + Course(restored)));
  std::istringstream bytes(ReadFile(folder + "/backup.orrery"));
  World loaded = OrThrow(World::Load(bytes));
  EXPECT_THAT(expected, testing::StartsWith("busy: " + Course(loaded)));
}

TEST(Formats, EachReleasesDataDirectoryOpensWholeAndGoesOnAsItWouldHave) {
  for (int format = 1; format <= kFormat; ++format) ExpectDirectoryToOpen(FolderOf(format));
}

TEST(Formats, EachReleasesBackupIsRestoredAndLoadedWhole) {
  for (int format = 1; format <= kFormat; ++format) ExpectBackupToOpen(FolderOf(format));
}

// The first release wrote these, and could not read them again: systems and initializers whose
// index has left its array, a tick's SELECT that takes hours, and a reply with a very long array.
TEST(Formats, SoAreTheFilesThatAReleaseWroteAndCouldNotRead) {
  const std::string folder = FolderOf(1) + "/faulty";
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
  const char* kept = std::getenv("ORRERY_KEEP_FORMAT_IN");
  const std::string folder = kept != nullptr ? kept : scratch.path();
  ASSERT_NO_FATAL_FAILURE(MakeFiles(folder));
  ExpectDirectoryToOpen(folder);
  ExpectBackupToOpen(folder);
}

}  // namespace
}  // namespace orrery::test

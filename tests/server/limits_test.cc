// Past each limit, a real server refuses, says which, and goes on.

#include <gmock/gmock.h>
#include <unistd.h>

#include <sstream>

#include "orrery/client.h"
#include "orrery/internal/failure.h"
#include "support/process.h"
#include "support/raw_client.h"

namespace orrery::test {
namespace {

using ::testing::HasSubstr;

RemoteWorld Open(const ServerProcess& server) {
  return OrThrow(OrThrow(Connect(server.address())).Open("default"));
}

void ExpectExhausted(const absl::Status& status, const std::string& flag) {
  EXPECT_EQ(status.code(), absl::StatusCode::kResourceExhausted) << status;
  EXPECT_THAT(internal::MessageOf(status), HasSubstr(flag));
}

template <class T>
void ExpectExhausted(const absl::StatusOr<T>& result, const std::string& flag) {
  ExpectExhausted(result.status(), flag);
}

TEST(Limits, Worlds) {
  const ServerProcess server({"--max-worlds", "2"});
  const Client client = OrThrow(Connect(server.address()));
  OrThrow(client.Create("second"));
  ExpectExhausted(client.Create("third"), "--max-worlds");
  ExpectExhausted(client.Fork("second", "third"), "--max-worlds");
  OrThrow(client.Drop("second"));
  EXPECT_TRUE(client.Create("third").ok());
}

TEST(Limits, WatchesStreamsAndConnectionsComeFreeAgain) {
  for (const std::string flag : {"--max-watches", "--max-streams", "--max-connections"}) {
    const ServerProcess server({flag, "3"});
    std::vector<Watcher> watchers;
    const auto watch = [&] {
      return internal::Catch([&] { watchers.push_back(OrThrow(Open(server).Watch("SELECT id"))); });
    };
    absl::Status last;
    while (watchers.size() < 4 && (last = watch()).ok()) continue;
    ExpectExhausted(last, flag);
    EXPECT_FALSE(watchers.empty());
    EXPECT_TRUE(Connect(server.address()).ok());
    watchers.clear();
    EXPECT_TRUE(Eventually([&] { return watch().ok(); })) << flag;
  }
}

TEST(Limits, AStatementThatTakesTooLongLeavesNoTraceWhereverItRuns) {
  std::string slow = "P.x";
  for (int i = 0; i < 300; ++i) slow = "sin(" + slow + ")";
  slow += " + " + slow + " + " + slow;
  // On a busy machine any statement may pass the limit, so the world is built and hashed here.
  World built;
  OrThrow(
      built.Execute("CREATE COMPONENT P (x f64); SPAWN 1000000 OF P {x: index};"
                    "CREATE SYSTEM slow { UPDATE P.x = " +
                    slow + " }"));
  std::stringstream before;
  OrThrow(built.Save(before));
  const ServerProcess server({"--statement-timeout", "100ms"});
  const RemoteWorld world = OrThrow(OrThrow(Connect(server.address())).Restore("default", before));
  ExpectExhausted(world.Execute("UPDATE P.x = " + slow), "--statement-timeout");
  ExpectExhausted(world.Execute("SELECT sum(" + slow + ")"), "--statement-timeout");
  ExpectExhausted(world.Watch("SELECT id WHERE " + slow + " > 9"), "--statement-timeout");
  ExpectExhausted(world.Tick(1), "--statement-timeout");
  EXPECT_THAT(RunShell("orrery query 'SELECT sum(" + slow + ")'", server.address()).err,
              HasSubstr("--statement-timeout"));
  OrThrow(world.Run(60));
  server.AwaitLog("is paused");
  std::stringstream after;
  OrThrow(world.Save(after));
  EXPECT_EQ(OrThrow(World::Load(after)).Hash(), built.Hash());
}

TEST(Limits, TheTimeThatAReaderTakesIsNotTheStatements) {
  const ServerProcess server({"--statement-timeout", "4s"});
  OrThrow(Open(server).Execute("CREATE COMPONENT P (x f64[64]); SPAWN 200000 OF P"));
  int parts = 0;
  EXPECT_EQ(Open(server)
                .Query("SELECT P", {},
                       [&](std::size_t, const Table&) {
                         if (++parts == 1) std::this_thread::sleep_for(std::chrono::seconds(5));
                         return absl::OkStatus();
                       })
                .status(),
            absl::OkStatus());
}

class FullMemory : public ::testing::TestWithParam<const char*> {};

TEST_P(FullMemory, RefusesWritesButReadsAndDestroys) {
  constexpr std::size_t kLimitKib = 64 << 10;
  const ServerProcess server({"--max-memory", "64MiB"});
  const RemoteWorld world = Open(server);
  OrThrow(world.Execute(
      "CREATE COMPONENT P (x f64); CREATE COMPONENT S (text string); SPAWN P NAMED 'first'"));
  const std::size_t before = server.Status("VmRSS");
  absl::Status status;
  for (int round = 0; round < 10'000 && status.ok(); ++round)
    status = world.Execute(GetParam(), {{"text", std::string(900, 'x')}}).status();
  ExpectExhausted(status, "--max-memory");
  EXPECT_LT(server.Status("VmHWM") - before, 2 * kLimitKib);
  EXPECT_EQ(OrThrow(world.Execute("SELECT P WHERE id = @first")).at(0).rows.size(), 1);
  OrThrow(world.Execute("SELECT count(*)"));
  OrThrow(world.Execute("DESTROY ALL"));
  EXPECT_TRUE(world.Execute("SPAWN 1000 OF P").ok());
}

INSTANTIATE_TEST_SUITE_P(Limits, FullMemory,
                         ::testing::Values("SPAWN 1000000000 OF P", "SPAWN 20000 OF P",
                                           "SPAWN 1000 OF S {text: $text}",
                                           "SPAWN 1000000 OF S {text: $text}"));

TEST(Limits, TheRowsOfALoopAreRefusedBeforeTheyPassTheLimit) {
  const ServerProcess server({"--max-memory", "64MiB"});
  const RemoteWorld world = Open(server);
  const std::size_t before = server.Status("VmRSS");
  ExpectExhausted(world.Execute("REPEAT 3000 { SELECT repeat('a', 950000) }"), "--max-memory");
  EXPECT_LT(server.Status("VmHWM") - before, 80 << 10);
}

TEST(Limits, NamesCountTooAndCanBeDestroyedInParts) {
  const ServerProcess server({"--max-memory", "64MiB"});
  const RemoteWorld world = Open(server);
  OrThrow(world.Execute("CREATE COMPONENT P (x i32)"));
  ExpectExhausted(world.Execute("SPAWN 4000000000 OF P"), "at most 2000000000");
  absl::Status status;
  for (int round = 0; round < 1000 && status.ok(); ++round)
    status =
        world
            .Execute("SPAWN 1000 OF P {x: index} NAMED concat(repeat('x', 900), $n, '-', index)",
                     {{"n", round}})
            .status();
  ExpectExhausted(status, "--max-memory");
  OrThrow(world.Execute("DESTROY WHERE P.x < 200"));
  EXPECT_TRUE(world.Execute("SPAWN 1000 OF P").ok());
}

TEST(Limits, ARequestThatGrowsAHundredfoldWhenParsedIsStoppedHalfWay) {
  const ServerProcess server({"--max-memory", "64MiB"});
  std::string calls;
  for (int i = 0; i < 8'000'000; ++i) calls.append("\x0A\x02\x72\x00", 4);  // An empty batch each.
  ExpectExhausted(CallRaw(server.address(), "Session", {calls}).status, "--max-memory");
  EXPECT_LT(server.Status("VmHWM"), 256 << 10);
  EXPECT_TRUE(Eventually([&] { return Open(server).Execute("SPAWN").ok(); }));
}

TEST(Limits, WorldsCountAgainstMemory) {
  const ServerProcess server({"--max-memory", "8MiB"});
  const Client client = OrThrow(Connect(server.address()));
  absl::Status status;
  for (int made = 0; status.ok(); ++made)
    status = client.Fork("default", internal::Cat("w", made)).status();
  ExpectExhausted(status, "--max-memory");
  EXPECT_TRUE(client.Drop("w0").ok());
}

TEST(Limits, AWorldThatIsRecoveredFarAboveTheLimitCanBeReadAndEmptied) {
  const ScratchDirectory scratch;
  ASSERT_EQ(RunShell("orrery exec 'CREATE COMPONENT P (x f64[16]); SPAWN 500000 OF P'",
                     ServerProcess({"--data-dir", scratch.path()}).address())
                .status,
            0);
  const ServerProcess server({"--data-dir", scratch.path(), "--max-memory", "16MiB"});
  EXPECT_THAT(server.Log(), HasSubstr("more than --max-memory allows"));
  ExpectExhausted(Open(server).Execute("SPAWN 10000 OF P"), "--max-memory");
  OrThrow(Open(server).Execute("SELECT count(*)"));
  OrThrow(Open(server).Execute("DESTROY ALL"));
}

TEST(Limits, CallsThatNeedNoTokenCantTakeTheThreadsOrTheMemory) {
  const ServerProcess server({"--max-streams", "16", "--max-memory", "16MiB"});
  const auto reflection = HoldCalls(
      server.address(), "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", 400);
  const auto health = HoldCalls(server.address(), "/grpc.health.v1.Health/Watch", 15'000);
  EXPECT_TRUE(Eventually([&] {
    return server.Status("Threads") < 120 &&
           Open(server).Execute("CREATE COMPONENT P (x f32); SPAWN 1000 OF P").ok();
  }));
}

TEST(Limits, SilentSocketsCantTakeTheDescriptorsAndAreClearedAway) {
  const ServerProcess server({"--max-connections", "2", "--keepalive", "1s"});
  const std::size_t before = server.OpenFiles();
  std::vector<int> sockets(600);
  for (int& socket : sockets) socket = ConnectSocket(server.address());
  EXPECT_LE(server.OpenFiles(), before + 300);
  EXPECT_TRUE(Eventually([&] { return server.OpenFiles() <= before; }));
  EXPECT_TRUE(Open(server).Stats().ok());
  for (const int socket : sockets) close(socket);
}

TEST(Limits, TheWatchOfAPeerThatFreezesIsClearedAway) {
  const ServerProcess server({"--keepalive", "500ms"});
  const auto watchers = [&] { return OrThrow(Open(server).Stats()).watches.watchers; };
  const std::string pid =
      RunShell("orrery watch 'SELECT id' >/dev/null 2>&1 & echo $!", server.address()).out;
  EXPECT_TRUE(Eventually([&] { return watchers() == 1; }));
  RunShell("kill -STOP " + pid, "");
  EXPECT_TRUE(Eventually([&] { return watchers() == 0; }));
  RunShell("kill -KILL " + pid, "");
}

}  // namespace
}  // namespace orrery::test

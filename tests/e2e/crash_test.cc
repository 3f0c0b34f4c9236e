// A real orreryd on real files. ORRERY_KILL_ROUNDS sets how often the first test kills it.

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "orrery/client.h"
#include "support/process.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

using std::chrono::milliseconds;
using testing::HasSubstr;

class Crash : public testing::Test {
 protected:
  void Start(std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"--data-dir", data});
    const std::string address = server.has_value() ? server->address() : "127.0.0.1:0";
    server.reset();
    server.emplace(flags, address);
  }

  RemoteWorld Open(const std::string& name = "default") const {
    return OrThrow(
        OrThrow(Connect(server->address(), {.reconnect_timeout = std::chrono::seconds(60)}))
            .Open(name));
  }

  Finished Run(const std::string& script) const {
    return RunShell("cd " + scratch.path() + " && " + script,
                    server.has_value() ? server->address() : "");
  }

  std::uintmax_t DataBytes() const { return std::stoull(Run("du -sb data 2>/dev/null").out); }

  ScratchDirectory scratch;
  std::string data = scratch.path() + "/data";
  std::optional<ServerProcess> server;
};

TEST_F(Crash, KillsAtRandomLoseNothingAcknowledgedAndApplyNothingTwiceOrByHalf) {
  constexpr int kWriters = 4;
  const char* given = std::getenv("ORRERY_KILL_ROUNDS");
  const int rounds = given != nullptr ? std::stoi(given) : 20;
  const std::vector<std::string> flags = {"--checkpoint-log", "4KiB", "--checkpoint-replay", "5ms"};
  Start(flags);
  const RemoteWorld world = Open();
  OrThrow(world.Execute(R"(
      CREATE COMPONENT Tally (writer i32, writes i64); CREATE COMPONENT Dust (age i64, x f64) TRACKED;
      CREATE RESOURCE Total (writes i64); SPAWN 4 OF Tally {writer: index}; SPAWN 5000 OF Dust;
      CREATE SYSTEM age { UPDATE Dust.age = Dust.age + 1; UPDATE Dust.x = random() })"));
  OrThrow(world.Run(200));

  // The client sends a write again if its server dies, so each must count exactly once.
  std::atomic<bool> stop = false;
  std::array<std::atomic<std::int64_t>, kWriters> acknowledged = {};
  std::vector<std::thread> writers;
  writers.reserve(kWriters);
  for (int writer = 0; writer < kWriters; ++writer) {
    writers.emplace_back([&, writer] {
      while (!stop) {
        const auto results = world.Execute(
            "UPDATE Tally.writes = Tally.writes + 1 WHERE Tally.writer = $w; UPDATE Total.writes = "
            "Total.writes + 1;"
            "SELECT Tally.writes WHERE Tally.writer = $w",
            {{"w", writer}});
        ASSERT_TRUE(results.ok()) << results.status();
        ASSERT_EQ(Spell(results->back().rows), std::to_string(++acknowledged[writer]));
      }
    });
  }
  std::mt19937 random(1);
  std::uint64_t seen = 0;
  for (int round = 0; round < rounds && !HasFailure(); ++round) {
    std::this_thread::sleep_for(milliseconds(random() % 300));
    Start(flags);
    const RemoteWorld fresh = Open();
    EXPECT_EQ(Rows(fresh,
                   "SELECT Total.writes = (SELECT sum(Tally.writes)), (SELECT count(*) WHERE "
                   "Dust.age = tick)"),
              "true, 5000");
    EXPECT_LE(std::exchange(seen, fresh.LastRevision()), fresh.LastRevision())
        << "a reader saw what was taken back";
  }
  stop = true;
  for (std::thread& writer : writers) writer.join();
  std::int64_t total = 0;
  for (const auto& count : acknowledged) total += count;
  EXPECT_GT(total, rounds);
  EXPECT_EQ(Rows(world, "SELECT Total.writes, tick > 0"), std::to_string(total) + ", true");
  EXPECT_TRUE(OrThrow(world.Stats()).clock.running);
  EXPECT_FALSE(std::filesystem::exists(data + "/worlds/default/00000001.checkpoint"));
  std::cout << total << " writes and " << OrThrow(world.Stats()).tick << " ticks in " << rounds
            << " rounds\n";
}

TEST_F(Crash, ATickingWorldsFilesStayBoundedAndACleanStopEndsOnACheckpoint) {
  Start({"--checkpoint-log", "8KiB"});
  OrThrow(Open().Run(20'000));
  while (OrThrow(Open().Stats()).tick < 30'000) std::this_thread::sleep_for(milliseconds(50));
  server->Signal(SIGTERM);
  EXPECT_EQ(server->Wait(), 0);
  // If the signal cancels a checkpoint, the log that was begun for it stays as a fifth file.
  EXPECT_THAT(Run("ls data/worlds/default | cut -d. -f2 | xargs").out,
              testing::MatchesRegex("checkpoint log (log )?checkpoint log\n"));
  EXPECT_EQ(Run("stat -c %s $(ls data/worlds/default/*.log | tail -n 1)").out, "12\n");
  EXPECT_LT(DataBytes(), 300'000);
  EXPECT_THAT(Run("orreryd verify --data-dir data").out, HasSubstr("default: sound, at revision"));
}

TEST_F(Crash, ASecondServerAndOfflineWorkAreRefusedWhileOneRuns) {
  Start();
  for (const std::string command : {"--listen 127.0.0.1:0", "compact"}) {
    const Finished second = Run("orreryd --data-dir data " + command);
    EXPECT_EQ(second.status, 1);
    EXPECT_THAT(second.err, HasSubstr("another orreryd is using data"));
  }
  EXPECT_THAT(Run("orrery create ../out; orrery -w ../out restore <(orrery backup -)").err,
              testing::ContainsRegex("can't name a world.*can't name a world"));
}

TEST_F(Crash, WhenAFileCanGrowNoFurtherReadsGoOnAtTheLastDurableRevision) {
  server.emplace(ServerProcess::Command{
      {"/bin/bash", "-c",
       "ulimit -f 64; exec " ORRERY_BIN_DIR "/orreryd --listen 127.0.0.1:0 --data-dir " + data}});
  const RemoteWorld world = Open();
  OrThrow(world.Execute("CREATE COMPONENT Note (text string)"));
  int kept = 0;
  absl::Status status;
  while ((status = world.Execute("SPAWN Note {text: $t}", {{"t", std::string(5000, 'x')}}).status())
             .ok())
    ++kept;
  EXPECT_FAILS(status, kStorageFailed, "File too large");
  EXPECT_GT(kept, 5);
  EXPECT_EQ(OrThrow(world.Count()), kept);
  EXPECT_EQ(Run("orrery backup rescue").status, 0);
  Start();
  EXPECT_EQ(OrThrow(world.Count()), kept);
}

TEST_F(Crash, ABackupUnderLoadIsOneRevisionAndGoesOnExactlyOnAnotherServer) {
  Start();
  const RemoteWorld world = Open();
  OrThrow(
      world.Execute("CREATE COMPONENT P (age i64, x f64); SPAWN 200000 OF P; CREATE SYSTEM s { "
                    "UPDATE P.age = P.age + 1, P.x = random() }"));
  OrThrow(world.Run(1000));
  ASSERT_THAT(Run("orrery backup w.orrery").out, HasSubstr("backed up default at revision"));
  OrThrow(world.Pause());
  const ServerProcess other;
  const std::string there = "orrery -s " + other.address();
  ASSERT_THAT(Run(there + " restore - < w.orrery").out, HasSubstr("restored default at revision"));
  EXPECT_THAT(Run(there + " restore w.orrery").err,
              HasSubstr("already a world named default; drop it first"));
  const RemoteWorld copy = OrThrow(OrThrow(Connect(other.address())).Open("default"));
  EXPECT_EQ(Rows(copy, "SELECT count(*) WHERE P.age = tick"), "200000");
  while (copy.LastRevision() < OrThrow(world.Revision())) OrThrow(copy.Tick(0.001));
  EXPECT_EQ(OrThrow(copy.Hash()), OrThrow(world.Hash()));
}

TEST_F(Crash, AFailedBackupOrRestoreLeavesNoPartialFileAndNoHalfWorld) {
  Start();
  OrThrow(Open().Execute("CREATE COMPONENT P (x f64); SPAWN 500000 OF P {x: random()}"));
  const Finished cut = Run("echo old > w; ulimit -f 100; orrery backup w");
  EXPECT_EQ(cut.status, 1);
  EXPECT_THAT(cut.err, HasSubstr("can't write w: File too large"));
  EXPECT_EQ(Run("cat w; ls -A").out, "old\ndata\nw\n");
  EXPECT_THAT(Run("orrery -w x restore w").err,
              HasSubstr("doesn't begin as a saved Orrery world does"));
  EXPECT_THAT(Run("orrery backup w && head -c -9 w | orrery -w x restore -").err,
              HasSubstr("cut short"));
  EXPECT_THAT(Run("cat w w | orrery -w x restore -").err, HasSubstr("more follows"));
  EXPECT_EQ(Run("ls -A data/worlds").out, "default\n");
  EXPECT_EQ(Run("orrery -w x restore w").status, 0);
  Start();
  EXPECT_EQ(OrThrow(Open("x").Hash()), OrThrow(Open().Hash()));
}

TEST_F(Crash, ATicksQueryThatRanOutOfTimeIsNotRunAgainByRecovery) {
  Start();
  OrThrow(Open().Execute("CREATE COMPONENT V (v f64); SPAWN 1000000 OF V {v: index}"));
  EXPECT_THAT(Run("orrery --timeout 0.5 tick --select "
                  "'SELECT sum(V.v + (SELECT count(*) WHERE V.v < outer.V.v))'")
                  .err,
              HasSubstr("deadline"));
  RemoteWorld world = Open();
  ASSERT_TRUE(Eventually([&] { return Rows(world, "SELECT tick") == "1"; }));
  Start();
  EXPECT_EQ(Rows(world, "SELECT tick"), "1");
}

TEST_F(Crash, ACallIsLoggedByNameAndReplayedWithTheProcedureOfItsTime) {
  Start();
  const RemoteWorld world = Open();
  const auto define = [&](const std::string& value) {
    OrThrow(
        world.Execute("CREATE COMPONENT IF NOT EXISTS V (v f64); CREATE OR REPLACE PROCEDURE "
                      "add($n i64) { REPEAT $n { SPAWN V {v: " +
                      value + "} } -- " + std::string(10'000, 'x') + "\n}"));
  };
  define("random()");
  OrThrow(world.Execute("CREATE SYSTEM s ON ERROR SKIP { CALL add(1); REQUIRE random() < 0.5 }"));
  for (int i = 0; i < 20; ++i) {
    OrThrow(world.Call("add", i));
    OrThrow(world.Tick(1));
    if (i == 10) define("-random()");
  }
  const std::string before = Run("orrery hash").out;
  EXPECT_EQ(Run("cat data/worlds/default/* | grep -ao 'REPEAT' | wc -l").out, "2\n");
  Start();
  EXPECT_EQ(Run("orrery hash").out, before);
}

TEST_F(Crash, ASignalEndsARecoveryAndTheNextOneHasEverything) {
  const std::vector<std::string> no_checkpoints = {"--checkpoint-replay", "1h"};
  Start(no_checkpoints);
  OrThrow(
      Open().Execute("CREATE COMPONENT V (v f64); SPAWN 20000 OF V {v: index};"
                     "UPDATE V.v = (SELECT count(*) WHERE V.v < outer.V.v)"));
  const std::uint64_t hash = OrThrow(Open().Hash());
  server.reset();
  // The signal is blocked, and so waits for the program that takes the shell's place.
  const Finished stopped =
      Run("env --block-signal=TERM bash -c 'kill $$; exec orreryd --data-dir data --listen "
          "127.0.0.1:0'");
  EXPECT_EQ(stopped.status, 0) << stopped.err;
  EXPECT_EQ(stopped.out, "");
  Start();
  EXPECT_EQ(OrThrow(Open().Hash()), hash);
}

// As root, whom no mode stops, the commands run as another user.
TEST_F(Crash, VerifyNeedsOnlyToReadAndCompactLeavesTheFilesWithTheirOwner) {
  Start();
  OrThrow(Open().Execute("SPAWN"));
  server.reset();
  const bool is_root = geteuid() == 0;
  ASSERT_EQ(Run("cp $(which orreryd) .; chmod -R a=rX .").status, 0);
  const std::string orreryd =
      is_root ? "setpriv --reuid 7411 --regid 7411 --clear-groups ./orreryd" : "./orreryd";
  EXPECT_THAT(Run(orreryd + " verify --data-dir data").out, HasSubstr("default: sound"));
  const Finished refused = Run(orreryd + " compact --data-dir data; chmod -R u+w .");
  EXPECT_THAT(refused.err, HasSubstr(is_root ? "belongs to user 0" : "Permission denied"));
  if (!is_root) return;
  EXPECT_EQ(Run("chown -R 7411:7411 data; orreryd compact --data-dir data >/dev/null &&"
                "find data -printf '%U:%G\\n' | sort -u; ls data/worlds/default")
                .out,
            "7411:7411\n00000002.checkpoint\n00000002.log\n");
}

}  // namespace
}  // namespace orrery::test

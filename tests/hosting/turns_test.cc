// Who waits for whom in a server.

#include <gmock/gmock.h>

#include <future>
#include <thread>

#include "support/fake_disk.h"
#include "support/local_server.h"
#include "support/rows.h"

namespace orrery::server {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr char kEndless[] = "SELECT repeat('a', 4000000) LIKE '%' || repeat('a', 2000000) || 'b'";

class Turns : public testing::Test {
 protected:
  Turns() { OrThrow(world.Execute("CREATE COMPONENT P (x f64); SPAWN 3 OF P")); }

  // Runs statements that never end, and gives them once the stats show that they run.
  RunningCall Begin(const std::function<absl::Status()>& call) {
    ended = std::async(std::launch::async, call);
    return AwaitRunning();
  }
  RunningCall BeginLongWrite() {
    return Begin([this] { return world.Execute(std::string("SPAWN P; ") + kEndless).status(); });
  }

  RunningCall AwaitRunning() const {
    while (true) {
      const std::vector<RunningCall> calls = OrThrow(world.Stats()).calls;
      if (!calls.empty() && !calls[0].waiting && calls[0].seconds > 0.05) return calls[0];
      std::this_thread::sleep_for(5ms);
    }
  }

  test::FakeDisk disk;
  test::LocalServer server{{.threads = 1, .data_dir = "/data", .checkpoint_log_bytes = 0}, disk};
  const Client client = server.Connect();
  const RemoteWorld world = OrThrow(client.Open("default"));
  std::future<absl::Status> ended;
};

TEST_F(Turns, ALongWriteHoldsUpNothingButItsWorldAndAnAdminCanCancelIt) {
  const RunningCall call = BeginLongWrite();
  EXPECT_THAT(call.statements, HasSubstr("SPAWN P; SELECT repeat"));
  server.StartUpkeep();

  const WorldStats stats = OrThrow(OrThrow(client.Open("default")).Stats());
  EXPECT_TRUE(stats.stale);
  EXPECT_EQ(stats.entities.alive, 3U);
  EXPECT_EQ(OrThrow(client.Worlds()).at(0).entities, 3U);

  // A drop of the busy world waits, but keeps no other world from being made.
  test::RawStream dropper(server);
  dropper.Send("calls { tag: 1 drop_world { world: 'default' } }");
  OrThrow(
      OrThrow(client.Create("other")).Execute("SPAWN NAMED $n", {{"n", std::string(1000, 'n')}}));
  while (WorldFiles(disk, "/data/worlds/other").Checkpoints().back() == 1) {
    OrThrow(OrThrow(client.Open("other")).Spawn());
    std::this_thread::sleep_for(5ms);
  }
  dropper.Send("calls { tag: 1 abandon: true } calls { tag: 2 list_worlds {} }");
  OrThrow(dropper.Receive());

  OrThrow(world.Cancel(call.id));
  EXPECT_FAILS(ended.get(), kCancelledByAdmin, "left no trace");
  EXPECT_EQ(test::Rows(world, "SELECT count(*)"), "3");
  EXPECT_FALSE(OrThrow(world.Stats()).stale);
  EXPECT_FAILS(world.Cancel(call.id), kInvalidValue, "may have ended");
}

TEST_F(Turns, ALongReadHoldsUpNoWriterEvenOnItsConnection) {
  const auto ignore = [](std::size_t, const Table&) { return absl::OkStatus(); };
  const RunningCall call = Begin([&] { return world.Query(kEndless, {}, ignore).status(); });
  EXPECT_EQ(call.method, "Query");
  OrThrow(world.Spawn());
  OrThrow(world.Cancel(call.id));
  EXPECT_FAILS(ended.get(), kCancelledByAdmin, "an admin");
}

TEST_F(Turns, ACountThatTurnsOutToBeLongGoesOnOutsideTheTurn) {
  OrThrow(world.Execute("CREATE COMPONENT I (n i32) STORAGE sparse; SPAWN 100000 OF P, I"));
  const ComponentId id = OrThrow(world.Describe("I")).id;
  Filter filter;
  for (int i = 0; i < 8000; ++i) filter = std::move(filter) ^ With({id});
  const RunningCall call = Begin([&] { return world.Count(filter).status(); });
  OrThrow(world.Spawn());
  OrThrow(world.Cancel(call.id));
  EXPECT_FAILS(ended.get(), kCancelledByAdmin, "an admin");
}

TEST_F(Turns, AForkThatWaitsIsListedAndCanBeCancelled) {
  const RunningCall running = BeginLongWrite();
  auto fork = std::async(std::launch::async, [&] { return client.Fork("default", "copy"); });
  std::vector<RunningCall> calls;
  while (calls.size() < 2) calls = OrThrow(world.Stats()).calls;
  EXPECT_EQ(calls[1].method, "ForkWorld");
  OrThrow(world.Cancel(calls[1].id));
  EXPECT_FAILS(fork.get(), kCancelledByAdmin, "an admin");
  OrThrow(world.Cancel(running.id));
  EXPECT_FAILS(ended.get(), kCancelledByAdmin, "an admin");
}

TEST_F(Turns, LargeBatchesBehindALongOneDoNotStopTheClientsOtherCalls) {
  Batch large;
  large.Execute("SELECT 1", {{"unused", Bytes(3 << 20)}});
  std::vector<std::future<absl::Status>> senders;
  std::atomic<int> begun = 0;
  const RunningCall running = BeginLongWrite();
  while (senders.size() < 8) {
    senders.push_back(std::async(std::launch::async, [&] {
      Pipeline pipeline = world.OpenPipeline();
      Batch small;
      small.Spawn();
      absl::Status status = pipeline.Send(small);
      ++begun;
      status.Update(pipeline.Send(large));
      while (pipeline.pending() > 0) status.Update(pipeline.Receive().status());
      return status;
    }));
  }
  // Each takes a while, and comes after what the pipelines have sent by then.
  for (int looks = 0; looks < 3; looks += begun == 8 ? 1 : 0)
    EXPECT_TRUE(OrThrow(world.Stats()).stale);
  OrThrow(world.Cancel(running.id));
  EXPECT_FAILS(ended.get(), kCancelledByAdmin, "an admin");
  for (auto& sender : senders) OrThrow(sender.get());
}

TEST_F(Turns, CancellingOneBatchOfAPipelineLeavesTheOthers) {
  std::vector<Batch> batches(3);
  for (Batch& batch : batches) batch.Spawn();
  batches[1].Execute(kEndless);
  Pipeline pipeline = world.OpenPipeline();
  OrThrow(pipeline.Send(batches));
  OrThrow(world.Cancel(AwaitRunning().id));
  EXPECT_EQ(OrThrow(pipeline.Receive()).revision, 2U);
  EXPECT_FAILS(pipeline.Receive(), kCancelledByAdmin, "an admin");
  EXPECT_EQ(OrThrow(pipeline.Receive()).revision, 3U);
}

TEST_F(Turns, AnEndlessTickOfTheClockIsStoppedByAPauseOrByAnAdmin) {
  OrThrow(
      world.Execute("CREATE SYSTEM s { REQUIRE repeat('a', 4000000 + tick) LIKE '%' || repeat('a', "
                    "2000000) || 'b' }"));
  for (const bool by_admin : {false, true}) {
    OrThrow(world.Run(100));
    const RunningCall tick = AwaitRunning();
    EXPECT_EQ(tick.method, "Run");
    OrThrow(by_admin ? world.Cancel(tick.id) : world.Pause());
    EXPECT_EQ(test::Rows(world, "SELECT tick"), "0");
    EXPECT_FALSE(OrThrow(world.Stats()).clock.running);
  }
}

TEST_F(Turns, RunAndPauseGiveUpAtTheirDeadlineAndChangeNothing) {
  const auto while_busy = [&](const std::string& call) {
    const auto hold = [&](Committer&) { return server.world()->queue().serial().HoldTurn(); };
    const std::shared_ptr<void> busy = OrThrow(server.world()->queue().Ask(hold).get());
    return server.Call("timeout_ms: 20 " + call);
  };
  EXPECT_FAILS(while_busy("run { world: 'default' rate: 100 }"), kDeadlineExceeded, "deadline");
  EXPECT_FALSE(OrThrow(world.Stats()).clock.running);
  OrThrow(world.Run(100));
  EXPECT_FAILS(while_busy("pause { world: 'default' }"), kDeadlineExceeded, "deadline");
  for (const std::uint64_t tick = OrThrow(world.Stats()).tick; OrThrow(world.Stats()).tick == tick;)
    std::this_thread::sleep_for(5ms);
}

}  // namespace
}  // namespace orrery::server

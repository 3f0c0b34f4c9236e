// What only a remote world has: several clients, partial structs, and a clock.

#include <thread>

#include "orrery/client.h"
#include "solar_system.h"
#include "support/components.h"
#include "support/process.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

using std::chrono::milliseconds;

class Remote : public testing::Test {
 protected:
  void AwaitRevision(std::uint64_t revision) const {
    while (OrThrow(world.Revision()) < revision) std::this_thread::sleep_for(milliseconds(2));
  }

  ServerProcess server;
  Client client = OrThrow(Connect(server.address()));
  RemoteWorld world = OrThrow(client.Open("default"));
};

TEST_F(Remote, TheSolarSystemHasThePublishedEnergiesAndOneHashEmbeddedOrRemote) {
  World embedded;
  for (const auto& energy :
       {solar_system::Simulate(world, 1000), solar_system::Simulate(embedded, 1000)}) {
    EXPECT_NEAR(energy.before, -0.169075164, 5e-10);
    EXPECT_NEAR(energy.after, -0.169087605, 5e-10);
  }
  EXPECT_EQ(OrThrow(world.Hash()), embedded.Hash());
}

TEST_F(Remote, WorldsAreCreatedForkedListedAndDropped) {
  const RemoteWorld a = OrThrow(client.Create("a", 5));
  OrThrow(a.Spawn(Health{1}));
  const RemoteWorld b = OrThrow(client.Fork("a", "b"));
  EXPECT_EQ(Rows(a, "SELECT random()"), Rows(b, "SELECT random()"));
  OrThrow(b.Execute("DESTROY ALL"));
  EXPECT_FAILS(client.Create("b"), kAlreadyExists, "named b");
  EXPECT_FAILS(client.Create("../up"), kInvalidValue, "can't name a world");
  EXPECT_FAILS(client.Open("defualt"), kWorldNotFound, "did you mean default?");
  const std::vector<WorldInfo> worlds = OrThrow(client.Worlds());
  ASSERT_EQ(worlds.size(), 3U);
  EXPECT_TRUE(worlds[0].name == "a" && worlds[0].entities == 1 && worlds[1].entities == 0 &&
              worlds[1].seed == 5);
  OrThrow(client.Drop("a"));
  EXPECT_FAILS(a.Spawn(), kWorldNotFound, "no world named a");
  const RemoteWorld reborn = OrThrow(client.Create("a"));
  EXPECT_FAILS(a.Destroy(OrThrow(reborn.Spawn())), kEpochChanged, "Open it again");
}

TEST_F(Remote, AStructWithANarrowerNumberGoesOnWhileTheValuesFit) {
  const Entity e = OrThrow(world.Spawn(Position{1, 2}, Health{7}));
  Replica replica = OrThrow(world.Replicate("SELECT Health"));
  OrThrow(world.Execute(
      "ALTER COMPONENT Health CHANGE points i64; ALTER COMPONENT Position CHANGE y f64"));
  OrThrow(world.Set(e, Health{-8}));
  OrThrow(world.SpawnMany(std::vector<Health>(5000, {3})));
  OrThrow(world.Each([](Health& health, Position& position) { position.y = health.points *= 2; }));
  EXPECT_EQ(Rows(world, "SELECT Position.y, Health.points"), "-16.0, -16");
  EXPECT_EQ(OrThrow(world.Get<Health>(e)).points, -16);
  const auto sum_in_replica = [&]() -> absl::StatusOr<int> {
    int sum = 0;
    OrThrow(replica.WaitFor(world.LastRevision()));
    const absl::Status status = replica.Each([&](const Health& health) { sum += health.points; });
    return status.ok() ? absl::StatusOr<int>(sum) : status;
  };
  EXPECT_EQ(OrThrow(sum_in_replica()), 14'984);

  OrThrow(world.Execute("UPDATE Health.points = 2147483648, Position.y = 0.1"));
  EXPECT_EQ(OrThrow(world.Get<Position>(e)).y, 0.1F);
  OrThrow(world.Each([](Position& position) { position.x = 4; }));
  OrThrow(world.Set(e, OrThrow(world.Get<Position>(e))));
  EXPECT_EQ(Rows(world, "SELECT Position"), "4.0, 0.1");
  EXPECT_FAILS(world.Get<Health>(e), kSchemaMismatch, "its value 2147483648 doesn't fit i32");
  EXPECT_FAILS(world.Each([](const Health&) {}), kSchemaMismatch, "Health.points is i64");
  EXPECT_FAILS(sum_in_replica(), kSchemaMismatch, "doesn't fit i32");
  OrThrow(world.Execute("UPDATE Position.y = 1e39"));
  EXPECT_FAILS(world.Get<Position>(e), kSchemaMismatch, "doesn't fit f32");
}

TEST_F(Remote, AStructMayHaveFewerFieldsButNotOthers) {
  OrThrow(world.Execute("CREATE COMPONENT Position (x f32, z f32 = 7, y f32)"));
  const Entity e = OrThrow(world.Spawn(Position{1, 2}));
  OrThrow(world.Execute("UPDATE Position.z = Position.z + 1"));
  OrThrow(world.Set(e, Position{3, 4}));
  OrThrow(world.Each([](Position& p) { p.x += 2; }));
  EXPECT_EQ(Rows(world, "SELECT Position"), "5.0, 8.0, 4.0");
  OrThrow(world.Execute("ALTER COMPONENT Position CHANGE y i64"));
  EXPECT_FAILS(world.Set(e, Position{}), kSchemaMismatch, "Position.y is i64");
  OrThrow(world.Execute("ALTER COMPONENT Position DROP y"));
  EXPECT_FAILS(world.Get<Position>(e), kSchemaMismatch, "no field y");
  EXPECT_FAILS(world.Spawn(std::vector<int>()), kInvalidRequest, "no ORRERY_COMPONENT");
}

TEST_F(Remote, AnEachThatWritesIsAbortedOnlyIfWhatItReadHasChanged) {
  const Entity e = OrThrow(world.Spawn(Position{}, Velocity{1, 1}, Health{}));
  const auto move_while = [&](auto value) {
    return world.Each([&](Position& p, const Velocity& v) {
      p.x += v.x;
      OrThrow(world.Set(e, value));
    });
  };
  EXPECT_TRUE(move_while(Health{5}).ok());
  EXPECT_FAILS(move_while(Velocity{9, 9}), kConflict, "nothing was written");
  EXPECT_EQ(OrThrow(world.Get<Position>(e)).x, 1);
}

TEST_F(Remote, AReadSeesOneRevisionHoweverSlowItIsAndHoldsUpNoWriter) {
  OrThrow(world.Execute("CREATE COMPONENT Health (points i32); SPAWN 3000000 OF Health"));
  std::uint64_t rows = 0;
  std::int64_t sum = 0;
  OrThrow(world.Each([&](const Health& health) {
    if (rows++ % 1'000'000 == 0) OrThrow(world.Execute("UPDATE Health.points = Health.points + 1"));
    sum += health.points;
  }));
  EXPECT_EQ(rows, 3'000'000U);
  EXPECT_EQ(sum, 0);
}

TEST_F(Remote, ManyThreadsShareOneWorld) {
  OrThrow(world.Spawn(Health{0}));
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([&] {
      for (int n = 0; n < 100; ++n)
        OrThrow(world.Execute("UPDATE Health.points = Health.points + 1"));
    });
  }
  threads.clear();
  EXPECT_EQ(Rows(world, "SELECT Health"), "800");
}

TEST_F(Remote, APipelineOfLargeRequestsAndRepliesDoesNotJam) {
  Batch batch;
  batch.Execute("SELECT $s, $s", {{"s", std::string(200'000, 'x')}});
  Pipeline pipeline = world.OpenPipeline();
  for (int i = 0; i < 200; ++i) OrThrow(pipeline.Send(batch));
  while (pipeline.pending() > 0)
    ASSERT_EQ(OrThrow(pipeline.Receive()).statements.at(0).rows.size(), 1U);
}

TEST_F(Remote, ARequestIdServesOneWrite) {
  Batch batch;
  batch.Spawn(Health{1});
  batch.SetRequestId("once");
  EXPECT_EQ(OrThrow(world.Apply(batch)).revision, 1U);
  EXPECT_EQ(OrThrow(world.Apply(batch)).spawned, std::vector{Entity(0, 1)});
  batch.Spawn();
  EXPECT_FAILS(world.Apply(batch), kInvalidRequest, "already used for another write");
  EXPECT_EQ(OrThrow(world.Count()), 1U);
}

TEST_F(Remote, ARunningWorldTicksUntilItIsPausedOrASystemFails) {
  OrThrow(world.Execute(
      "CREATE RESOURCE Time (t f64); CREATE SYSTEM clock { UPDATE Time.t = Time.t + dt }"));
  EXPECT_FAILS(world.Run(0), kInvalidValue, "rate");
  OrThrow(world.Run(256));
  AwaitRevision(10);
  OrThrow(world.Pause());
  const std::uint64_t paused_at = world.LastRevision();
  EXPECT_EQ(Rows(world, "SELECT Time.t * 256 = tick"), "true");
  EXPECT_EQ(OrThrow(world.Revision()), paused_at);

  OrThrow(world.Execute("CREATE SYSTEM limit { REQUIRE tick < $n }", {{"n", paused_at + 5}}));
  OrThrow(world.Run(1000, 1));
  while (OrThrow(world.Stats()).clock.running) std::this_thread::sleep_for(milliseconds(2));
  const WorldStats stats = OrThrow(world.Stats());
  EXPECT_EQ(stats.tick, paused_at + 5);
  EXPECT_EQ(stats.failure.value().system, "limit");
}

TEST_F(Remote, AWorldThatCantKeepItsRateSaysSoAndStillServes) {
  OrThrow(
      world.Execute("CREATE COMPONENT X (x f64); SPAWN 100000 OF X; CREATE SYSTEM s { UPDATE X.x = "
                    "sin(X.x + 1) }"));
  OrThrow(world.Run(1'000'000));
  AwaitRevision(5);
  for (int i = 0; i < 20; ++i) OrThrow(world.Spawn(Health{}));
  const ClockStats clock = OrThrow(world.Stats()).clock;
  EXPECT_TRUE(clock.running && clock.behind && clock.overruns > 0 &&
              clock.measured_rate < clock.rate);
  OrThrow(client.Drop("default"));
}

}  // namespace
}  // namespace orrery::test

#include "conformance/fixture.h"

namespace orrery::test {
namespace {

CONFORMANCE_SUITE(ConformanceBatches);

TYPED_TEST(ConformanceBatches, LaterStepsCanNameWhatEarlierOnesSpawn) {
  auto& world = this->host.world;
  OrThrow(world.Destroy(OrThrow(world.Spawn())));
  Batch batch;
  const Entity root = batch.Spawn(Parent{});
  const Entity child = batch.Spawn(Parent{root});
  const Entity grandchild = batch.Spawn(Parent{child});
  batch.Add(child, Health{1});
  batch.SetName(grandchild, "last");
  batch.Execute(
      "UPDATE Health.points = 9 WHERE id = $e; SELECT @last->Parent.entity->Health.points",
      {{"e", child}});
  const BatchResult result = OrThrow(world.Apply(batch));
  EXPECT_EQ(result.revision, 3U);
  EXPECT_EQ(result.Resolve(root), Entity(0, 2));
  EXPECT_EQ(OrThrow(world.template Get<Parent>(result.Resolve(child))).entity, Entity(0, 2));
  EXPECT_EQ(Spell(result.statements.at(1).rows), "9");

  Batch stray;
  stray.Spawn(Parent{child});
  EXPECT_FAILS(world.Apply(stray), kEntityNotFound, "placeholder");
}

TYPED_TEST(ConformanceBatches, AFailedBatchLeavesNoTrace) {
  auto& world = this->host.world;
  const std::vector<Entity> all = OrThrow(world.SpawnMany(std::vector<Label>(4, {"old"})));
  OrThrow(world.Destroy(all[3]));
  OrThrow(world.SetName(all[0], "first"));
  const char* observe = "SELECT id, name, Label, random()";
  const std::string before = Rows(world, observe);

  Batch batch;
  batch.Destroy(all[0]);
  batch.Set(all[1], Label{"new"});
  batch.Spawn(Label{"spawned"});
  batch.Add(all[2], Health{});
  batch.Execute("CREATE COMPONENT Extra; SPAWN 5000 OF Extra");
  batch.Destroy(all[3]);
  EXPECT_FAILS(world.Apply(batch), kEntityNotFound, "3v1");

  EXPECT_EQ(Rows(world, observe), before);
  EXPECT_EQ(OrThrow(world.Describe()).components.size(), 1U);
  EXPECT_EQ(OrThrow(world.Revision()), 3U);
  EXPECT_EQ(OrThrow(world.Spawn(Health{})), Entity(3, 2));
  EXPECT_EQ(OrThrow(world.Spawn()), Entity(4, 1));
}

TYPED_TEST(ConformanceBatches, ABatchOfAnySizeIsAtomic) {
  auto& world = this->host.world;
  Batch batch;
  const std::vector<Entity> all =
      batch.SpawnMany(std::vector<Label>(90, {std::string(1 << 20, 'x')}));
  for (int i = 0; i < 100'000; ++i) batch.Set(all[i % all.size()], Health{i});
  Batch failing = batch;
  failing.Destroy(Entity(1'000, 1));
  EXPECT_FAILS(world.Apply(failing), kEntityNotFound, "1000v1");
  EXPECT_EQ(OrThrow(world.Count(Filter())), 0U);
  EXPECT_EQ(OrThrow(world.Apply(batch)).added, 90U);
  EXPECT_EQ(Rows(world, "SELECT count(*), max(Health.points), min(length(Label.text))"),
            "90, 99999, 1048576");
  EXPECT_EQ(OrThrow(world.Revision()), 1U);
}

TYPED_TEST(ConformanceBatches, ABatchMayRequireARevision) {
  auto& world = this->host.world;
  Batch batch;
  batch.Spawn();
  batch.RequireRevision(0);
  EXPECT_TRUE(world.Apply(batch).ok());
  const absl::Status again = world.Apply(batch).status();
  EXPECT_FAILS(again, kConflict, "at revision 1, not 0");
  EXPECT_EQ(again.code(), absl::StatusCode::kAborted);
}

TYPED_TEST(ConformanceBatches, ADryRunReportsAndChangesNothing) {
  auto& world = this->host.world;
  OrThrow(world.Spawn(Position{1, 1}, Velocity{1, 1}));
  Batch batch;
  batch.Spawn(Health{});
  batch.Execute("UPDATE Position = Position + Velocity");
  batch.DryRun();
  const BatchResult result = OrThrow(world.Apply(batch));
  EXPECT_EQ(result.statements.at(0).touched, 1U);
  EXPECT_EQ(result.revision, 1U);
  EXPECT_EQ(Rows(world, "SELECT id, Position?"), "@0v1, 1.0, 1.0");
  EXPECT_EQ(OrThrow(world.Spawn(Health{})), result.spawned.at(0));
}

TYPED_TEST(ConformanceBatches, DeadEntitiesAreSkippedAndCountedOnRequest) {
  auto& world = this->host.world;
  const std::vector<Entity> all = OrThrow(world.SpawnMany(std::vector<Health>(2)));
  OrThrow(world.Destroy(all[0]));
  Batch batch;
  for (const Entity e : all) batch.Set(e, Health{1});
  batch.Destroy(all[0]);
  batch.SkipDeadEntities();
  EXPECT_EQ(OrThrow(world.Apply(batch)).skipped, 2U);
  EXPECT_EQ(Rows(world, "SELECT id, Health"), "@1v1, 1");
}

TYPED_TEST(ConformanceBatches, AnAbsurdCountIsRefusedAtOnce) {
  auto& world = this->host.world;
  EXPECT_FAILS(world.Execute("SPAWN 4000000000"), kLimitExceeded, "at most");
  EXPECT_FAILS(world.Execute("CREATE COMPONENT Big (a f64[8000]); SPAWN 1000000000 OF Big"),
               kOutOfMemory, "--max-memory");
  EXPECT_FAILS(world.SpawnMany(~std::size_t{0}, {}), kLimitExceeded, "at most");
}

TYPED_TEST(ConformanceBatches, ALargeResultOfAWriteComesWhole) {
  const auto results = OrThrow(
      this->host.world.Execute("CREATE COMPONENT N (n i64, s string); SPAWN 100000 OF N {n: index, "
                               "s: 's' || index}; SELECT N, nullif(N.n, 70000)"));
  EXPECT_EQ(results.at(1).spawned.size(), 100'000U);
  EXPECT_EQ(results.at(1).touched, 100'000U);
  ASSERT_EQ(results.at(2).rows.size(), 100'000U);
  EXPECT_THAT(results[2].rows.Row(70'000),
              testing::ElementsAre(Value(70'000), Value("s70000"), Value()));
  EXPECT_EQ(results[2].rows.Row(99'999)[2], Value(99'999));
}

}  // namespace
}  // namespace orrery::test

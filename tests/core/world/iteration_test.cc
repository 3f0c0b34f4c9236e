#include <atomic>
#include <thread>

#include "support/components.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

std::vector<Entity> SpawnCounting(World& world, int count) {
  std::vector<Health> health(count);
  for (int i = 0; i < count; ++i) health[i].points = i;
  return OrThrow(world.SpawnMany(health));
}

TEST(Iteration, TheWorldRefusesStructuralChangeMeanwhile) {
  World world;
  const Entity e = OrThrow(world.Spawn(Position{}, Health{}));
  OrThrow(world.Each([&](Position&) {
    EXPECT_TRUE(world.Stats().locked);
    EXPECT_FAILS(world.Spawn(), kLocked, "use Defer");
    EXPECT_FAILS(world.Destroy(e), kLocked, "iterated");
    EXPECT_FAILS(world.Remove<Health>(e), kLocked, "iterated");
    EXPECT_FAILS(world.Set(e, Frozen{}), kLocked, "iterated");
    EXPECT_FAILS(world.Execute("DESTROY ALL"), kLocked, "iterated");
    EXPECT_FAILS(world.Tick(1), kLocked, "iterated");
    EXPECT_FAILS(world.View(), kLocked, "writes");
    EXPECT_FAILS(world.Fork(), kLocked, "writes");
    EXPECT_EQ(OrThrow(world.Set(e, Health{1})), SetResult::kUpdated);
    EXPECT_EQ(Rows(world, "SELECT Health"), "1");
  }));
  OrThrow(world.Each([&](const Position&) { EXPECT_TRUE(world.View().ok()); }));
  EXPECT_FALSE(world.Stats().locked);
}

TEST(Iteration, AWalkSeesASetOnAPageThatAViewSharesAndTheViewDoesNot) {
  World world;
  const std::vector<Entity> all = SpawnCounting(world, 4);
  const View view = OrThrow(world.View());
  std::vector<int> seen;
  OrThrow(world.Each([&](Entity e, const Health& health) {
    seen.push_back(health.points);
    if (e == all[1]) OrThrow(world.Set(all[3], Health{30}));
  }));
  EXPECT_THAT(seen, testing::ElementsAre(0, 1, 2, 30));
  EXPECT_EQ(view.Find<Health>(all[3])->points, 3);
}

TEST(Iteration, ACursorStepsAndCountsAndUnlocksWhenItEnds) {
  World world;
  const std::vector<Entity> all = SpawnCounting(world, 10'000);
  OrThrow(world.Add(all[9'999], Label{"x"}));
  auto cursor = OrThrow(world.Iterate<Health, const Label*>());
  EXPECT_EQ(cursor.Count(), 10'000U);
  ASSERT_TRUE(cursor.Next());
  EXPECT_EQ(cursor.Get<Label>(), nullptr);
  ASSERT_TRUE(cursor.Step(9'000));
  EXPECT_EQ(cursor.entity(), all[9'000]);
  cursor.Get<Health>().points = -1;
  ASSERT_TRUE(cursor.Step(999));
  EXPECT_EQ(cursor.Get<Label>()->text, "x");
  EXPECT_TRUE(world.Stats().locked);
  EXPECT_FALSE(cursor.Next());
  EXPECT_FALSE(cursor.Next());
  OrThrow(world.Destroy(all[0]));
  EXPECT_EQ(cursor.Count(), 10'000U);
  EXPECT_EQ(world.Find<Health>(all[9'000])->points, -1);
}

TEST(Iteration, EachByIdRefusesASetThatItWouldWriteOver) {
  World world;
  const Entity e = OrThrow(world.Spawn(Health{}));
  OrThrow(world.Each(Filter(), {OrThrow(world.Register<Health>())}, [&](Entity, std::span<Record>) {
    EXPECT_FAILS(world.Set(e, Health{1}), kLocked, "as a record");
  }));
  EXPECT_TRUE(world.Set(e, Health{1}).ok());
}

TEST(Iteration, ACursorThatIsLeftEarlyUnlocks) {
  World world;
  SpawnCounting(world, 3);
  EXPECT_TRUE(OrThrow(world.Iterate<const Health>()).Next());
  EXPECT_TRUE(world.Spawn().ok());
}

TEST(Iteration, SpansCoverEveryRowOnce) {
  World world;
  const std::vector<Entity> all = SpawnCounting(world, 5'000);
  OrThrow(world.Add(all[0], Position{}));
  std::vector<std::size_t> sizes;
  OrThrow(world.EachSpan([&](std::span<const Entity> entities, std::span<const Health> health,
                             std::optional<std::span<Position>> positions) {
    sizes.push_back(health.size());
    EXPECT_EQ(entities.back(), all[health.back().points]);
    if (positions.has_value()) positions->front().x = 5;
    EXPECT_FAILS(world.Set(all[1], Health{}), kLocked, "EachSpan has it as const");
  }));
  EXPECT_THAT(sizes, testing::ElementsAre(4096, 903, 1));
  EXPECT_EQ(world.Find<Position>(all[0])->x, 5);
}

TEST(Iteration, BatchesFromAParallelIterationApplyInRowOrder) {
  World world({.threads = 4});
  SpawnCounting(world, 20'000);
  OrThrow(world.Register<Parent>());
  std::atomic<int> refused = 0;
  OrThrow(world.ParallelEach([&](Entity e, Health& health) {
    if (health.points++ % 100 != 0) return;
    refused += ReasonOf(world.Set(e, Health{}).status()) == Reason::kLocked;
    Batch batch;
    batch.Spawn(Parent{e});
    world.Defer(std::move(batch));
  }));
  OrThrow(world.Flush());
  EXPECT_EQ(refused, 200);
  int expected = 0;
  OrThrow(world.Each(
      [&](const Parent& parent) { EXPECT_EQ(parent.entity.index(), 100U * expected++); }));
  EXPECT_EQ(expected, 200);
  EXPECT_EQ(Rows(world, "SELECT min(Health.points), max(Health.points)"), "1, 20000");
}

TEST(Views, AViewStaysAsItWasWhileOtherThreadsReadIt) {
  World world;
  OrThrow(
      world.Execute("CREATE COMPONENT Position (y f32, x f32); SPAWN 20000 OF Position {x: 1}"));
  const View view = OrThrow(world.View());
  std::vector<std::jthread> readers;
  for (int i = 0; i < 3; ++i) {
    readers.emplace_back([view] {
      float sum = 0;
      OrThrow(view.Each([&](const Position& p) { sum += p.x; }));
      EXPECT_EQ(sum, 20'000);
      EXPECT_EQ(Rows(view, "SELECT sum(Position.x)"), "20000.0");
    });
  }
  OrThrow(world.Execute("UPDATE Position = Position + 1; DESTROY WHERE random() < 0.5"));
  world = World();
  readers.clear();
  EXPECT_EQ(view.Revision(), 1U);
  EXPECT_FAILS(view.Execute("SPAWN"), kReadOnly, "writes");
}

TEST(Views, ACopyTakesNoPagesUntilTheyDiffer) {
  World world;
  const std::vector<Entity> all = SpawnCounting(world, 100'000);
  const std::size_t before = MemoryInUse();
  World fork = OrThrow(world.Fork());
  EXPECT_EQ(MemoryInUse(), before);
  fork.FindMutable<Health>(all[5])->points = -5;
  EXPECT_NEAR(MemoryInUse() - before, 4096 * sizeof(Health), 100);
  EXPECT_EQ(world.Find<Health>(all[5])->points, 5);
  EXPECT_NE(fork.Hash(), world.Hash());
}

TEST(Views, AnUpdateInPlaceSparesAViewsPages) {
  World world;
  OrThrow(world.Execute("CREATE COMPONENT P (x f32, y f32); SPAWN 10000 OF P; UPDATE P = P + 1"));
  const View view = OrThrow(world.View());
  OrThrow(world.Execute("UPDATE P = P + 1"));
  OrThrow(world.Execute("UPDATE P = P + 1"));
  EXPECT_EQ(Rows(view, "SELECT min(P), max(P)"), "1.0, 1.0, 1.0, 1.0");
  EXPECT_EQ(Rows(world, "SELECT min(P), max(P)"), "3.0, 3.0, 3.0, 3.0");
}

}  // namespace
}  // namespace orrery::test

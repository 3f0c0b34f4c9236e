#include <sstream>

#include "orrery/internal/result_copy.h"
#include "support/churn.h"
#include "support/components.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

TEST(Watch, ACopyEqualsItsQueryWhateverIsWrittenAndHoweverSeldomItLooks) {
  for (unsigned seed = 1; seed <= 2; ++seed) {
    std::mt19937 random(seed);
    World world;
    OrThrow(world.Execute(kChurnWorld));
    std::vector<Watcher> watchers;
    for (const std::string& query : ChurnQueries())
      watchers.push_back(OrThrow(world.Watch(query, {}, {.changed_fields = seed == 2})));
    std::vector<internal::ResultCopy> copies(watchers.size());
    for (int round = 0; round < 120; ++round) {
      const std::string script = RandomWrite(random);
      const Reason reason =
          ReasonOf(round % 9 == 0 ? world.Tick(1) : world.Execute(script).status());
      ASSERT_NE(reason, Reason::kInvalidStatement) << script;
      for (std::size_t i = 0; i < watchers.size(); ++i) {
        if (random() % 3 == 0) continue;
        const std::string& query = ChurnQueries()[i];
        const std::string before = Canonical(query, *copies[i].rows());
        const WatchUpdate update = OrThrow(watchers[i].Next());
        copies[i].Apply(update);
        const std::string after = Canonical(query, *copies[i].rows());
        ASSERT_EQ(after, Canonical(query, OrThrow(world.Execute(query))[0].rows))
            << "seed " << seed << ", round " << round << ": " << query;
        ASSERT_TRUE(update.reset || update.empty() == (before == after)) << query;
      }
    }
    EXPECT_GT(world.Revision(), 80);
  }
}

TEST(Watch, ItWaitsOutATickAndEndsWithItsWorld) {
  std::optional<World> world(std::in_place);
  Watcher watcher = OrThrow(world->Watch("SELECT tick"));
  OrThrow(world->AddSystem("peek", [&](World&, double) {
    EXPECT_FAILS(watcher.Next(), kLocked, "during a tick");
    return absl::OkStatus();
  }));
  OrThrow(world->Tick(1));
  EXPECT_EQ(Spell(OrThrow(watcher.Next()).enter), "1");
  world.reset();
  EXPECT_FAILS(watcher.Next(), kWorldNotFound, "is gone");
}

TEST(Watch, ItSeesWhatCppWritesInPlace) {
  World world;
  const std::vector<Entity> e = OrThrow(world.SpawnMany(std::vector<Position>(9000)));
  Watcher watcher = OrThrow(world.Watch("SELECT Position.x"));
  OrThrow(watcher.Next());
  OrThrow(world.Each([&](Entity entity, Position& p) { p.x = entity == e[5000] ? 1 : 0; }));
  EXPECT_EQ(Spell(OrThrow(watcher.Next()).change), "@5000v1, 1.0");
  world.FindMutable<Position>(e[7])->x = 2;
  EXPECT_EQ(Spell(OrThrow(watcher.Next()).change), "@7v1, 2.0");
}

TEST(Diff, ItFindsEachWayInWhichAForkHasParted) {
  World left;
  OrThrow(left.Execute(kChurnWorld));
  World right = OrThrow(left.Fork());
  EXPECT_TRUE(OrThrow(Diff(left, right)).equal());
  OrThrow(
      right.Execute("UPDATE P.x = 77 WHERE P.key = 5001; DESTROY WHERE P.key = 1; ADD S WHERE "
                    "P.key = 2; UPDATE Limit.x = 6; CREATE COMPONENT New"));
  OrThrow(left.SetName(Entity(9, 1), "nine"));

  std::vector<Difference> rows;
  const WorldDiff diff = OrThrow(Diff(left, right, [&](const Difference& one) {
    rows.push_back(one);
    return absl::OkStatus();
  }));
  EXPECT_THAT(rows, UnorderedElementsAre(
                        Difference{Difference::Kind::kField, "P.x", Entity(5002, 1), 1, 77},
                        Difference{Difference::Kind::kEntity, "", Entity(2, 1), true, false},
                        Difference{Difference::Kind::kComponent, "S", Entity(3, 1), false, true},
                        Difference{Difference::Kind::kName, "", Entity(9, 1), "nine", {}}));
  EXPECT_THAT(diff.resources,
              ElementsAre(Difference{Difference::Kind::kResource, "Limit.x", {}, 5, 6}));
  EXPECT_EQ(diff.counts.size(), 4);
  ASSERT_EQ(diff.right.components.size(), 1);
  EXPECT_EQ(diff.right.components[0].schema.name, "New");
  EXPECT_TRUE(diff.left.components.empty());
}

TEST(Diff, SkippingSharedPagesChangesNothingAndEqualMeansTheSameHash) {
  std::mt19937 random(3);
  World left;
  OrThrow(left.Execute(kChurnWorld));
  for (int round = 0; round < 15; ++round) {
    World right = OrThrow(left.Fork());
    right.Execute(RandomWrite(random)).IgnoreError();
    std::stringstream file;
    OrThrow(right.Save(file));
    const WorldDiff diff = OrThrow(Diff(left, right));
    EXPECT_EQ(diff.counts, OrThrow(Diff(left, OrThrow(World::Load(file)))).counts) << round;
    EXPECT_EQ(diff.equal(), left.Hash() == right.Hash()) << round;
    left = std::move(right);
  }
}

}  // namespace
}  // namespace orrery::test

// Storages, isotopes and housekeeping.

#include "conformance/fixture.h"
#include "support/farm.h"

namespace orrery::test {
namespace {

using testing::ElementsAre;

CONFORMANCE_SUITE(ConformanceStorage);

TYPED_TEST(ConformanceStorage, AQueryJoinsAnyMixAndSideComponentsMoveNoRow) {
  auto& world = this->host.world;
  const std::vector<Entity> all =
      OrThrow(world.SpawnMany(std::vector<Position>(4), std::vector<Rank>(4, {7})));
  OrThrow(world.Add(all[2], Burning{3, "lightning, which is too long to be inline"}, Marked{}));
  OrThrow(world.Add(all[0], Burning{1, "a match"}));
  OrThrow(world.template Remove<Rank>(all[3]));
  EXPECT_EQ(OrThrow(world.Entities()), all);
  OrThrow(world.Each(
      [](Position& p, Burning& fire, const Rank& rank) { p.x = fire.ticks++ * rank.level; }));
  EXPECT_EQ(Rows(world, "SELECT Position.x, Burning?.ticks, has(Marked), Rank?.level"),
            "7.0, 2, false, 7 | 0.0, NULL, false, 7 | 21.0, 4, true, 7 | 0.0, NULL, false, NULL");
  EXPECT_THAT(OrThrow(world.Entities(With<Burning>() ^ With<Rank>())), ElementsAre(all[1]));
  EXPECT_EQ(OrThrow(world.Count(With<Marked>() || Without<Rank>())), 2);
  EXPECT_EQ(Rows(world,
                 "ADD Burning {ticks: 9}; REMOVE Marked; UPDATE Rank.level = Burning.ticks; SELECT "
                 "Rank WITHOUT Marked"),
            "2 | 9 | 4");
  EXPECT_EQ(OrThrow(world.Components(all[0])).size(), 3);
  EXPECT_EQ(OrThrow(world.Stats()).archetypes.size(), 1);
}

TYPED_TEST(ConformanceStorage, TheStorageChangesNoResultAndNoHash) {
  std::vector<std::pair<std::string, std::uint64_t>> outcomes;
  for (const std::string storage : {"table", "sparse", "indexed"}) {
    TypeParam host;
    OrThrow(host.world.Execute(
        "CREATE COMPONENT A (n i32, s string = 'x') STORAGE " + storage +
        "; CREATE COMPONENT T STORAGE " + storage +
        "; CREATE COMPONENT B (f f32); SPAWN 9000 OF A {n: index}, B; ADD T WHERE A.n % 3 = 0;"
        "REMOVE A WHERE A.n % 5 = 0; UPDATE A.s = A.s || A.n, B.f = random() WITH T;"
        "ALTER COMPONENT A ADD extra u8 = 4; ALTER COMPONENT T ADD weight f32 = 1"));
    EXPECT_FAILS(host.world.Execute("DESTROY WITH T; REMOVE A; SPAWN 5000 OF A, T; REQUIRE false"),
                 kRequireFailed, "");
    outcomes.emplace_back(Rows(host.world, "SELECT * WITH A XOR T ORDER BY id LIMIT 50"),
                          OrThrow(host.world.Hash()));
  }
  EXPECT_THAT(outcomes, testing::Each(outcomes[0]));
  EXPECT_THAT(
      outcomes[0].first,
      testing::StartsWith("@0v1, NULL, NULL, NULL, NULL, 0.0, 1.0 | @1v1, NULL, 1, 'x', 4"));
}

TYPED_TEST(ConformanceStorage, AnEntityHasOneIsotopeForEachDiscriminant) {
  auto& world = this->host.world;
  const Entity ship = OrThrow(world.Spawn(Isotope{3, Cargo{30}}, Isotope{10, Cargo{100}}));
  const Entity boat = OrThrow(world.Spawn(Isotope{3, Cargo{1}}, Rank{3}));
  EXPECT_EQ(OrThrow(world.Set(boat, Isotope{4, Cargo{2}})), SetResult::kAdded);
  OrThrow(world.Each(With<Cargo>(3), [](Cargo& cargo) { cargo.tons += 1; }));
  EXPECT_EQ(OrThrow(world.template Get<Cargo>(ship, 3)).tons, 31);
  EXPECT_THAT(OrThrow(world.template Isotopes<Cargo>(ship)),
              ElementsAre(testing::Key(3), testing::Key(10)));
  EXPECT_THAT(OrThrow(world.Entities(With<Cargo>() && Without<Cargo>(10))), ElementsAre(boat));
  EXPECT_FALSE(OrThrow(world.template Has<Cargo>(ship, 99)));
  EXPECT_FAILS(world.template Get<Cargo>(ship, 99), kComponentNotFound, "has no Cargo[99]");
  EXPECT_FAILS(world.template Get<Cargo>(ship), kInvalidRequest, "say which one");
  EXPECT_FAILS(world.Add(ship, Cargo{}), kInvalidRequest, "say which one");
  EXPECT_FAILS(world.Each([](const Cargo&) {}), kInvalidRequest, "say which one");
  EXPECT_FAILS(world.Add(ship, Isotope{1, Rank{}}), kInvalidRequest, "not an ISOTOPE");
  EXPECT_EQ(Rows(world,
                 "SELECT Cargo[3].tons, Cargo[2 * $k]?.tons, Cargo[Rank?.level + 1].tons, "
                 "has(Cargo[77]) ORDER BY id",
                 {{"k", 5}}),
            "31.0, 100.0, NULL, false | 2.0, NULL, 2.0, false");
  OrThrow(world.template Remove<Cargo>(ship, 10));
  OrThrow(world.template Remove<Cargo>(boat));
  EXPECT_EQ(
      Rows(world,
           "ADD Cargo[5] {tons: 5} WITHOUT Cargo; UPDATE Cargo[5].tons = 6; SELECT * ORDER BY id"),
      "@0v1, NULL, 31.0, NULL, NULL | @1v1, NULL, NULL, 6.0, 3");
}

TYPED_TEST(ConformanceStorage, ARecycledSlotInheritsNothingAndAFailedBatchNoIsotope) {
  auto& world = this->host.world;
  OrThrow(
      world.Execute("CREATE COMPONENT Buff (n u8) ISOTOPE STORAGE sparse; SPAWN Buff[1], Buff[2]"));
  OrThrow(world.Add(Entity(0, 1), Burning{}, Rank{}, Marked{}));
  EXPECT_EQ(Rows(world, "DESTROY ALL; SPAWN; SELECT *, has(Buff)"), "@0v2, NULL, false");
  EXPECT_FAILS(world.Execute("ADD Buff[3]; REQUIRE false"), kRequireFailed, "");
  OrThrow(world.Execute("CREATE SYSTEM s { ADD Buff[tick + 10], Buff[tick + 20] WHERE false }"));
  OrThrow(world.Tick(1));
  OrThrow(world.Execute("DROP SYSTEM s"));
  EXPECT_THAT(OrThrow(world.Describe("Buff")).isotopes,
              ElementsAre(testing::Key(1), testing::Key(2)));
  EXPECT_EQ(Rows(world, "ADD Buff[4] {n: 4}; ALTER COMPONENT Buff ADD m u8 = 5; SELECT Buff[4]"),
            "4, 5");
  EXPECT_FAILS(world.Execute("CREATE COMPONENT \"Buff[9]\""), kAlreadyExists, "isotope of Buff");
  EXPECT_EQ(Rows(world, "DROP COMPONENT Buff; SELECT *"), "@0v2, NULL");
}

TYPED_TEST(ConformanceStorage, RearrangingChangesOnlyTheOrderOfRows) {
  auto& world = this->host.world;
  OrThrow(world.Spawn(Position{}, Energy{}, Child{}, Burning{}));
  OrThrow(
      world.Execute("DESTROY ALL; SPAWN 9000 OF Position {x: random(), y: index}, Energy, Child, "
                    "Burning {ticks: index};"
                    "UPDATE Child.parent = @1v1 WHERE Position.y > 8990"));
  const std::uint64_t since = OrThrow(world.Revision());
  OrThrow(world.Set(Entity(5, 1), Energy{1}));
  const std::uint64_t hash = OrThrow(world.Hash());
  const std::string draws = Rows(world, "SELECT random()");
  OrThrow(world.Execute("REARRANGE WITH Position BY morton(Position) DESC"));
  EXPECT_EQ(Rows(world, "SELECT id"),
            Rows(world, "SELECT id ORDER BY morton(Position.x, Position.y) DESC"));
  OrThrow(world.Rearrange(Filter(), [](const Position& p) { return p.x; }));
  EXPECT_EQ(Rows(world, "SELECT id"), Rows(world, "SELECT id ORDER BY Position.x"));
  EXPECT_EQ(OrThrow(world.Hash()), hash);
  EXPECT_EQ(Rows(world, "SELECT random()"), draws);
  EXPECT_THAT(OrThrow(world.Entities(Changed<Energy>(since))), ElementsAre(Entity(5, 1)));
  EXPECT_EQ(OrThrow(world.Count(RefersTo(Entity(1, 1)))), 9);
}

TYPED_TEST(ConformanceStorage, AGivenOrderIsCheckedAndAppliedWhole) {
  auto& world = this->host.world;
  std::vector<Entity> order = OrThrow(world.SpawnMany(std::vector<Position>(100'000)));
  std::reverse(order.begin(), order.end());
  OrThrow(world.Rearrange(order));
  EXPECT_FAILS(world.Rearrange(std::vector{order[1], order[0], order[1]}), kInvalidRequest,
               "twice");
  EXPECT_FAILS(world.Rearrange(std::vector{order[1], Entity(7, 9)}), kEntityNotFound, "7v9");
  EXPECT_FAILS(world.Execute("REARRANGE BY id; REQUIRE false"), kRequireFailed, "");
  EXPECT_FAILS(world.Execute("CREATE SYSTEM s { REARRANGE BY id }"), kInvalidStatement,
               "a system can have only");
  EXPECT_TRUE(OrThrow(world.Entities()) == order);
}

TYPED_TEST(ConformanceStorage, ShrinkGivesMemoryBackAndChangesNothingElse) {
  auto& world = this->host.world;
  OrThrow(world.SpawnMany(std::vector<Position>(50'000), std::vector<Burning>(50'000),
                          std::vector<Rank>(50'000)));
  OrThrow(world.Execute("REMOVE Position, Burning, Rank WHERE id != @3v1"));
  const WorldStats before = OrThrow(world.Stats());
  const std::uint64_t hash = OrThrow(world.Hash());
  OrThrow(world.Shrink());
  EXPECT_LT(OrThrow(world.Stats()).bytes, before.bytes / 3);
  EXPECT_EQ(OrThrow(world.Hash()), hash);
  EXPECT_EQ(
      Rows(world, "ADD Position, Burning, Rank; SELECT count(*) WITH Position, Burning, Rank"),
      "50000");
}

TYPED_TEST(ConformanceStorage, AResetWorldIsEmptyAndItsOldHandlesStayDead) {
  auto& world = this->host.world;
  const Entity kept = OrThrow(world.Spawn(Unsaved{}, Energy{}, Burning{}));
  OrThrow(world.Spawn(Owner{kept}));
  OrThrow(
      world.Execute("CREATE RESOURCE Wind (speed f32 = 2); UPDATE Wind.speed = 9; UPDATE name = "
                    "'x' WITH Unsaved"));
  OrThrow(world.Tick(1));
  EXPECT_FAILS(world.Execute("RESET; SPAWN Energy; REQUIRE false"), kRequireFailed, "");
  EXPECT_TRUE(OrThrow(world.IsAlive(kept)));
  OrThrow(world.Reset());
  EXPECT_EQ(Rows(world,
                 "SPAWN 3 OF Energy; SELECT count(*), count(name), count_if(has(Burning)), tick, "
                 "Wind.speed"),
            "3, 0, 0, 0, 2.0");
  EXPECT_FALSE(OrThrow(world.IsAlive(kept)));
  EXPECT_FAILS(world.template Changes<Energy>(1), kHistoryLost, "read them all again");
}

}  // namespace
}  // namespace orrery::test

#include "conformance/fixture.h"
#include "support/farm.h"

namespace orrery::test {
namespace {

using testing::ElementsAre;

CONFORMANCE_SUITE(ConformanceTracking);

TYPED_TEST(ConformanceTracking, TheWorldKnowsWhoGotChangedOrLostAComponentSinceARevision) {
  auto& world = this->host.world;
  const std::vector<Entity> e = OrThrow(world.SpawnMany(std::vector<Energy>(5)));
  const std::uint64_t since = OrThrow(world.Revision());
  OrThrow(world.Set(e[0], Energy{1}));
  OrThrow(world.template Remove<Energy>(e[1]));
  OrThrow(world.Destroy(e[2]));
  const Entity heir = OrThrow(world.Spawn(Position{}));
  OrThrow(world.Add(e[3], Position{}));
  const Entity born = OrThrow(world.Spawn(Energy{}));
  EXPECT_FAILS(world.Execute("UPDATE Energy.value = 0; DESTROY ALL; REQUIRE false"), kRequireFailed,
               "");

  const ComponentChanges changes = OrThrow(world.template Changes<Energy>(since));
  EXPECT_THAT(changes.added, ElementsAre(born));
  EXPECT_THAT(changes.changed, ElementsAre(e[0], born));
  EXPECT_THAT(changes.removed, ElementsAre(e[1], e[2]));
  EXPECT_EQ(heir.index(), e[2].index());
  EXPECT_THAT(OrThrow(world.Entities(Removed<Energy>(since))), ElementsAre(e[1]));
  EXPECT_THAT(OrThrow(world.Entities(Changed<Energy>(since) && !Added<Energy>(since))),
              ElementsAre(e[0]));
  EXPECT_EQ(Rows(world, "SELECT id, added(Energy, $r) WHERE changed(Energy, $r) ORDER BY id",
                 {{"r", since}}),
            "@0v1, false | @5v1, true");
  EXPECT_TRUE(OrThrow(world.template Changes<Energy>(changes.revision)).changed.empty());
}

TYPED_TEST(ConformanceTracking, ReadingNeverMarksEvenThroughAMutableReference) {
  auto& world = this->host.world;
  const std::vector<Entity> e = OrThrow(world.SpawnMany(std::vector<Energy>(9000)));
  const std::uint64_t since = OrThrow(world.Revision());
  OrThrow(world.Execute("SELECT Energy"));
  OrThrow(world.Each(
      [&](Entity entity, Energy& energy) { energy.value += entity == e[5000] ? 1 : 0; }));
  EXPECT_THAT(OrThrow(world.Entities(Changed<Energy>(since))), ElementsAre(e[5000]));
  OrThrow(world.Execute("UPDATE Energy = Energy + 1"));
  EXPECT_EQ(OrThrow(world.Count(Changed<Energy>(since))), 9000);
}

TYPED_TEST(ConformanceTracking, ASystemSeesWhatHappenedSinceItLastRan) {
  auto& world = this->host.world;
  OrThrow(world.Execute(R"(
      CREATE COMPONENT E (n i32) TRACKED; CREATE RESOURCE Seen (early i64, late i64, fresh i64, own i64);
      CREATE SYSTEM early { UPDATE Seen.early = (SELECT count(*) WHERE changed(E)), Seen.fresh = (SELECT count(*) WHERE added(E)) };
      CREATE SYSTEM write { UPDATE Seen.own = (SELECT count(*) WHERE changed(E)); UPDATE E.n = 9 WHERE E.n = tick };
      CREATE SYSTEM late { UPDATE Seen.late = (SELECT count(*) WHERE changed(E)) };
      SPAWN 3 OF E {n: index / 2})"));
  std::vector<std::string> seen;
  for (int tick = 0; tick < 4; ++tick) {
    OrThrow(world.Tick(1));
    seen.push_back(Rows(world, "SELECT Seen"));
  }
  EXPECT_THAT(seen, ElementsAre("3, 3, 3, 3", "2, 1, 0, 0", "1, 0, 0, 0", "0, 0, 0, 0"));
}

TYPED_TEST(ConformanceTracking, AChangeOfSchemaIsNotMissed) {
  auto& world = this->host.world;
  OrThrow(world.Execute("CREATE COMPONENT E (n i32) TRACKED; SPAWN 3 OF E"));
  EXPECT_EQ(Rows(world, "ALTER COMPONENT E ADD m i32 = 5; SELECT count(*) WHERE changed(E, 1)"),
            "3");
  OrThrow(world.Execute("DROP COMPONENT E; CREATE COMPONENT E TRACKED"));
  EXPECT_FAILS(world.Changes(OrThrow(world.Describe("E")).id, 2), kHistoryLost,
               "only after revision 3");
}

TYPED_TEST(ConformanceTracking, AQuestionThatCantBeAnsweredIsRefused) {
  auto& world = this->host.world;
  OrThrow(world.Spawn(Energy{}, Position{}));
  EXPECT_FAILS(world.Count(Changed<Position>(0)), kInvalidRequest, "Position is not TRACKED");
  EXPECT_FAILS(world.Execute("CREATE SYSTEM s { DESTROY WHERE added(Position) }"), kInvalidRequest,
               "not TRACKED");
  EXPECT_FAILS(world.Count(Changed<Energy>()), kInvalidRequest, "need a revision");
  EXPECT_FAILS(
      world.Execute(
          "CREATE COMPONENT F (b bool); CREATE KIND K (Energy, AUTO F {b: changed(Energy)})"),
      kInvalidStatement, "needs a revision");
  EXPECT_FAILS(world.Execute("SELECT id WHERE changed(Energy, 50)"), kInvalidValue,
               "no revision 50 yet");
}

TYPED_TEST(ConformanceTracking, AStructIsRefusedIfTheWorldLacksWhatItDeclares) {
  auto& world = this->host.world;
  OrThrow(
      world.Execute("CREATE COMPONENT Energy (value f32); CREATE COMPONENT Owner (entity entity); "
                    "CREATE COMPONENT Rank (level i32)"));
  EXPECT_FAILS(world.Spawn(Energy{}), kSchemaMismatch, "is not TRACKED");
  EXPECT_FAILS(world.Spawn(Owner{}), kSchemaMismatch, "Owner.entity is not a ref");
  EXPECT_TRUE(world.Spawn(Rank{}).ok());
}

}  // namespace
}  // namespace orrery::test

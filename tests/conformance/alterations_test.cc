// Changes to a live type that keep its values.

#include "conformance/fixture.h"

namespace orrery::test {
namespace {

using testing::ElementsAre;

CONFORMANCE_SUITE(ConformanceAlterations);

TYPED_TEST(ConformanceAlterations, ChecksKindsAndSystemsFollowARename) {
  auto& world = this->host.world;
  OrThrow(world.Execute(R"(
      CREATE COMPONENT Hit (points i32, most i32); CREATE COMPONENT Mana (n i32);
      CREATE UNIQUE INDEX by_points ON Hit (points);
      ALTER COMPONENT Hit ADD CONSTRAINT low CHECK (Hit.points <= Hit.most);
      CREATE KIND Mage (AUTO Mana {n: Hit.most -- twice
                                      * 2}, Hit);
      CREATE SYSTEM heal { UPDATE Hit.points = Hit.points + 1 WITH Hit WHERE has(Hit) AND 'Hit' != '' };
      SPAWN Mana; SPAWN Mage, Hit {most: 1})"));
  const ComponentId id = OrThrow(world.Describe("Hit")).id;
  EXPECT_FAILS(world.Execute("ALTER COMPONENT Hit RENAME TO Mana"), kAlreadyExists,
               "component named Mana");
  OrThrow(world.Execute(R"(ALTER COMPONENT Hit RENAME TO "Z p")"));
  EXPECT_EQ(OrThrow(world.Describe("Z p")).id, id);
  EXPECT_FAILS(world.Execute("SELECT Hit"), kUnknownComponent, "no component named Hit");
  EXPECT_EQ(
      OrThrow(world.Describe()).systems.at(0).statements,
      R"( UPDATE "Z p".points = "Z p".points + 1 WITH "Z p" WHERE has("Z p") AND 'Hit' != '' )");
  OrThrow(world.Tick(1));
  EXPECT_FAILS(world.Tick(1), kConstraintViolated, R"(CHECK ("Z p".points <= "Z p".most))");
  EXPECT_EQ(Rows(world, R"(SPAWN Mage, "Z p" {most: 4}; SELECT Mana.n WHERE "Z p".points = 0)"),
            "8");

  OrThrow(world.Execute(
      R"(DROP SYSTEM heal; ALTER COMPONENT "Z p" RENAME TO Hp; ALTER COMPONENT Hp RENAME points TO now)"));
  const Schema schema = OrThrow(world.Describe("Hp")).schema;
  EXPECT_THAT(schema.indexes.at(0).fields, ElementsAre("now"));
  EXPECT_EQ(schema.checks.at(0).condition, "Hp.now <= Hp.most");
  EXPECT_FAILS(world.Execute("ALTER COMPONENT Hp DROP now"), kInUse, "the index by_points uses");
  EXPECT_FAILS(world.Execute("ALTER COMPONENT Hp DROP most"), kInUse, "the constraint low uses");
  OrThrow(world.Execute(
      "CREATE SYSTEM s { REQUIRE EXISTS (SELECT 1 AS Life WITH Hp ORDER BY Life, Hp) }"));
  EXPECT_FAILS(world.Execute("ALTER COMPONENT Hp RENAME TO Life"), kInUse,
               "system s can't follow the rename");
}

TYPED_TEST(ConformanceAlterations, TheNewWordsStillNameFields) {
  auto& world = this->host.world;
  OrThrow(world.Execute(R"(
      CREATE COMPONENT X (to i8);
      ALTER COMPONENT X RENAME to TO dst; ALTER COMPONENT X ADD CONSTRAINT f64; ALTER COMPONENT X ADD IF i32;
      ALTER COMPONENT X ADD CHECK bool; ALTER COMPONENT X ADD IF NOT EXISTS dst i8; ALTER COMPONENT X ADD IF NOT EXISTS SET u8 = 3;
      ALTER COMPONENT X DROP IF EXISTS other; SPAWN X)"));
  EXPECT_EQ(Rows(world, "SELECT X"), "0, 0.0, 0, false, 3");
  OrThrow(
      world.Execute("ALTER COMPONENT X DROP CONSTRAINT; ALTER COMPONENT X DROP IF; ALTER COMPONENT "
                    "X RENAME TO TO"));
  EXPECT_EQ(Rows(world, "SELECT TO"), "0, false, 3");
}

TYPED_TEST(ConformanceAlterations, AChangeOfStorageKeepsTheHashAndTheStructGoesOn) {
  auto& world = this->host.world;
  const Entity e = OrThrow(world.Spawn(Label{std::string(100, 'a')}, Position{1, 2}, Frozen{}));
  OrThrow(world.Execute(R"(
      CREATE COMPONENT Link (to ref ON DESTROY CASCADE) ISOTOPE TRACKED; CREATE INDEX by_text ON Label (text);
      SPAWN 5000 OF Label {text: 'n' || index}, Link[1] {to: @0v1}, Position; ADD Link[2], Frozen WHERE Label.text < 'n2')"));
  const std::uint64_t hash = OrThrow(world.Hash());
  const std::uint64_t revision = OrThrow(world.Revision());
  for (const std::string storage : {"sparse", "indexed", "table", "indexed", "sparse", "table"}) {
    std::string script;
    for (const char* type : {"Label", "Position", "Frozen", "Link"})
      script += std::string("ALTER COMPONENT ") + type + " SET STORAGE " + storage + ";";
    EXPECT_FAILS(world.Execute(script + "REQUIRE false"), kRequireFailed, "");
    OrThrow(world.Execute(script));
    EXPECT_EQ(OrThrow(world.Hash()), hash) << storage;
    for (int i = 0; i < 70; ++i) OrThrow(world.Set(e, OrThrow(world.template Get<Position>(e))));
    EXPECT_EQ(OrThrow(world.template Get<Label>(e)).text.size(), 100);
    EXPECT_EQ(Rows(world, "SELECT id WHERE Label.text = 'n7' AND Link[1].to = @0v1"), "@8v1");
    EXPECT_EQ(Rows(world, "SELECT count(*) WHERE changed(Link[1], $r)", {{"r", revision}}), "0");
  }
  OrThrow(world.Destroy(e));
  EXPECT_EQ(OrThrow(world.Count()), 0);
}

TYPED_TEST(ConformanceAlterations, TrackingBeginsWithEveryHolderAsJustAdded) {
  auto& world = this->host.world;
  const std::vector<Entity> all = OrThrow(world.SpawnMany(std::vector<Health>(3)));
  for (int i = 0; i < 70; ++i) OrThrow(world.Set(all[0], Health{1}));
  const std::uint64_t before = OrThrow(world.Revision());
  OrThrow(world.Execute("ALTER COMPONENT Health SET TRACKED"));
  EXPECT_EQ(Rows(world, "SELECT count(*) WHERE added(Health, $r)", {{"r", before}}), "3");
  EXPECT_FAILS(world.template Changes<Health>(before), kHistoryLost, "");
  OrThrow(world.Set(all[0], Health{2}));
  OrThrow(world.Destroy(all[1]));
  const ComponentChanges changes = OrThrow(world.template Changes<Health>(before + 1));
  EXPECT_THAT(changes.changed, ElementsAre(all[0]));
  EXPECT_THAT(changes.removed, ElementsAre(all[1]));
  OrThrow(world.Execute("CREATE SYSTEM s { DESTROY WHERE changed(Health) }"));
  EXPECT_FAILS(world.Execute("ALTER COMPONENT Health SET UNTRACKED"), kInUse, "system s");
  OrThrow(world.Execute("DROP SYSTEM s; ALTER COMPONENT Health SET UNTRACKED"));
  EXPECT_FAILS(world.template Changes<Health>(before + 1), kInvalidRequest, "not TRACKED");
}

}  // namespace
}  // namespace orrery::test

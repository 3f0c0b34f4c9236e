// Events, as statements and systems see them.

#include <gmock/gmock.h>

#include <sstream>

#include "support/rows.h"

namespace orrery::test {
namespace {

class Events : public testing::Test {
 protected:
  Events() {
    OrThrow(world.Execute(R"(
      CREATE COMPONENT Hp (value i32 = 10); CREATE COMPONENT Burning;
      CREATE RESOURCE Seen (count i64, order string);
      CREATE EVENT Hit (target entity, damage i32 = 1, note string);
      SPAWN Hp, Burning NAMED 'ann'; SPAWN Hp NAMED 'bob')"));
  }

  std::string Run(std::string_view script) { return Rows(world, script); }
  void Tick(int ticks = 1) {
    for (; ticks > 0; --ticks) OrThrow(world.Tick(1));
  }
  void AddCounter(const std::string& options = "") {
    OrThrow(world.Execute(
        "CREATE SYSTEM count " + options +
        " { FOR EACH $h IN Hit { UPDATE Seen.count += 1, Seen.order ||= $h.damage } }"));
  }

  World world;
};

TEST_F(Events, TheyAreNoEntitiesAndBelongToTheirCommit) {
  const std::uint64_t hash = world.Hash();
  EXPECT_EQ(Run("EMIT Hit {target: id, damage: 3} FOR EACH WITH Burning; EMIT Hit {note: 'ñ'}; "
                "SELECT Hit"),
            "@0v1, 3, '' | NULL, 1, 'ñ'");
  EXPECT_EQ(Run("SELECT count(*), sum(Hit.damage)"), "2, 4");
  EXPECT_EQ(Run("SELECT count(*)"), "2");
  EXPECT_EQ(world.Hash(), hash);
  EXPECT_EQ(Run("UPDATE Seen.count = 1; SELECT count(Hit.damage)"), "0");
}

TEST_F(Events, ACommitThatFailsEmitsNothing) {
  AddCounter();
  EXPECT_THAT(Run("REPEAT 1000 { EMIT Hit {note: repeat('x', 99)} } REQUIRE false"),
              testing::HasSubstr("error"));
  EXPECT_THAT(Run("EMIT Hit FOR EACH WITH Hp; UPDATE Hp.value = 1 / 0"),
              testing::HasSubstr("error"));
  Run("EMIT Hit {damage: 7}");
  Tick();
  EXPECT_EQ(Run("SELECT Seen.order"), "'7'");
}

TEST_F(Events, ASystemReadsEachOnceWhereverItStands) {
  Run("CREATE SYSTEM early { UPDATE Hp.value -= (SELECT coalesce(sum(Hit.damage), 0) WHERE "
      "Hit.target = outer.id) };"
      "CREATE SYSTEM burn { EMIT Hit {target: id, damage: tick + 1} FOR EACH WITH Burning }");
  AddCounter();
  Run("EMIT Hit {target: @bob, damage: 9}");
  Tick(3);
  EXPECT_EQ(Run("SELECT Hp.value"), "7 | 1");
  EXPECT_EQ(Run("SELECT Seen.order"), "'9123'");
}

TEST_F(Events, ASystemGetsItsOwnInItsNextRun) {
  Run("CREATE SYSTEM echo { EMIT Hit {damage: Hit.damage + 1} FOR EACH WHERE Hit.damage < 4 }");
  AddCounter();
  Run("EMIT Hit");
  Tick(2);
  EXPECT_EQ(Run("SELECT Seen.order"), "'123'");
  Tick(5);
  EXPECT_EQ(Run("SELECT Seen.order"), "'1234'");
}

TEST_F(Events, ThoseThatASystemHasYetToReadOutlastKeepAForkAndASave) {
  Run("ALTER EVENT Hit KEEP 1");
  AddCounter("EVERY 10 TICKS");
  Tick();
  for (int i = 0; i < 700; ++i) Run("EMIT Hit {note: 'kept'}");
  std::stringstream bytes;
  OrThrow(world.Save(bytes));
  World loaded = OrThrow(World::Load(bytes));
  World fork = OrThrow(world.Fork());
  for (World* one : {&world, &loaded, &fork}) {
    for (int tick = 0; tick < 20; ++tick) OrThrow(one->Tick(1));
    EXPECT_EQ(Rows(*one, "SELECT Seen.count"), "700");
  }
}

TEST_F(Events, ADisabledOrNewSystemMissesThemAndASkippedOneUsesThemUp) {
  Run("EMIT Hit {damage: 1}");
  AddCounter("ON ERROR SKIP");
  Run("ALTER SYSTEM count DISABLE; EMIT Hit {damage: 2}; ALTER SYSTEM count ENABLE; EMIT Hit "
      "{damage: 3}");
  Tick();
  Run("UPDATE Seen.count = 9223372036854775807; EMIT Hit {damage: 4}");
  Tick();
  Run("UPDATE Seen.count = 0; EMIT Hit {damage: 5}");
  Tick();
  EXPECT_EQ(Run("SELECT Seen.order"), "'35'");
}

TEST_F(Events, ATickThatFailsLeavesThemForTheNext) {
  AddCounter();
  Run("CREATE SYSTEM guard { EMIT Hit {damage: 8}; REQUIRE Hp.value > 0 }; UPDATE Hp.value = 0; "
      "EMIT Hit {damage: 2}");
  EXPECT_FAILS(world.Tick(1), kRequireFailed, "guard");
  Run("UPDATE Hp.value = 1");
  Tick(2);
  EXPECT_EQ(Run("SELECT Seen.order"), "'28'");
}

TEST_F(Events, ASystemThatNeverGetsToReadBoundsThem) {
  Run("CREATE EVENT Ping; CREATE SYSTEM slow { UPDATE Seen.count = (SELECT count(*) WITH Ping) }; "
      "SPAWN 65535 OF Burning");
  for (int i = 0; i < 64; ++i) OrThrow(world.Execute("EMIT Ping FOR EACH WITH Burning"));
  EXPECT_FAILS(world.Execute("EMIT Ping"), kLimitExceeded,
               "system slow would have more than 4194304 of Ping");
  Tick();
  EXPECT_EQ(Run("EMIT Ping; SELECT Seen.count"), "4194304");
}

TEST_F(Events, ACppSystemReadsThemWithAQuery) {
  std::string seen;
  OrThrow(world.AddSystem("log", [&](World& w, double) {
    seen += "[" + Rows(w, "SELECT Hit.damage") + "]";
    return w.Execute("EMIT Hit {damage: tick}").status();
  }));
  Run("EMIT Hit {damage: 7}");
  Tick(3);
  EXPECT_EQ(seen, "[7][0][1]");
}

TEST_F(Events, AnAlterKeepsThemAndMayNotBreakAReader) {
  AddCounter();
  Run("EMIT Hit {damage: 5}; ALTER EVENT Hit ADD critical bool; ALTER EVENT Hit RENAME TO Blow");
  Tick();
  EXPECT_EQ(Run("SELECT Seen.order"), "'5'");
  EXPECT_FAILS(world.Execute("ALTER EVENT Blow DROP damage"), kInUse, "system count");
  EXPECT_FAILS(world.Execute("DROP EVENT Blow"), kInUse, "system count");
}

TEST_F(Events, OnlyThoseThatAreKeptCanRefuseAnAlter) {
  Run("EMIT Hit {damage: 1000}");
  EXPECT_FAILS(world.Execute("ALTER EVENT Hit CHANGE damage i8"), kInvalidValue, "1000");
  Run("ALTER EVENT Hit KEEP 300");
  AddCounter();
  Run("REPEAT 300 { EMIT Hit {damage: 7, note: 'kept'} }");
  Run("ALTER EVENT Hit CHANGE damage i8; EMIT Hit {damage: 2}");
  Tick();
  EXPECT_EQ(Run("SELECT Seen.count, Seen.order = repeat('7', 300) || '2'"), "301, true");
}

TEST_F(Events, MisuseIsNamed) {
  for (const auto& [script, words] : std::vector<std::pair<std::string, std::string>>{
           {"SPAWN Hit", "Hit is an event, not a component"},
           {"EMIT Hp", "Hp is a component, not an event"},
           {"UPDATE Hit.damage = 1", "can't be changed"},
           {"DESTROY WHERE Hit.damage > 0", "also covers entities"},
           {"SELECT id, Hit.damage", "also covers entities"},
           {"SELECT @ann->Hit.damage", "no entity has"},
           {"EMIT Hit {target: id}", "add FOR EACH"},
           {"CREATE EVENT Lost (who ref)", "use entity"},
           {"CREATE EVENT Lost KEEP 0", "KEEP takes from 1"},
           {"CREATE INDEX by ON Hit (damage)", "event"},
           {"FOR EACH $h IN Hp { RETURN }", "not an event"}})
    EXPECT_THAT(Run(script), testing::HasSubstr(words)) << script;
}

TEST_F(Events, ASystemThatAValueHasBrokenMissesNoneOfThoseThatItComesToRead) {
  OrThrow(world.Execute(R"(
    CREATE RESOURCE At (a i32, b i32 = 1); CREATE COMPONENT V (v i32[2]); ALTER EVENT Hit KEEP 1;
    CREATE FUNCTION hits() AS 0;
    CREATE SYSTEM s { UPDATE V.v[At.a] = 1, V.v[At.b] = 2; UPDATE Seen.count += hits() })"));
  for (const char* script :
       {"UPDATE At.b = 0", "CREATE OR REPLACE FUNCTION hits() AS (SELECT count(*) WITH Hit)",
        "UPDATE At.b = 1", "EMIT Hit", "EMIT Hit", "EMIT Hit"})
    OrThrow(world.Execute(script));
  Tick();
  EXPECT_EQ(Run("SELECT Seen.count"), "3");
}

}  // namespace
}  // namespace orrery::test

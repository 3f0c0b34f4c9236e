// When statement systems run, and what follows if one fails.

#include <gmock/gmock.h>

#include <chrono>
#include <sstream>

#include "support/rows.h"

namespace orrery::test {
namespace {

class Schedules : public testing::Test {
 protected:
  Schedules() {
    OrThrow(
        world.Execute("CREATE RESOURCE Log (text string, x f64); CREATE COMPONENT A (n i32) "
                      "TRACKED; SPAWN 3 OF A {n: index}"));
  }

  void Create(const std::string& name, const std::string& options = "",
              const std::string& more = "") {
    OrThrow(world.Execute("CREATE OR REPLACE SYSTEM " + name + " " + options +
                          " { UPDATE Log.text ||= '" + name + "'; " + more + " }"));
  }
  static std::string Ticks(World& world, int count = 1) {
    OrThrow(world.Execute("UPDATE Log.text = ''"));
    for (int i = 0; i < count; ++i) OrThrow(world.Tick(1));
    return Rows(world, "SELECT Log.text");
  }
  void AddNative(const std::string& name) {
    OrThrow(world.AddSystem(name, [=](World& w, double) {
      return w.Execute("UPDATE Log.text ||= '" + name + "'").status();
    }));
  }

  World world;
};

TEST_F(Schedules, ASystemIsPlacedBesideAnother) {
  Create("a");
  Create("b", "BEFORE a");
  Create("c", "AFTER b");
  EXPECT_EQ(Ticks(world), "'bca'");
  Create("c");
  OrThrow(world.Execute("ALTER SYSTEM b AFTER a"));
  EXPECT_EQ(Ticks(world), "'cab'");
  AddNative("N");
  Create("d", "BEFORE N");
  Create("e");
  OrThrow(world.Execute("ALTER SYSTEM c AFTER N"));
  EXPECT_EQ(Ticks(world), "'abdNce'");
  EXPECT_FAILS(world.Execute("ALTER SYSTEM a AFTER nobody"), kSystemNotFound, "nobody");
  EXPECT_FAILS(world.Execute("ALTER SYSTEM a AFTER a"), kInvalidStatement, "itself");
}

TEST_F(Schedules, ASystemRunsEverySoManyTicksUnlessItIsDisabled) {
  Create("a");
  Create("b", "EVERY 3 TICKS");
  EXPECT_EQ(Ticks(world, 4), "'abaaab'");
  OrThrow(world.Execute("ALTER SYSTEM a DISABLE"));
  EXPECT_EQ(Ticks(world, 3), "'b'");
  OrThrow(world.Execute("ALTER SYSTEM a ENABLE EVERY 2 TICKS; ALTER SYSTEM b DISABLE"));
  EXPECT_EQ(Ticks(world, 4), "'aa'");
  EXPECT_FAILS(world.Execute("ALTER SYSTEM a EVERY 0 TICKS"), kInvalidValue, "1 or more");
}

TEST_F(Schedules, ASystemThatRunsSeldomSeesAllChangesSinceItLastRan) {
  Create("a", "EVERY 3 TICKS", "UPDATE Log.x = (SELECT count(*) WHERE changed(A))");
  Create("b", "", "UPDATE A.n += 10 WHERE A.n = tick");
  Ticks(world, 4);
  EXPECT_EQ(Rows(world, "SELECT Log.x"), "3.0");
}

TEST_F(Schedules, TheOrderAndTheOptionsAreSaved) {
  Create("a", "EVERY 2 TICKS ON ERROR SKIP");
  Create("b", "BEFORE a");
  Create("c", "DISABLE");
  std::stringstream bytes;
  OrThrow(world.Save(bytes));
  World loaded = OrThrow(World::Load(bytes));
  EXPECT_EQ(OrThrow(loaded.Describe()).systems, OrThrow(world.Describe()).systems);
  EXPECT_EQ(Ticks(loaded, 2), "'bab'");
}

TEST_F(Schedules, OnErrorSkipUndoesOnlyThatSystem) {
  for (const bool with_native : {false, true}) {
    Create("a");
    Create("b", "ON ERROR SKIP",
           "SPAWN A {n: 5}; UPDATE A.n = 6 / (A.n - 5 + tick % 2 * 100); DESTROY WITH A");
    Create("c");
    if (with_native) AddNative("N");
    const std::string before = Rows(world, "SELECT id, A.n");
    EXPECT_EQ(Ticks(world), with_native ? "'acN'" : "'ac'");
    EXPECT_EQ(Rows(world, "SELECT id, A.n"), before);
    EXPECT_EQ(Ticks(world), with_native ? "'abcN'" : "'abc'");
  }
  const WorldStats stats = OrThrow(world.Stats());
  EXPECT_EQ(stats.systems[1].skips, 2U);
  EXPECT_EQ(stats.systems[1].last_error_tick, 2U);
  EXPECT_THAT(stats.systems[1].last_error, testing::HasSubstr("division by zero"));
  EXPECT_FALSE(stats.failure.has_value());
}

TEST_F(Schedules, ABrokenConstraintIsSkippedToo) {
  OrThrow(world.Execute("CREATE UNIQUE INDEX by_n ON A (n)"));
  Create("a", "ON ERROR SKIP", "UPDATE A.n = 7");
  Create("b");
  EXPECT_EQ(Ticks(world), "'b'");
  EXPECT_EQ(Rows(world, "SELECT count(*) WHERE A.n = 1"), "1");
}

TEST_F(Schedules, ASkippedSystemMovesTheRandomStreamOnAsIfItHadRun) {
  Create("a", "ON ERROR SKIP",
         "REQUIRE Log.x = 0; FOR EACH $a WITH A { UPDATE $a->A.n = 1 } UPDATE A.n = 2");
  Create("b", "", "UPDATE Log.x = random()");
  World failing = OrThrow(world.Fork());
  OrThrow(failing.Execute("UPDATE Log.x = 1"));
  OrThrow(world.Execute("UPDATE Log.x = 0"));
  EXPECT_EQ(Ticks(failing), "'b'");
  EXPECT_EQ(Ticks(world), "'ab'");
  EXPECT_EQ(Rows(failing, "SELECT Log.x"), Rows(world, "SELECT Log.x"));
}

TEST_F(Schedules, ADeadlineOrALaterFailureUndoesTheWholeTick) {
  Create("a");
  Create("b", "ON ERROR SKIP", "REPEAT 1000000000 { REPEAT 1000000000 { } }");
  const std::uint64_t before = world.Hash();
  EXPECT_FAILS(world.Tick(1, Stop::After(std::chrono::milliseconds(20))), kDeadlineExceeded, "");
  Create("b", "ON ERROR SKIP", "REQUIRE false");
  Create("c", "", "SPAWN A; REQUIRE false");
  EXPECT_FAILS(world.Tick(1), kRequireFailed, "system c");
  EXPECT_EQ(world.Hash(), before);
  EXPECT_EQ(OrThrow(world.Stats()).systems[1].skips, 0U);
}

}  // namespace
}  // namespace orrery::test

// Named queries, grants, caller() and now().

#include <gmock/gmock.h>

#include <chrono>
#include <sstream>

#include "orrery/internal/outside_facts.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

class NamedQueries : public testing::Test {
 protected:
  NamedQueries() {
    OrThrow(world.Execute(R"(
      CREATE COMPONENT Account (user string, gold i64); CREATE RESOURCE Clock (at i64);
      SPAWN 4 OF Account {user: 'u' || index, gold: 10 * index};
      CREATE QUERY richer($than i64, $most i32) AS SELECT Account.user WHERE Account.gold > $than ORDER BY Account.gold DESC LIMIT $most;
      CREATE QUERY above($than i64) AS SELECT count(*) AS n WHERE Account.gold > $than;
      CREATE PROCEDURE stamp() { UPDATE Clock.at = now(); SELECT Clock.at })"));
  }

  std::string Run(std::string_view script) { return Rows(world, script); }

  std::string RunWith(const internal::OutsideFacts& facts, std::string_view script) {
    Batch batch;
    batch.Execute(script);
    return Spell(OrThrow(internal::ApplyWith(facts, world, batch, {})).statements.back().rows);
  }

  World Reloaded() const {
    std::stringstream bytes;
    OrThrow(world.Save(bytes));
    return OrThrow(World::Load(bytes));
  }

  World world;
};

TEST_F(NamedQueries, ACallStandsWhereverASelectDoes) {
  EXPECT_EQ(Run("CALL richer(5, 2)"), "'u3' | 'u2'");
  EXPECT_EQ(Run("SELECT (CALL above(Account.gold))"), "3 | 2 | 1 | 0");
  EXPECT_EQ(Run("SELECT Account.gold WHERE Account.user IN (CALL richer(0, 1))"), "30");
  EXPECT_EQ(Run("SELECT EXISTS (CALL richer(30, 1))"), "false");
  EXPECT_EQ(Run("LET $n = (CALL above(15)); IF $n = 2 { CALL richer(0, $n) }"), "'u3' | 'u2'");
  EXPECT_EQ(Run("CREATE QUERY all_ids() AS SELECT id WHERE Account.gold = 20; SELECT pick(CALL "
                "all_ids())"),
            "@2v1");
  EXPECT_THAT(Run("EXPLAIN CALL above(1)"), testing::HasSubstr("scan"));
}

TEST_F(NamedQueries, ItOnlyReads) {
  const std::uint64_t revision = world.Revision();
  World twin = OrThrow(world.Fork());
  const View view = OrThrow(world.View());
  EXPECT_EQ(Rows(view, "CALL above(0)"), "3");
  EXPECT_EQ(Spell(OrThrow(world.Call("above", 10)).rows), "2");
  EXPECT_EQ(world.Revision(), revision);
  EXPECT_EQ(Run("CALL above(0); UPDATE Clock.at = floor(random() * 1e9); SELECT Clock.at"),
            Rows(twin, "UPDATE Clock.at = floor(random() * 1e9); SELECT Clock.at"));
  EXPECT_FAILS(view.Execute("CALL stamp()"), kReadOnly, "writes");
  EXPECT_FAILS(world.Execute("SELECT (CALL stamp())"), kReadOnly, "is a procedure");
}

TEST_F(NamedQueries, AComponentNamedCallStillWorks) {
  EXPECT_EQ(
      Run("CREATE COMPONENT call (n i32); SPAWN call {n: 1}; SELECT (call IN (1, 2)), (call.n)"),
      "true, 1");
}

TEST_F(NamedQueries, ItIsPartOfTheSchema) {
  EXPECT_FAILS(world.Execute("ALTER COMPONENT Account DROP gold"), kInUse, "query above");
  EXPECT_FAILS(world.Execute("CREATE QUERY bad() AS SELECT Acount"), kUnknownComponent,
               "in query bad");
  EXPECT_FAILS(world.Execute("CREATE QUERY stamp() AS SELECT 1"), kAlreadyExists,
               "procedure named stamp");
  EXPECT_FAILS(world.Execute("CREATE OR REPLACE QUERY above($n i64) AS SELECT (CALL above($n))"),
               kInvalidStatement, "call itself");
  EXPECT_FAILS(world.Execute("CALL abov(1)"), kInvalidStatement, "did you mean above?");
  EXPECT_FAILS(world.Call("above"), kInvalidStatement, "takes 1 argument");
  Run("ALTER COMPONENT Account RENAME TO Purse");
  World loaded = Reloaded();
  EXPECT_EQ(Rows(loaded, "CALL above(0)"), "3");
  EXPECT_FAILS(world.Execute("DROP PROCEDURE above"), kInvalidStatement, "is a query");
  EXPECT_EQ(Run("DROP QUERY above; DROP QUERY IF EXISTS above"), "");
  EXPECT_EQ(world.Describe().queries.size(), 1U);
}

TEST_F(NamedQueries, AGrantOutlastsAReplacementAndARenameButNotADrop) {
  const auto granted = [](const World& in) { return in.Describe().queries.at(0).granted; };
  OrThrow(
      world.Execute("GRANT above, stamp TO PLAYERS; CREATE OR REPLACE QUERY above($n i64) AS "
                    "SELECT Account; ALTER COMPONENT Account RENAME TO Purse"));
  EXPECT_TRUE(granted(Reloaded()));
  EXPECT_FAILS(world.Execute("REVOKE above, nothing FROM PLAYERS"), kInvalidStatement,
               "named nothing");
  EXPECT_TRUE(granted(world));
  OrThrow(world.Execute("DROP QUERY above; CREATE QUERY above() AS SELECT 1"));
  EXPECT_FALSE(granted(world));
  EXPECT_FAILS(world.Execute("GRANT Purse TO PLAYERS"), kInvalidStatement, "not types");
  EXPECT_FAILS(world.Execute("CREATE PROCEDURE p() { GRANT above TO PLAYERS }"), kInvalidStatement,
               "GRANT");
  EXPECT_FAILS(world.Execute("CREATE PROCEDURE p($a i32) ON CONNECT { RETURN }"), kInvalidStatement,
               "no arguments");
}

TEST_F(NamedQueries, AKeptPlanGivesEachCallerItsOwnName) {
  OrThrow(world.Execute(R"(CREATE UNIQUE INDEX by_user ON Account (user);
      CREATE QUERY mine() AS SELECT Account.gold WHERE Account.user = caller();
      CREATE PROCEDURE earn() { REPEAT 2 { UPDATE Account.gold += 1 WHERE Account.user = caller() } CALL mine() })"));
  for (const char* script : {"CALL mine()", "SELECT Account.gold WHERE Account.user = caller()"}) {
    EXPECT_EQ(RunWith({"u1"}, script), "10");
    EXPECT_EQ(RunWith({}, script), "");
    EXPECT_EQ(RunWith({"u2"}, script), "20");
  }
  EXPECT_EQ(RunWith({"u1"}, "CALL earn()"), "12");
  EXPECT_EQ(RunWith({}, "CALL earn()"), "");
  EXPECT_EQ(RunWith({"u2"}, "CALL earn()"), "22");
  EXPECT_EQ(Run("LET $c = caller(); SELECT $c, caller() IS NULL"), "NULL, true");
}

TEST_F(NamedQueries, NowIsTheClockAndNeverFalls) {
  const auto milliseconds =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  EXPECT_THAT(std::stoll(Run("SELECT now()")) - milliseconds,
              testing::AllOf(testing::Ge(0), testing::Lt(60'000)));
  EXPECT_EQ(RunWith({.now = 9'000'000'000'000}, "CALL stamp()"), "9000000000000");
  EXPECT_EQ(RunWith({.now = 5}, "CALL stamp()"), "9000000000000");
  World loaded = Reloaded();
  EXPECT_EQ(Rows(loaded, "SELECT now()"), "9000000000000");
}

TEST_F(NamedQueries, NowIsRefusedWhereItWouldNotBeLogged) {
  OrThrow(
      world.Execute("CREATE FUNCTION late() AS now() > 0; CREATE QUERY time() AS SELECT now()"));
  for (const char* script :
       {"CREATE SYSTEM s { UPDATE Clock.at = now() }", "CREATE SYSTEM s { CALL stamp() }",
        "CREATE SYSTEM s { REQUIRE late() }", "CREATE KIND K (AUTO Account {gold: now()})",
        "CREATE COMPONENT C (at i64 = now())",
        "ALTER COMPONENT Account ADD CONSTRAINT c CHECK (Account.gold < now())"})
    EXPECT_THAT(Run(script), testing::HasSubstr("now() has a value only")) << script;
  EXPECT_FAILS(world.Watch("CALL time()"), kInvalidStatement, "now()");
  OrThrow(world.AddSystem("native", [](World& w, double) { return w.Call("stamp").status(); }));
  OrThrow(world.Call("stamp"));
  EXPECT_FAILS(world.Tick(1), kInvalidStatement, "now()");
}

}  // namespace
}  // namespace orrery::test

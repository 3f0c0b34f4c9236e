// Functions and procedures.

#include <gmock/gmock.h>

#include <sstream>

#include "support/rows.h"

namespace orrery::test {
namespace {

class Routines : public testing::Test {
 protected:
  Routines() {
    OrThrow(world.Execute(R"(
      CREATE COMPONENT Account (gold i64); CREATE COMPONENT Spot (x f32, y f32);
      SPAWN Account {gold: 10}, Spot {x: 3, y: 4} NAMED 'ann'; SPAWN Account NAMED 'bob';
      CREATE FUNCTION fee($gold i64) AS $gold / 5;
      CREATE PROCEDURE pay($from entity, $to entity, $gold i64) {
        REQUIRE $gold > 0 AND $from->Account.gold >= $gold ELSE 'too poor';
        UPDATE $from->Account.gold -= $gold, $to->Account.gold += $gold - fee($gold);
        SELECT $from->Account.gold AS rest;
      })"));
  }

  std::string Run(std::string_view script, const Parameters& parameters = {}) {
    return Rows(world, script, parameters);
  }

  World world;
};

TEST_F(Routines, AFunctionStandsWhereverAnExpressionDoes) {
  Run("CREATE FUNCTION far($s Spot, $by f32[2]) AS $s + $by;"
      "CREATE FUNCTION richer($than i64) AS (SELECT count(*) WHERE Account.gold > $than)");
  EXPECT_EQ(Run("SELECT FEE(Account.gold), richer(Account.gold) ORDER BY fee(Account.gold)"),
            "0, 1 | 2, 0");
  EXPECT_EQ(Run("UPDATE Spot = far(Spot, [1, 2]); SELECT Spot"), "4.0, 6.0");
  EXPECT_EQ(Run("SELECT fee(sum(Account.gold)), fee(NULL)"), "2, NULL");
  EXPECT_EQ(Run("CREATE KIND Rich (AUTO Account {gold: fee(500)}); LET $e = SPAWN Rich; SELECT "
                "$e->Account.gold"),
            "100");
  EXPECT_FAILS(world.Execute("SELECT fee(1, 2)"), kInvalidStatement, "fee");
  EXPECT_FAILS(world.Execute("SELECT fee('a')"), kInvalidValue, "$gold");
  EXPECT_THAT(Run("SELECT fees(1)"), testing::HasSubstr("fee?"));
}

TEST_F(Routines, AFunctionHidesABuiltInOneAndCannotCallItself) {
  EXPECT_EQ(Run("CREATE FUNCTION Norm($x f64) AS 42; SELECT norm(1)"), "42");
  EXPECT_EQ(Run("DROP FUNCTION norm; SELECT norm([3, 4])"), "5.0");
  EXPECT_FAILS(world.Execute("CREATE FUNCTION f($n i64) AS f($n)"), kInvalidStatement, "itself");
  EXPECT_FAILS(
      world.Execute(
          "CREATE FUNCTION g($n i64) AS fee($n); CREATE OR REPLACE FUNCTION fee($n i64) AS g($n)"),
      kInvalidStatement, "itself");
}

TEST_F(Routines, FunctionsThatDoubleTheirWorkAreRefusedInTime) {
  std::string script = "CREATE FUNCTION f0($x f64) AS $x + random();";
  for (int i = 1; i < 40; ++i) {
    const std::string before = "f" + std::to_string(i - 1);
    script += "CREATE FUNCTION f" + std::to_string(i) + "($x f64) AS " + before + "($x) + " +
              before + "($x);";
  }
  EXPECT_FAILS(world.Execute(script), kLimitExceeded, "");
}

TEST_F(Routines, AProcedureIsOneCommitAndGivesItsRows) {
  EXPECT_EQ(Run("CALL pay(@ann, @bob, 5)"), "5");
  EXPECT_FAILS(world.Execute("CALL pay(@ann, @bob, 5); CALL pay(@ann, @bob, 5)"), kRequireFailed,
               "in procedure pay, line 2: too poor");
  EXPECT_EQ(Run("SELECT Account.gold ORDER BY name"), "5 | 4");
  EXPECT_EQ(Run("REPEAT 2 { CALL PAY(@ann, @bob, 1) }"), "4 | 3");
  EXPECT_FAILS(world.Execute("CALL pay(@ann, @bob)"), kInvalidStatement, "pay");
  EXPECT_FAILS(world.Execute("CALL fee(1)"), kInvalidStatement, "is a function");
  EXPECT_THAT(Run("CALL pai()"), testing::HasSubstr("pay?"));
}

TEST_F(Routines, ProceduresCallEachOtherWithVariablesOfTheirOwn) {
  Run(R"(
    CREATE PROCEDURE down($n i64, $path string) {
      LET $mine = $path || $n;
      IF $n > 0 { FOR EACH $a WITH Account LIMIT $n { CALL across($n, $mine) } }
      SELECT $mine AS path;
    };
    CREATE PROCEDURE across($n i64, $path string) { CALL down($n - 1, $path || '.'); RETURN; SELECT 'no' AS path })");
  EXPECT_EQ(Run("CALL down(2, '')"), "'2.1.0' | '2.1' | '2.1.0' | '2.1' | '2'");
  Run("CREATE PROCEDURE deep($n i64) { IF $n > 1 { CALL deep($n - 1) } }");
  EXPECT_EQ(Run("CALL deep($n)", {{"n", kMaxCallDepth}}), "");
  EXPECT_FAILS(world.Execute("CALL deep($n)", {{"n", kMaxCallDepth + 1}}), kLimitExceeded,
               "1000 deep");
}

TEST_F(Routines, TheyAreCheckedWhenTheyAreCreated) {
  EXPECT_FAILS(world.Execute("CREATE PROCEDURE p() {\n  UPDATE @ann->Account.golt = 1;\n}"),
               kUnknownField, "line 2");
  EXPECT_FAILS(world.Execute("CREATE FUNCTION f($s string) AS $s * 2"), kInvalidStatement,
               "in function f");
  EXPECT_FAILS(world.Execute("CREATE FUNCTION f($s Spit) AS 1"), kUnknownComponent, "Spit");
  EXPECT_FAILS(world.Execute("CREATE FUNCTION Fee() AS 1"), kAlreadyExists, "OR REPLACE");
  EXPECT_THAT(Run("CREATE FUNCTION f() AS Account.gold"), testing::HasSubstr("error: "));
  EXPECT_THAT(Run("CREATE PROCEDURE p() { CALL never() }"), testing::HasSubstr("never"));
}

TEST_F(Routines, NothingThatTheyNeedCanGo) {
  Run("CREATE SYSTEM tax { CALL pay(@ann, @bob, 1) }");
  for (const char* change :
       {"DROP COMPONENT Account",
        "ALTER COMPONENT Account ADD more i32; ALTER COMPONENT Account DROP gold",
        "ALTER COMPONENT Account RENAME gold TO silver", "DROP FUNCTION fee",
        "CREATE OR REPLACE FUNCTION fee($a i64, $b i64) AS 0"})
    EXPECT_THAT(Run(change), testing::HasSubstr("procedure pay")) << change;
  EXPECT_THAT(Run("DROP PROCEDURE pay"), testing::HasSubstr("system tax"));
  EXPECT_EQ(
      Run("DROP PROCEDURE pay; DROP SYSTEM tax; DROP PROCEDURE IF EXISTS pay; DROP FUNCTION fee"),
      "");
}

TEST_F(Routines, TheyFollowARenameAndAReplacement) {
  Run("CREATE FUNCTION gold($a Account) AS $a.gold; CREATE SYSTEM tax { CALL pay(@ann, @bob, 1) }");
  OrThrow(world.Tick(1));
  Run("ALTER COMPONENT Account RENAME TO Purse; CREATE OR REPLACE FUNCTION fee($gold i64) AS -100");
  OrThrow(world.Tick(1));
  EXPECT_EQ(Run("SELECT gold(Purse) ORDER BY name"), "8 | 102");
}

TEST_F(Routines, TheyKeepTheParametersAndVariablesThatTheyWereMadeWith) {
  Run("LET $rate = [2, 3]; CREATE FUNCTION worth($n i64) AS $n * $rate[1] + $extra",
      {{"extra", 100}});
  EXPECT_EQ(Run("LET $rate = 0; SELECT worth(2)", {{"extra", 0}}), "106");
}

TEST_F(Routines, TheyAreSavedAndForked) {
  std::stringstream bytes;
  OrThrow(world.Save(bytes));
  World loaded = OrThrow(World::Load(bytes));
  World fork = OrThrow(world.Fork());
  Run("CREATE OR REPLACE FUNCTION fee($gold i64) AS 0");
  for (World* copy : {&loaded, &fork})
    EXPECT_EQ(Rows(*copy, "CALL pay(@ann, @bob, 10); SELECT @bob->Account.gold"), "8");
  EXPECT_EQ(Run("CALL pay(@ann, @bob, 10); SELECT @bob->Account.gold"), "10");
}

TEST_F(Routines, AFailedCommitTakesBackItsDefinitionsAndTheirPlans) {
  EXPECT_FAILS(
      world.Execute(
          "CREATE OR REPLACE FUNCTION fee($gold i64) AS 5; CALL pay(@ann, @bob, 5); REQUIRE false"),
      kRequireFailed, "");
  EXPECT_EQ(Run("CALL pay(@ann, @bob, 5); SELECT @bob->Account.gold"), "4");
}

TEST(KeptVariables, HaveTheTypesThatTheyHadInTheScript) {
  World world;
  OrThrow(world.Execute(
      "CREATE COMPONENT P (x f32, at.y f32); SPAWN 4 OF P {x: index} NAMED 'e' || index"));
  const auto both = [&](const std::string& let, const std::string& value) {
    const std::string direct = Rows(world, let + "; SELECT " + value);
    EXPECT_EQ(
        Rows(world, let + "; CREATE OR REPLACE PROCEDURE p() { SELECT " + value + " } CALL p()"),
        direct);
    return direct;
  };
  EXPECT_EQ(both("LET $d = 0.1", "$d * @e3->P.x"), "0.30000000000000004");
  EXPECT_EQ(both("LET $k u64 = 5", "$k + 9223372036854775807"), "9223372036854775812");
  EXPECT_EQ(both("LET $n = -2", "3-$n, $n ^ 2"), "5, 4.0");
  EXPECT_EQ(both("LET $home = @e1->P", "$home.x, $home.at.y, distance($home, @e3->P)"),
            "1.0, 0.0, 2.0");
  EXPECT_EQ(both("LET $t entity = NULL", "$t->P.x"), "NULL");
  EXPECT_EQ(both("LET $e = @e2", "$e->P.x"), "2.0");
  EXPECT_EQ(both("LET $list = [1, 3]", "3 IN$list, $list[1]"), "true, 3");
  EXPECT_EQ(both("LET $c = 2", "name, -P.x ORDER BY $c LIMIT 1"), "'e0', -0.0");
  EXPECT_EQ(both("LET $s = 'it''s'", "$s || '$s'"), "'it''s$s'");
  EXPECT_FAILS(world.Execute("LET $home = @e1->P; CREATE FUNCTION f() AS $home.z"), kUnknownField,
               "$home has no field named z");
}

TEST(KeptVariables, MistakesWithVariablesSayWhatToWrite) {
  World world;
  OrThrow(world.Execute("CREATE COMPONENT A (v i32)"));
  const auto error = [&](const std::string& script) { return Rows(world, script); };
  using testing::HasSubstr;
  EXPECT_THAT(error("REPEAT 5 { LET $done = true } UNTIL $done"), HasSubstr("end of its block"));
  EXPECT_THAT(error("FOR EACH $a WHERE $a->A.v > 1 {}"), HasSubstr("without $a->"));
  EXPECT_THAT(error("FOR EACH $a WITH A { UPDATE $a.A.v += 1 }"), HasSubstr("as in $a->A.v"));
  EXPECT_THAT(error("FOR EACH $a WITH A { SPAWN A {v: A.v} }"), HasSubstr("as in $a->"));
  EXPECT_THAT(error("FOR EACH $a WITH A { $a->A.v += 1 }"), HasSubstr("UPDATE $a"));
}

}  // namespace
}  // namespace orrery::test

#include <gmock/gmock.h>

#include "support/rows.h"

namespace orrery::test {
namespace {

class Warned : public testing::Test {
 protected:
  Warned() {
    OrThrow(
        world.Execute("CREATE COMPONENT A (n i32, to entity); CREATE COMPONENT T; CREATE RESOURCE "
                      "R (n i32); SPAWN 3 OF A"));
  }

  // All of them, each as its code and message.
  std::string Of(const std::string& script) {
    std::string all;
    for (const StatementResult& result : OrThrow(world.Execute(script))) {
      for (const StatementWarning& warning : result.warnings)
        all += warning.code + ": " + warning.message + "\n";
    }
    return all;
  }

  World world;
};

TEST_F(Warned, OfAWriteInALoopThatNamesNoEntity) {
  EXPECT_EQ(Of("FOR EACH $a WITH A { UPDATE A.n += 1 }"),
            "WRITE_COVERS_ALL: this names no entity, so it covers all that fit, once for each $a; "
            "for that one alone, write $a-> before each component\n"
            "  FOR EACH $a WITH A { UPDATE A.n += 1 }\n"
            "                       ^^^^^^^^^^^^^^^\n");
  EXPECT_EQ(Rows(world, "SELECT A.n"), "3 | 3 | 3");
  for (const std::string where : {"A.n > $least", "$a->A.n > 0 AND A.n > 0"}) {
    EXPECT_THAT(Of("LET $least = 0; FOR EACH $a WITH A { UPDATE A.n += 1 WHERE " + where + " }"),
                testing::StartsWith("WRITE_COVERS_ALL: "));
  }
  EXPECT_EQ(Of("FOR EACH $a WITH A { LET $n = $a->A.n; UPDATE A.n = 1 WHERE A.n > $n }"), "");
  EXPECT_THAT(Of("FOR EACH $a WITH A { ADD T WITH A }"), testing::HasSubstr("ADD ... TO $a"));
  EXPECT_THAT(Of("FOR EACH $a WITH A { REMOVE T }"), testing::HasSubstr("REMOVE ... FROM $a"));
  EXPECT_THAT(Of("FOR EACH $a WITH A { DESTROY WHERE A.n < 0 }"), testing::HasSubstr("DESTROY $a"));
  EXPECT_EQ(Of("FOR EACH $a WITH A { UPDATE R.n += 1, $a->A.n = 0; UPDATE A.n = 1 WHERE A.to = $a; "
               "ADD T TO $a } REPEAT 2 { UPDATE A.n += 1 }"),
            "");
}

TEST_F(Warned, OfADrawInAWhereThatEachRowMakesAnew) {
  EXPECT_THAT(Of("UPDATE A.n = 1 WHERE id = pick(SELECT id WITH A)"),
              testing::StartsWith("DRAW_FOR_EACH_ROW: "));
  EXPECT_EQ(Of("LET $one = pick(SELECT id WITH A); UPDATE A.n = 1 WHERE id = $one"), "");
}

TEST_F(Warned, EachTimeAndWhenADefinitionIsMade) {
  const std::string loop = "FOR EACH $a WITH A { UPDATE A.n = 1 }";
  const std::string first = Of(loop);
  EXPECT_EQ(Of(loop), first);
  EXPECT_THAT(Of("CREATE SYSTEM s { " + loop + " }"),
              testing::HasSubstr("in system s, this names"));
  EXPECT_THAT(Of("CREATE PROCEDURE p() { " + loop + " }"), testing::HasSubstr("in procedure p, "));
  EXPECT_EQ(Of("CALL p()"), "");
}

TEST_F(Warned, OfOneDrawThatServesEveryRow) {
  for (const char* script : {"UPDATE A.to = (SELECT id WITH A ORDER BY random() LIMIT 1)",
                             "UPDATE A.to = (SELECT arg_max(id, random()) WITH A)",
                             "UPDATE A.to = (SELECT pick(SELECT id WITH A))",
                             "SPAWN 2 OF A {to: (SELECT id WITH A SAMPLE 1)}"}) {
    EXPECT_THAT(Of(script), testing::AllOf(testing::StartsWith("ONE_DRAW_FOR_ALL: "),
                                           testing::HasSubstr("pick(")));
  }
  for (const char* script :
       {"UPDATE A.n = (SELECT poisson(A.n) LIMIT 1)", "ADD T WITH A WHERE (SELECT random() < R.n)"})
    EXPECT_THAT(Of(script), testing::HasSubstr("draw outside it")) << script;
  EXPECT_EQ(Of("UPDATE A.to = pick(SELECT id WITH A); "
               "UPDATE A.n = (SELECT sum(poisson(1)) WITH A) WHERE A.to = (SELECT id SAMPLE 1); "
               "UPDATE R.n = (SELECT A.n ORDER BY random() LIMIT 1); "
               "UPDATE A.to = (SELECT id WITH A WHERE id != outer.id ORDER BY random() LIMIT 1)"),
            "");
}

TEST_F(Warned, OfAWrapThatRoundingCanUndo) {
  Of("CREATE COMPONENT P (x f32); CREATE COMPONENT S (x f64); SPAWN P, S {x: -0.000001}");
  EXPECT_THAT(Of("UPDATE P.x = wrap(P.x + S.x, 100)"), testing::StartsWith("ROUNDS_AFTER_WRAP: "));
  EXPECT_EQ(Rows(world, "SELECT P.x"), "100.0");
  EXPECT_THAT(Of("FOR EACH $p WITH P { UPDATE $p->P = wrap(normal($p->P, 1), 100) }"),
              testing::StartsWith("ROUNDS_AFTER_WRAP: "));
  for (const char* script : {"SELECT round(wrap(S.x, 100))", "UPDATE P.x = (S.x + 100) % 100"})
    EXPECT_THAT(Of(script), testing::StartsWith("ROUNDS_AFTER_WRAP: ")) << script;
  EXPECT_EQ(Of("SELECT wrap(floor(S.x), 100)::i32, floor(wrap(S.x, 100))"), "");
  EXPECT_EQ(Of("UPDATE P.x = 0; UPDATE P.x = wrap((P.x + S.x)::f32, 100), S.x = wrap(S.x, 9)"), "");
  EXPECT_EQ(Rows(world, "SELECT P.x < 100"), "true");
}

TEST_F(Warned, OfAPowerThatGroupsOtherwiseThanInMathematics) {
  for (const char* script :
       {"SELECT exp(-A.n^2)", "SELECT 2^A.n^2", "CREATE FUNCTION k($d f64) AS exp(-$d^2)"})
    EXPECT_THAT(Of(script), testing::StartsWith("POWER_GROUPING: ")) << script;
  EXPECT_EQ(Of("SELECT -(A.n^2), (-A.n)^2, 1 - A.n^2, 2^-A.n, (2^A.n)^2"), "");
}

TEST_F(Warned, OfComponentsThatNoEntityHasTogether) {
  Of("CREATE COMPONENT Day (temp i32)");
  EXPECT_EQ(Of("CREATE SYSTEM grow { UPDATE A.n += Day.temp }"), "");
  Of("SPAWN Day");
  for (const char* script :
       {"UPDATE A.n += Day.temp", "FOR EACH $a WITH A WHERE Day.temp > 3 { DESTROY $a }",
        "CREATE INDEX i ON Day (temp); UPDATE A.n += 1 WHERE Day.temp = tick"})
    EXPECT_THAT(Of(script), testing::StartsWith("NO_ENTITY_HAS_ALL: ")) << script;
  EXPECT_EQ(Of("UPDATE A.n += Day.temp WITH A, Day; UPDATE A.n += (SELECT Day.temp)"), "");
  OrThrow(world.Tick(1));
  EXPECT_EQ(world.Stats().systems.at(0).warnings.at(0).code, "NO_ENTITY_HAS_ALL");
  Of("SPAWN A, Day");
  OrThrow(world.Tick(1));
  EXPECT_THAT(world.Stats().systems.at(0).warnings, testing::IsEmpty());
}

TEST_F(Warned, OfADefinitionThatExistsWithOtherFields) {
  for (const char* script : {"CREATE COMPONENT IF NOT EXISTS A (n i32, to entity, age i32)",
                             "CREATE RESOURCE IF NOT EXISTS R (n f64)"})
    EXPECT_THAT(Of(script), testing::StartsWith("EXISTS_OTHERWISE: ")) << script;
  EXPECT_EQ(Of("CREATE COMPONENT IF NOT EXISTS A (n i32, to entity)"), "");
}

}  // namespace
}  // namespace orrery::test

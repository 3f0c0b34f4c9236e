// A subquery in a loop keeps an index of its own while agents move. It gives what a scan does.

#include <gmock/gmock.h>

#include <sstream>

#include "absl/strings/str_replace.h"

#include "support/rows.h"

namespace orrery::test {
namespace {

constexpr std::array kConditions = {
    "P.cell = $a->P.cell",
    "P.word = $a->P.word AND id != $a",
    "P.x = $a->P.x",
    "P.friend = $a",
    "P.cell / 3 = $a->P.cell / 3 AND P.x > 2",
    "abs(P.cell - $a->P.cell) <= 2 AND P.word != 'w1'",
    "P.cell BETWEEN $a->P.cell AND $a->P.cell + 40",
    "P.cell < $a->P.cell",
    "P.x BETWEEN $a->P.x - 1 AND $a->P.x + 0.5 AND abs(P.y - $a->P.y) < 3",
    "distance([P.x, P.y], [$a->P.x, $a->P.y]) <= 2 AND id != $a",
    "distance([P.x, P.y], [$a->P.x, $a->P.y], 20) <= 3",
    "distance([P.x, P.y], [$a->P.x, $a->P.y], [20, 5]) < $a->P.cell % 7",
    "distance([P.x, P.y], [$a->P.x, $a->P.y]) < P.cell / 9.0 + 1",
    "distance([P.y, P.cell], [$a->P.y, $a->P.cell]) <= 2 AND P.word = $a->P.word",
    "P.cell = $a->P.cell AND P.y < K.limit",
    "P.cell = $a->P.cell AND has(Mark)",
    "P.friend->P.cell = $a->P.cell",
    "P.cell = $a->P.cell AND EXISTS (SELECT * WITH Mark WHERE P.cell = outer.P.cell + 1)"};

constexpr std::array kSearched = {
    "(SELECT count(*) WHERE ?)",
    "EXISTS (SELECT * WHERE ?)",
    "(SELECT sum(P.y * 0.1) + max(P.cell) WHERE ?)",
    "(SELECT count(*) + sum(displacement(P.y, $a->P.y, K.limit)) + avg(P.x * 0.1) FILTER (WHERE "
    "P.y < 9) WHERE ? AND P.y > $a->P.y - 9)",
    "(SELECT P.cell WHERE ? ORDER BY P.x DESC LIMIT 1)",
    "(SELECT id WHERE ? LIMIT 1 OFFSET 1)",
    "pick(SELECT id WHERE ?)",
    "pick(SELECT id, P.cell % 5 + 5 WHERE ?)"};

// Some land on the same spot, on an edge of the ring, far outside it, or nowhere.
constexpr const char* kMove = R"(
  LET $luck = random_int(0, 39);
  UPDATE $a->P.cell = random_int(-20, 20), $a->P.word = 'w' || random_int(0, 30),
         $a->P.x = CASE $luck WHEN 0 THEN sqrt(-1.0) WHEN 1 THEN -0.0 WHEN 2 THEN 1e30 WHEN 3 THEN 20 ELSE random_int(-2, 42) / 2.0 END,
         $a->P.y = random() * 20, $a->P.friend = pick(SELECT id WITH P);
  IF $luck = 4 { UPDATE $a->P.cell = 1000000 }
  IF $luck = 5 { UPDATE K.limit = random() * 20 }
  IF $luck = 6 { UPDATE P.y += 0.25 }
  IF $luck BETWEEN 10 AND 14 { ADD Mark TO $a }
  IF $luck BETWEEN 15 AND 17 { SPAWN P = $a->P }
  IF $luck = 18 { DESTROY pick(SELECT id WITH P) }
  IF $luck = 19 { REMOVE P FROM $a }
)";

TEST(Searches, FindWhatAScanDoesWhileAgentsMove) {
  std::uint64_t seed = 0;
  for (const char* condition : kConditions) {
    for (const char* question : kSearched) {
      // No search looks inside a CASE.
      std::vector<std::string> answers;
      ++seed;
      for (const std::string& where :
           {std::string(condition), "CASE WHEN " + std::string(condition) + " THEN true END"}) {
        World world({.seed = seed, .threads = 1});
        const std::string script =
            std::string(
                "CREATE COMPONENT P (x f32, y f64, cell i32, word string, friend entity) ") +
            (seed % 5 == 0 ? "STORAGE sparse" : "") +
            "; CREATE COMPONENT Mark; CREATE RESOURCE K (limit f64 = 10);"
            "SPAWN 150 OF P {x: index % 20, y: index / 8.0, cell: index % 17};"
            "REPEAT 2 { FOR EACH $a WITH P ORDER BY random() { SELECT " +
            absl::StrReplaceAll(question, {{"?", where}}) + ";" + kMove + "} }";
        answers.push_back(Rows(world, script));
        ASSERT_GT(answers.back().size(), 800U) << answers.back();
        ASSERT_THAT(answers.back(), testing::Not(testing::StartsWith("error")));
      }
      EXPECT_EQ(answers[0], answers[1]) << question << " with " << condition;
    }
  }
}

TEST(Searches, AnIndexThatOutlastsATickMeetsEveryChangeBetween) {
  for (const char* change :
       {"UPDATE R.n = 0", "UPDATE P.x = 3 WHERE id = @p7", "UPDATE P.x += 1",
        "DESTROY @p299; SPAWN P {x: 2}", "DESTROY @p0", "ADD T WHERE P.x = 1", "ADD T WITH P",
        "REARRANGE BY -P.x", "UPDATE R.step = 2", "UPDATE P.x = 0; REQUIRE false",
        "CREATE SYSTEM fails ON ERROR SKIP { UPDATE P.x = 5; REQUIRE false }",
        "CREATE SYSTEM late { REQUIRE tick != 2 OR R.n < 0 }"}) {
    World world;
    OrThrow(world.Execute(R"(
      CREATE COMPONENT P (x i32); CREATE COMPONENT Q (other entity); CREATE COMPONENT T; CREATE RESOURCE R (n i32, step i32 = 1);
      SPAWN 300 OF P {x: index % 9}, Q NAMED 'p' || index;
      CREATE SYSTEM s { FOR EACH $a WITH Q {
        UPDATE $a->Q.other = pick(SELECT id WITHOUT T WHERE P.x / R.step = $a->P.x);
        IF random() < 0.1 { UPDATE $a->P.x = random_int(0, 8) }
      } })"));
    for (int round = 0; round < 4; ++round) {
      if (round == 2) world.Execute(change).IgnoreError();
      if (round == 3) OrThrow(world.Execute("DROP SYSTEM IF EXISTS late"));
      std::stringstream bytes;
      OrThrow(world.Save(bytes));
      World fresh = OrThrow(World::Load(bytes));
      EXPECT_EQ(world.Tick(1), fresh.Tick(1));
      EXPECT_EQ(world.Hash(), fresh.Hash()) << change << ", in round " << round;
    }
  }
}

TEST(Searches, ExplainSaysWhichHaveAnIndex) {
  World world;
  OrThrow(world.Execute("CREATE COMPONENT Cell (x i32, y i32)"));
  const auto plan = [&](const std::string& subquery) {
    return Rows(world, "EXPLAIN REPEAT 9 { LET $x = 1; LET $n = " + subquery + " }");
  };
  EXPECT_THAT(plan("(SELECT count(*) WHERE Cell = [$x, 2 * $x])"),
              testing::HasSubstr("index in 2 dimensions"));
  EXPECT_THAT(plan("(SELECT count(*) WHERE Cell.x * $x = 1)"), testing::HasSubstr("scan"));
}

TEST(Searches, AnErrorDoesNotDependOnEarlierTicks) {
  World world;
  OrThrow(world.Execute(R"(
    CREATE COMPONENT P (x f64, r f64); CREATE COMPONENT K (k i32); CREATE RESOURCE O (n i64);
    SPAWN P {x: 0, r: 1}, K {k: 1}; SPAWN P {x: 500, r: 1}, K {k: 1} NAMED 'far';
    SPAWN P {x: 900, r: 1000}, K {k: 1} NAMED 'big';
    CREATE SYSTEM s { LET $x = 0.0; REPEAT 6 {
      UPDATE O.n += (SELECT count(*) WHERE 10 / K.k > $x AND abs(P.x - $x) < P.r);
      UPDATE @big->P.r = 1 } })"));
  OrThrow(world.Tick(1));
  OrThrow(world.Execute("UPDATE @far->K.k = 0"));
  EXPECT_EQ(world.Tick(1), absl::OkStatus());
  EXPECT_EQ(Rows(world, "SELECT O.n"), "13");
}

TEST(Searches, AValueThatNoRowNeedsRaisesNoError) {
  World world;
  OrThrow(
      world.Execute("CREATE COMPONENT K (k i32, c i32); CREATE COMPONENT Z (v i32); "
                    "SPAWN 3 OF K {k: index, c: index}"));
  const std::string share = "10 / (SELECT count(*) WITH Z)";
  EXPECT_EQ(
      Rows(world, "LET $n = (SELECT count(*) WHERE K.k > 5 AND K.c = " + share + "); SELECT $n"),
      "0");
  EXPECT_EQ(Rows(world, "FOR EACH $a WHERE Z.v = " + share + " { DESTROY $a }"), "");
  EXPECT_FAILS(world.Execute("FOR EACH $a WHERE K.c = " + share + " { DESTROY $a }"), kArithmetic,
               "division by zero");
}

}  // namespace
}  // namespace orrery::test

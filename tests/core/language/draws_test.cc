// pick, random_int, and where random numbers come from in programs.

#include <gmock/gmock.h>

#include "support/rows.h"

namespace orrery::test {
namespace {

class Draws : public testing::Test {
 protected:
  Draws() {
    OrThrow(world.Execute(R"(
      CREATE COMPONENT Prize (weight f64, wins i32); CREATE COMPONENT Rare;
      CREATE COMPONENT Ticket (won entity, a f64, b f64);
      SPAWN 5 OF Prize {weight: index} NAMED 'p' || index; ADD Rare TO @p1;
      SPAWN 10000 OF Ticket)"));
  }

  std::string Run(const std::string& script) { return Rows(world, script); }

  // How often each prize is picked, for all tickets at once and in turn.
  void ExpectShares(const std::string& pick, const std::vector<double>& shares) {
    for (const std::string& draw :
         {"UPDATE Ticket.won = " + pick,
          "FOR EACH $t WITH Ticket { UPDATE $t->Ticket.won = " + pick + " }"}) {
      const Table wins = OrThrow(world.Execute(draw + "; SELECT (SELECT count(*) WHERE Ticket.won "
                                                      "= outer.id) WITH Prize ORDER BY name"))
                             .back()
                             .rows;
      for (std::size_t i = 0; i < shares.size(); ++i)
        EXPECT_NEAR(wins.columns[0][i].As<double>() / 10'000, shares[i], shares[i] > 0 ? 0.02 : 0)
            << draw;
    }
  }

  World world{{.seed = 3}};
};

TEST_F(Draws, PickDrawsAnewForEachRowAndRound) {
  ExpectShares("pick(SELECT id WITH Prize)", {0.2, 0.2, 0.2, 0.2, 0.2});
  ExpectShares("pick(SELECT id WITH Prize WITHOUT Rare WHERE id != @p4)",
               {1 / 3.0, 0, 1 / 3.0, 1 / 3.0, 0});
  ExpectShares("pick(SELECT id WHERE Prize.weight > 2)", {0, 0, 0, 0.5, 0.5});
  ExpectShares("pick(SELECT id, Prize.weight)", {0, 0.1, 0.2, 0.3, 0.4});
  ExpectShares("pick(SELECT id, Prize.weight WHERE id != @p2)", {0, 0.125, 0, 0.375, 0.5});
}

TEST_F(Draws, PickGivesNullIfThereIsNothingToDraw) {
  EXPECT_EQ(Run("SELECT pick(SELECT id WITH Ticket, Rare), pick(SELECT id, Prize.wins)"),
            "NULL, NULL");
  EXPECT_EQ(Run("LET $n = 0; REPEAT 9 { IF pick(SELECT id, Prize.wins) IS NULL { UPDATE $n += 1 } "
                "} SELECT $n"),
            "9");
  EXPECT_EQ(Run("SELECT pick(SELECT name WITH Rare)"), "'p1'");
  for (const std::string weight : {"Prize.weight - 1", "sqrt(-Prize.weight)", "1 / Prize.weight"}) {
    EXPECT_FAILS(world.Execute("SELECT pick(SELECT id, " + weight + ")"), kInvalidValue, "weight");
    EXPECT_FAILS(world.Execute("REPEAT 9 { LET $p = pick(SELECT id, " + weight + ") }"),
                 kInvalidValue, "weight");
  }
}

TEST_F(Draws, APickInALoopSeesTheWritesBefore) {
  for (const std::string weight : {"", ", 1 + Ticket.a"}) {
    EXPECT_EQ(
        Run("UPDATE Ticket.a = random(), Ticket.b = 0; REPEAT 10000 { LET $t = pick(SELECT id" +
            weight +
            " WHERE Ticket.b = 0); UPDATE $t->Ticket.b += 1 } SELECT min(Ticket.b), max(Ticket.b)"),
        "1.0, 1.0");
  }
  EXPECT_EQ(Run("REPEAT 9999 { DESTROY pick(SELECT id, Ticket.a) } SELECT count(*) WITH Ticket"),
            "1");
}

TEST_F(Draws, RandomIntIncludesBothEnds) {
  EXPECT_EQ(Run("UPDATE Ticket.a = random_int(-1, 2); SELECT Ticket.a, count(*) BETWEEN 2350 AND "
                "2650 GROUP BY 1 ORDER BY 1"),
            "-1.0, true | 0.0, true | 1.0, true | 2.0, true");
  EXPECT_EQ(Run("SELECT count(DISTINCT random_int(-9223372036854775807 - 1, 9223372036854775807)) "
                "WITH Ticket"),
            "10000");
  EXPECT_EQ(Run("SELECT random_int(4, 4), random_int(NULL, 4)"), "4, NULL");
  EXPECT_FAILS(world.Execute("SELECT random_int(2, 1)"), kInvalidValue, "random_int");
}

TEST_F(Draws, EachRoundUseAndCallHasNumbersOfItsOwn) {
  Run("CREATE FUNCTION noise() AS random(); CREATE FUNCTION twice($x f64) AS $x - $x;"
      "CREATE PROCEDURE note() { SPAWN Ticket {a: random(), b: noise()} }");
  const auto distinct = [&](const std::string& script) {
    return Run("DESTROY WITH Ticket; " + script +
               "; SELECT count(*), count(DISTINCT Ticket.a), count(DISTINCT Ticket.b), "
               "count_if(Ticket.a = Ticket.b)");
  };
  EXPECT_EQ(distinct("SPAWN 50 OF Ticket {a: noise(), b: noise()}"), "50, 50, 50, 0");
  EXPECT_EQ(distinct("REPEAT 5 { REPEAT 5 { SPAWN 2 OF Ticket {a: random(), b: random()} } }"),
            "50, 50, 50, 0");
  EXPECT_EQ(
      distinct("FOR EACH $a WITH Prize { FOR EACH $b WITH Prize { CALL note(); CALL note() } }"),
      "50, 50, 50, 0");
  EXPECT_EQ(distinct("CALL note(); CALL note()"), "2, 2, 2, 0");
  EXPECT_EQ(
      distinct("SPAWN 9 OF Ticket; REPEAT 3 { UPDATE Ticket.b = Ticket.a, Ticket.a = random() }"),
      "9, 9, 9, 0");
  EXPECT_EQ(Run("SELECT max(abs(twice(random()))) WITH Ticket"), "0.0");
}

TEST_F(Draws, EachOrderOfAgentsIsAsLikely) {
  EXPECT_EQ(Run(R"(
    FOR EACH $t WITH Ticket {
      FOR EACH $p WHERE Prize.weight < 3 ORDER BY random() { UPDATE $t->Ticket.a = $t->Ticket.a * 3 + $p->Prize.weight }
    }
    SELECT count(*) BETWEEN 1530 AND 1800 GROUP BY Ticket.a)"),
            "true | true | true | true | true | true");
}

TEST_F(Draws, AnIndexChangesNoDraw) {
  World indexed = OrThrow(world.Fork());
  const char* script = R"(
    UPDATE Ticket.a = random_int(0, 99), Ticket.b = random();
    FOR EACH $t WITH Ticket ORDER BY random() LIMIT 300 {
      UPDATE $t->Ticket.won = pick(SELECT id, Ticket.b WHERE Ticket.a = $t->Ticket.a), $t->Ticket.a = random_int(0, 99);
    })";
  OrThrow(indexed.Execute("CREATE INDEX by_a ON Ticket (a)"));
  OrThrow(world.Execute("CREATE INDEX by_won ON Ticket (won)"));
  for (World* each : {&world, &indexed}) OrThrow(each->Execute(script));
  EXPECT_EQ(Rows(world, "SELECT Ticket"), Rows(indexed, "SELECT Ticket"));
}

}  // namespace
}  // namespace orrery::test

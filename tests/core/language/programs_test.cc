// Variables, branches, loops, and writes through an entity.

#include <gmock/gmock.h>

#include <chrono>

#include "absl/strings/str_replace.h"

#include "support/rows.h"
#include "world/engine.h"

namespace orrery::test {
namespace {

using testing::HasSubstr;

class Programs : public testing::Test {
 protected:
  Programs() {
    OrThrow(world.Execute(R"(
      CREATE COMPONENT Cell (x i32, y i32); CREATE COMPONENT Purse (coins i64, note string, to entity);
      CREATE COMPONENT Idle; CREATE RESOURCE Log (n i64, text string, v f64[2]);
      SPAWN 4 OF Cell {x: index}, Purse {coins: 10 * index} NAMED 'a' || index)"));
  }

  std::string Run(std::string_view script, const Parameters& parameters = {}) {
    return Rows(world, script, parameters);
  }

  World world;
};

TEST_F(Programs, AVariableHoldsAScalarAnArrayOrAComponent) {
  EXPECT_EQ(Run("LET $n = 7; LET $half f64 = $n; SELECT $n / 2, $half / 2"), "3, 3.5");
  EXPECT_EQ(Run("LET $v = [1.5, 2]; UPDATE $v[1] *= 3; SELECT $v[0], $v[1]"), "1.5, 6.0");
  EXPECT_EQ(Run("LET $c = @a2->Cell; UPDATE $c.y -= 1; UPDATE @a0->Cell = $c; SELECT @a0->Cell"),
            "2, -1");
  EXPECT_EQ(Run("LET $s = 'a'; REPEAT 3 { UPDATE $s ||= $s } SELECT $s"), "'aaaaaaaa'");
  EXPECT_EQ(Run("LET $none i32 = NULL; UPDATE $none += 1; SELECT $none"), "NULL");
  EXPECT_EQ(Run("LET $n, $middle = (SELECT count(*), avg(Cell)); SELECT $n, $middle.x"), "4, 2.0");
  EXPECT_EQ(Run("LET $e = SPAWN Cell = @a3->Cell, Idle; SELECT $e->Cell.x, has($e->Idle)"),
            "3, true");
}

TEST_F(Programs, AVariableKeepsItsTypeAndEndsWithItsBlock) {
  EXPECT_FAILS(world.Execute("LET $n i8 = 100; UPDATE $n += 100"), kInvalidValue, "200");
  EXPECT_FAILS(world.Execute("LET $n = 1; UPDATE $n = 'one'"), kInvalidValue, "$n");
  EXPECT_FAILS(world.Execute("LET $n = 1; LET $n = 2"), kInvalidStatement, "already a variable $n");
  EXPECT_THAT(Run("IF true { LET $n = 1 } SELECT $n"), HasSubstr("$n"));
  EXPECT_EQ(Run("IF true { LET $n = 1 } LET $n = 'again'; SELECT $n"), "'again'");
  EXPECT_THAT(Run("UPDATE $given = 2", {{"given", 1}}), HasSubstr("LET"));
  EXPECT_THAT(Run("FOR EACH $a WITH Cell { UPDATE $a = NULL }"), HasSubstr("$a"));
  EXPECT_THAT(Run("LET $x = Cell.x"), HasSubstr("->"));
  EXPECT_THAT(Run("IF Cell.x > 0 { RETURN }"), HasSubstr("->"));
}

TEST_F(Programs, IfTakesTheFirstBranchThatIsTrueAndNullAsFalse) {
  const char* text =
      "IF $n < 0 { SELECT 'below' AS a } ELSE IF $n > 0 { SELECT 'above' AS a } ELSE { SELECT "
      "'else' AS a }";
  EXPECT_EQ(Run(text, {{"n", -1}}), "'below'");
  EXPECT_EQ(Run(text, {{"n", 1}}), "'above'");
  EXPECT_EQ(Run(text, {{"n", Value()}}), "'else'");
}

TEST_F(Programs, RepeatEndsAtItsCountOrItsCondition) {
  EXPECT_EQ(Run("LET $n = 0; REPEAT 100 { UPDATE $n += 1 } UNTIL $n = 5; SELECT $n"), "5");
  EXPECT_EQ(Run("LET $n = 0; REPEAT 5 { UPDATE $n += 1 } UNTIL $n = 5; SELECT $n"), "5");
  EXPECT_EQ(Run("LET $n = 3; REPEAT $n { UPDATE $n += 1 } SELECT $n"), "6");
  EXPECT_FAILS(world.Execute("LET $n = 0; REPEAT 4 { UPDATE $n += 1 } UNTIL $n = 5"),
               kRequireFailed, "all its rounds");
  EXPECT_FAILS(world.Execute("REPEAT -1 { }"), kInvalidValue, "not -1");
  EXPECT_FAILS(world.Execute("REPEAT 1000000001 { }"), kLimitExceeded, "1000000000");
}

TEST_F(Programs, UntilUnchangedComparesValues) {
  EXPECT_EQ(Run("LET $n = 0; REPEAT 99 { UPDATE $n += 1; UPDATE Purse.coins /= 2 } UNTIL UNCHANGED;"
                "SELECT $n, sum(Purse.coins)"),
            "6, 0");
  EXPECT_EQ(Run("LET $n = 0; REPEAT 9 { UPDATE $n += 1; UPDATE @a0->Cell.y += 1; UPDATE "
                "@a0->Cell.y -= 1 } UNTIL UNCHANGED; SELECT $n"),
            "1");
  EXPECT_EQ(Run("LET $x = 9.0; REPEAT 99 { UPDATE $x = ($x + 9 / $x) / 2 } UNTIL UNCHANGED; "
                "SELECT $x"),
            "3.0");
  EXPECT_FAILS(world.Execute("REPEAT 9 { UPDATE Log.n += 1 } UNTIL UNCHANGED"), kRequireFailed,
               "all its rounds");
}

TEST_F(Programs, ForEachTakesTheClausesOfASelect) {
  const auto visited = [&](const std::string& clauses) {
    return Run("LET $all = ''; FOR EACH $a " + clauses +
               " { UPDATE $all ||= $a->name } SELECT $all");
  };
  Run("ADD Idle TO @a1");
  EXPECT_EQ(visited("WITH Cell WITHOUT Idle ORDER BY Cell.x"), "'a0a2a3'");
  EXPECT_EQ(visited("WHERE Cell.x > 0 ORDER BY Purse.coins DESC LIMIT 2 OFFSET 1"), "'a2a1'");
  EXPECT_EQ(visited("WITH Cell SAMPLE 3").size(), 8U);
  EXPECT_EQ(visited("WHERE id = NULL"), "''");
}

TEST_F(Programs, BreakContinueAndReturnLeaveWhatTheyShould) {
  EXPECT_EQ(Run(R"(
    FOR EACH $a ORDER BY Cell.x {
      IF $a = @a1 { CONTINUE }
      REPEAT 5 { UPDATE Log.text ||= '.'; BREAK }
      UPDATE Log.text ||= $a->name;
      IF $a = @a2 { BREAK }
    }
    SELECT Log.text)"),
            "'.a0.a2'");
  Run("UPDATE Log.n = 1; REPEAT 3 { UPDATE Log.n += 1; RETURN } UPDATE Log.n = 100");
  EXPECT_EQ(Run("SELECT Log.n"), "2");
  EXPECT_FAILS(world.Execute("IF true { BREAK }"), kInvalidStatement, "only in a loop");
}

TEST_F(Programs, OneThatIsEatenBeforeItsTurnDoesNotActNorDoesTheBirthInItsSlot) {
  const Entity eaten = OrThrow(world.Named("a2"));
  EXPECT_EQ(Run(R"(
    FOR EACH $a ORDER BY Cell.x {
      UPDATE Log.text ||= $a->name;
      IF $a = @a0 { DESTROY @a2; SPAWN Cell {x: 2} NAMED 'young' }
    }
    SELECT Log.text)"),
            "'a0a1a3'");
  EXPECT_EQ(OrThrow(world.Named("young")).index(), eaten.index());
}

TEST_F(Programs, TheNextAgentSeesAMove) {
  for (const char* setup : {"", "CREATE INDEX by_cell ON Cell (x, y)"}) {
    Run("RESET; SPAWN 300 OF Cell {x: index}");
    Run(setup);
    EXPECT_EQ(Run(R"(
      FOR EACH $a ORDER BY Cell.x {
        UPDATE $a->Cell.x = 1000;
        UPDATE Log.n += (SELECT count(*) WHERE Cell = $a->Cell);
        UPDATE Log.v[0] += (SELECT count(*) WHERE distance(Cell, $a->Cell) < 1.5);
      }
      SELECT Log.n, Log.v[0])"),
              "45150, 45150.0");
  }
}

TEST_F(Programs, AStatementReadsAllBeforeItWrites) {
  EXPECT_EQ(Run("UPDATE @a1->Cell = @a2->Cell, @a2->Cell = @a1->Cell; SELECT Cell.x"),
            "0 | 2 | 1 | 3");
  EXPECT_EQ(Run("LET $a, $b = [1, 2]; UPDATE $a = $b, $b = $a; SELECT $a, $b"), "2, 1");
  EXPECT_EQ(Run("UPDATE @a0->name = 'a1', @a1->name = 'a0'; SELECT name LIMIT 2"), "'a1' | 'a0'");
}

TEST_F(Programs, AdditionsToOneFieldAddUpAndTwoAssignmentsAreRefused) {
  const auto pay = [&](const char* from, const char* to) {
    return Run("UPDATE $from->Purse.coins -= 5, $to->Purse.coins += 7; SELECT Purse.coins",
               {{"from", OrThrow(world.Named(from))}, {"to", OrThrow(world.Named(to))}});
  };
  EXPECT_EQ(pay("a1", "a2"), "0 | 5 | 27 | 30");
  EXPECT_EQ(pay("a3", "a3"), "0 | 5 | 27 | 32");
  EXPECT_EQ(Run("UPDATE Purse.to = @a0; UPDATE Purse.to->Purse.coins += Purse.coins + 1;"
                "SELECT @a0->Purse.coins"),
            "68");
  EXPECT_FAILS(world.Execute("UPDATE Purse.to->Purse.coins = 1"), kInvalidValue, "twice");
  EXPECT_FAILS(world.Execute("LET $a = @a0; UPDATE $a->Cell.x = 1, @a0->Cell.x = 2"), kInvalidValue,
               "twice");
}

TEST_F(Programs, EachOperatorHasItsAssignment) {
  EXPECT_EQ(Run("UPDATE Cell.x += 5; UPDATE Cell.x *= 3; UPDATE Cell.x -= 1; UPDATE Cell.x /= 2;"
                "UPDATE Cell.x %= 10; UPDATE Cell.x |= 16; UPDATE Cell.x &= 30; SELECT Cell.x"),
            "22 | 24 | 16 | 16");
  EXPECT_EQ(Run("UPDATE Log.v += [1, 2]; UPDATE Log.v *= 2; SELECT Log.v"), "[2.0, 4.0]");
  EXPECT_EQ(Run("SELECT 6 & 3, 6 | 3, 1 << 62, -8 >> 1, 1 + 1 << 2"),
            "2, 7, 4611686018427387904, -4, 8");
  EXPECT_THAT(Run("SELECT 1 << 64"), HasSubstr("error: "));
}

TEST_F(Programs, AWriteThroughAnEntityNeedsItAndItsComponent) {
  Run("SPAWN Idle NAMED 'bare'");
  EXPECT_FAILS(world.Execute("UPDATE @bare->Cell.x = 1"), kComponentNotFound, "Cell");
  EXPECT_FAILS(world.Execute("LET $e = @a0; DESTROY $e; UPDATE $e->Cell.x = 1"), kEntityNotFound,
               "");
  EXPECT_FAILS(world.Execute("LET $e entity = NULL; UPDATE $e->Cell.x = 1"), kEntityNotFound,
               "of null");
  EXPECT_EQ(Run("LET $e = @a0; LET $was = alive($e); DESTROY $e; DESTROY $e; ADD Idle TO $e;"
                "REMOVE Cell FROM $e; SELECT $was, alive($e), alive(NULL), $e->Cell.x"),
            "true, false, false, NULL");
}

TEST_F(Programs, AWriteInALoopIsSeenByIndexesRefsChecksAndChangeMarks) {
  Run("CREATE COMPONENT T (n i32, up ref ON DESTROY CASCADE) TRACKED; CREATE UNIQUE INDEX by_n ON "
      "T (n);"
      "ALTER COMPONENT T ADD CONSTRAINT low CHECK (T.n < 900); SPAWN 200 OF T {n: index}");
  Run("FOR EACH $t WHERE T.n % 2 = 0 { UPDATE $t->T.n += 500, $t->T.up = @a0 }");
  EXPECT_EQ(Run("SELECT count(*) WHERE changed(T, $r)", {{"r", world.Revision() - 1}}), "100");
  EXPECT_EQ(Run("SELECT T.up = @a0 WHERE T.n = 502"), "true");
  EXPECT_FAILS(world.Execute("FOR EACH $t WITH T { UPDATE $t->T.n = 1 }"), kConstraintViolated,
               "by_n");
  EXPECT_FAILS(world.Execute("FOR EACH $t WITH T { UPDATE $t->T.n += 800 }"), kConstraintViolated,
               "low");
  EXPECT_EQ(Run(R"(
    FOR EACH $a WHERE T.n IN (1, 3, 5, 7, 9, 11) {
      UPDATE Log.text ||= (SELECT count(*) WHERE T.n > $a->T.n) || ' ';
      IF $a->T.n = 5 { DESTROY @a0 }
    }
    SELECT Log.text)"),
            "'199 198 197 96 95 94 '");
}

TEST_F(Programs, AnIsotopeMayBeChosenByAVariable) {
  EXPECT_EQ(Run(R"(
    CREATE COMPONENT Cargo (tons i32) ISOTOPE;
    LET $k = 0;
    REPEAT 3 { ADD Cargo[$k] {tons: $k} TO @a0; UPDATE @a0->Cargo[$k].tons += 10; UPDATE $k += 1 }
    REMOVE Cargo[$k - 2] FROM @a0;
    SELECT @a0->Cargo[0].tons, @a0->Cargo[1].tons, @a0->Cargo[$k - 1].tons)"),
            "10, NULL, 12");
}

TEST_F(Programs, AFailureInTheThousandthRoundLeavesNoTrace) {
  const char* rounds =
      "REPEAT 1000 { UPDATE Log.n += 1, @a0->Purse.note ||= 'x'; LET $e = SPAWN Cell {x: "
      "random_int(0, 9)};"
      "IF Log.n % 3 = 0 { DESTROY $e } ELSE { ADD Idle TO $e } REQUIRE Log.n < $most }";
  World untouched = OrThrow(world.Fork());
  EXPECT_FAILS(world.Execute(rounds, {{"most", 1000}}), kRequireFailed, "Log.n < $most");
  EXPECT_EQ(world.Revision(), untouched.Revision());
  for (World* each : {&world, &untouched}) OrThrow(each->Execute(rounds, {{"most", 1001}}));
  EXPECT_EQ(world.Hash(), untouched.Hash());
}

TEST_F(Programs, ADeadlineStopsAnyLoopWithNoTrace) {
  Run("CREATE PROCEDURE tree($n i64) { IF $n > 0 { CALL tree($n - 1); CALL tree($n - 1) } };"
      "SPAWN 3000 OF Cell {x: index}");
  const std::uint64_t before = world.Hash();
  for (const char* endless :
       {"REPEAT 1000000000 { REPEAT 1000000000 { } }", "CALL tree(200)",
        "REPEAT 1000000000 { UPDATE @a0->Cell.y = 1 - @a0->Cell.y }",
        "FOR EACH $a WITH Cell { FOR EACH $b WITH Cell { FOR EACH $c WITH Cell { } } }",
        "REPEAT 1000000000 { LET $n = (SELECT sum(Cell.x) WHERE Cell.x > random()) }"}) {
    EXPECT_FAILS(world.Execute(std::string("UPDATE Log.n = 1; ") + endless, {},
                               Stop::After(std::chrono::milliseconds(20))),
                 kDeadlineExceeded, "")
        << endless;
    EXPECT_EQ(world.Hash(), before);
  }
}

TEST_F(Programs, AnErrorNamesTheAgentAndPointsAtItsLine) {
  EXPECT_EQ(Run("FOR EACH $a WITH Cell {\n"
                "  LET $n = 1;\n"
                "  UPDATE $a->Cell.y = 6 / ($a->Cell.x - 2);\n"
                "}"),
            "error: for $a = 2v1 (a2), line 3: division by zero\n"
            "    UPDATE $a->Cell.y = 6 / ($a->Cell.x - 2);\n"
            "                        ^^^^^^^^^^^^^^^^^^^^");
}

TEST_F(Programs, ABranchIsCheckedEvenIfItIsNotTaken) {
  EXPECT_FAILS(world.Execute("IF false { UPDATE @a0->Cel.x = 1 }"), kUnknownComponent, "Cell?");
  EXPECT_FAILS(world.Execute("CREATE SYSTEM s { REPEAT 0 { LET $x i32 = 'a' } }"), kInvalidValue,
               "in system s");
  EXPECT_FAILS(world.Execute("IF true { CREATE COMPONENT X }"), kInvalidStatement, "CREATE");
  std::string deep;
  for (std::size_t i = 0; i <= kMaxBlockNesting; ++i) deep = "IF true {" + deep + "}";
  EXPECT_FAILS(world.Execute(deep), kLimitExceeded, "nested");
}

TEST_F(Programs, TheSelectsOfOneStatementMakeOneTable) {
  EXPECT_EQ(Run("FOR EACH $a WHERE Cell.x < 2 { SELECT $a->name AS who, Cell.x WHERE Cell.x > 1 }"),
            "'a0', 2 | 'a0', 3 | 'a1', 2 | 'a1', 3");
  EXPECT_FAILS(world.Execute("IF true { SELECT 1 AS a; SELECT 'x' AS a }"), kInvalidStatement,
               "one table");
}

TEST_F(Programs, OneThatWritesNothingIsAQuery) {
  const View view = OrThrow(world.View());
  EXPECT_EQ(
      Rows(view, "LET $n = 0; FOR EACH $a WITH Purse { UPDATE $n += $a->Purse.coins } SELECT $n"),
      "60");
  EXPECT_FAILS(view.Execute("IF false { UPDATE Log.n = 1 }"), kReadOnly, "writes");
}

TEST_F(Programs, ALoopBindsOnceHoweverOftenItRuns) {
  Run("CREATE SYSTEM s { FOR EACH $a WITH Cell { UPDATE $a->Cell.y = (SELECT count(*) WHERE Cell.x "
      "< $a->Cell.x + tick) } }");
  for (int i = 0; i < 5; ++i) OrThrow(world.Tick(1));
  EXPECT_EQ(internal::Engine::Of(world).state().systems->front().script->binds(), 1U);
  Run("ALTER COMPONENT Cell CHANGE y f64");
  OrThrow(world.Tick(1));
  EXPECT_EQ(Run("SELECT Cell.y LIMIT 1"), "4.0");
}

TEST_F(Programs, TheNewKeywordsAreStillNames) {
  EXPECT_EQ(
      Run("CREATE COMPONENT let (until i32, call i32); CREATE COMPONENT to (from_ i32); CREATE "
          "COMPONENT repeat; SPAWN let {until: 1}, repeat; ADD to WITH repeat;"
          "CREATE SYSTEM every { UPDATE let.call = let.until }; SELECT let.until AS break WITH to"),
      "1");
}

// Each is computed for many rows at once, and for one at a time.
TEST(LoopsAndUpdates, GiveTheSameBitsAndTheSameErrors) {
  World world;
  OrThrow(world.Execute(R"(
    CREATE COMPONENT V (d f64, e f64, f f32, g f32, i i64, j i32, u u64, s string);
    CREATE COMPONENT Out (at_once string, in_turn string);
    CREATE RESOURCE K (d f64[12] = [0, -0.0, 1, -1, 0.1, 7.5, -2.5, 1e-310, 1e308, 'NaN'::f64, 'Infinity'::f64, 16777217],
                       i i64[6] = [0, 1, -1, 7, -64, 9223372036854775807]);
    SPAWN 144 OF Out, V {d: K.d[index % 12], e: K.d[index / 12], f: K.d[index % 12], g: K.d[index / 12],
                         i: K.i[index % 6], j: K.i[index / 6 % 5], u: index << 55, s: 'ñ' || index})"));
  std::vector<std::string> expressions = {"-X",
                                          "abs(X)",
                                          "sign(X)",
                                          "floor(X)",
                                          "ceil(X)",
                                          "round(X)",
                                          "sqrt(X)",
                                          "exp(X)",
                                          "sin(X)",
                                          "X::f32",
                                          "X::i32",
                                          "X::f64",
                                          "X IS NULL",
                                          "coalesce(nullif(X, Y), 3)",
                                          "X IN (0, 1, Y)",
                                          "norm([X, Y])",
                                          "unit([X, Y])[0]",
                                          "dot([X, Y], [Y, 2])",
                                          "displacement([X, 1], [Y, 2], 10)[0]",
                                          "distance([X, Y], [1, 2])",
                                          "distance([X, Y], [1, 2], 7)",
                                          "X BETWEEN Y AND 5 OR Y > 1 AND X > 0",
                                          "length(V.s || X)"};
  for (const char* sign : {"+", "-", "*", "/", "%", "^", "=", "!=", "<", "<=", ">", "&", "|", "<<"})
    expressions.push_back(std::string("X ") + sign + " Y");
  for (const char* function : {"wrap", "least", "greatest", "atan2"})
    expressions.push_back(std::string(function) + "(X, Y)");
  int compared = 0;
  for (const std::string& expression : expressions) {
    for (const auto& [x, y] :
         {std::pair("d", "e"), {"f", "g"}, {"i", "j"}, {"f", "j"}, {"u", "j"}}) {
      const auto spelt = [&, x = x, y = y](const std::string& row) {
        return "coalesce((" +
               absl::StrReplaceAll(
                   expression,
                   {{"X", row + "V." + x}, {"Y", row + "V." + y}, {"V.s", row + "V.s"}}) +
               ")::string, 'null')";
      };
      const std::string at_once = "UPDATE Out.at_once = " + spelt("") +
                                  " WHERE id IN (SELECT id WITH V LIMIT $n OFFSET $k)";
      const std::string in_turn =
          "FOR EACH $a WITH V LIMIT $n OFFSET $k { UPDATE $a->Out.in_turn = " + spelt("$a->") +
          " }";
      const auto agree = [&](int count, int first) {
        const Parameters rows = {{"n", count}, {"k", first}};
        const absl::Status status = world.Execute(at_once, rows).status();
        EXPECT_EQ(ReasonOf(world.Execute(in_turn, rows).status()), ReasonOf(status))
            << in_turn << " at " << first;
        compared += status.ok() ? count : 0;
        return status.ok();
      };
      for (int row = agree(144, 0) ? 144 : 0; row < 144; row += 5) agree(1, row);
      EXPECT_EQ(Rows(world, "SELECT V, Out WHERE Out.at_once != Out.in_turn"), "") << at_once;
    }
  }
  EXPECT_GT(compared, 20'000);
}

}  // namespace
}  // namespace orrery::test

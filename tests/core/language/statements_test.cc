
#include <set>

#include "bind/binder.h"
#include "plan/plan.h"
#include "support/components.h"
#include "support/rows.h"
#include "syntax/parser.h"
#include "world/engine.h"

namespace orrery::test {
namespace {

class Statements : public testing::Test {
 protected:
  Statements() {
    OrThrow(world.Execute(
        "CREATE COMPONENT A (v i32, w u8 = 9); CREATE COMPONENT B (v f32); CREATE COMPONENT T;"
        "SPAWN 4 OF A {v: index} NAMED 'a' || index; ADD B {v: A.v} WHERE A.v >= 2"));
  }

  std::string Run(std::string_view script) { return Rows(world, script); }

  internal::BoundStatement Bind(const char* text) const {
    const auto script = internal::ParseScript(text);
    internal::Environment environment{internal::Engine::Of(world).state(), script->source(), 1, 0};
    return MakePlan(environment, {{}, internal::BindPurpose::kTrial}, script->statements[0])
        .statement;
  }

  World world;
};

TEST_F(Statements, CoverTheEntitiesThatHaveWhatTheyRead) {
  EXPECT_EQ(Run("SELECT A.v WHERE B.v > 0"), "2 | 3");
  EXPECT_EQ(Run("SELECT B?.v"), "NULL | NULL | 2.0 | 3.0");
  EXPECT_EQ(Run("SELECT tick, (SELECT count(*) WITH B), @a3->B.v"), "0, 2, 3.0");
  EXPECT_EQ(Run("ADD T WHERE A.v % 3 = 0; SELECT A.v WITH (B XOR T), NOT (B AND T) ORDER BY 1"),
            "0 | 2");
  EXPECT_EQ(Run("SELECT A.v WITHOUT B, T"), "1");
  EXPECT_EQ(Run("SELECT * WITH B WITHOUT T"), "@2v1, 'a2', 2, 9, 2.0");
}

TEST_F(Statements, ReadTheWorldAsItWasBefore) {
  EXPECT_EQ(Run("UPDATE A.v = A.w, A.w = A.v WITH B; SELECT A WITH B"), "9, 2 | 9, 3");
  EXPECT_EQ(Run("UPDATE B = B + @a2->B; SELECT B"), "4.0 | 5.0");
  EXPECT_EQ(Run("UPDATE B.v = B.v - (SELECT min(B.v)); SELECT B"), "0.0 | 1.0");
  EXPECT_EQ(Run("SPAWN A {v: (SELECT count(*))} FOR EACH WITH B; SELECT A.v WHERE name IS NULL"),
            "4 | 4");
  EXPECT_EQ(Run("UPDATE name = CASE name WHEN 'a0' THEN 'a1' ELSE 'a0' END WHERE name IN ('a0', "
                "'a1'); SELECT @a0"),
            "@1v1");
}

TEST_F(Statements, StoreOnlyWhatFits) {
  EXPECT_FAILS(world.Execute("UPDATE A.w = A.v * 100"), kInvalidValue,
               "300 doesn't fit A.w, which is u8, at entity 3v1 (a3)");
  EXPECT_FAILS(world.Execute("UPDATE A.v = 1.5"), kInvalidValue, "1.5 doesn't fit A.v");
  EXPECT_FAILS(world.Execute("UPDATE A.v = B?.v"), kInvalidValue, "can't store null in A.v");
  EXPECT_FAILS(world.Execute("UPDATE A.v = 'x'"), kInvalidValue, "can't store string in A.v");
  EXPECT_FAILS(world.Execute("UPDATE A.v = 1, A = [1, 2]"), kInvalidStatement,
               "A.v is given twice");
  EXPECT_FAILS(world.Execute("UPDATE id = @a0"), kInvalidStatement, "can't be assigned");
  EXPECT_FAILS(world.Execute("SPAWN A {v: A.v}"), kInvalidStatement, "FOR EACH");
  EXPECT_FAILS(world.Execute("SPAWN 2 OF A NAMED 'same'"), kAlreadyExists,
               "two entities the name same");
  EXPECT_FAILS(world.Execute("SPAWN -1 OF A"), kInvalidValue, "-1 doesn't fit");
  EXPECT_EQ(Run("UPDATE A.v = B.v * 2; SELECT A.v"), "0 | 1 | 4 | 6");
}

TEST_F(Statements, AnF64IsRoundedOnlyWhenItIsStored) {
  EXPECT_EQ(Run("UPDATE B.v = 1700000001.5 - 1700000000.0; SELECT B"), "1.5 | 1.5");
}

TEST_F(Statements, AKeyThatRepeatsAnItemIsThatItem) {
  OrThrow(world.Execute("SPAWN 1000 OF T"));
  EXPECT_EQ(Run("SELECT floor(random() * 3) WITH T GROUP BY floor(random()*3) ORDER BY "
                "floor(random() * 3)"),
            "0.0 | 1.0 | 2.0");
}

TEST_F(Statements, TextThatAStatementMakesCountsAgainstTheMemoryLimit) {
  OrThrow(world.Execute("CREATE COMPONENT S (t string = repeat('x', 100000)); SPAWN 1000 OF T"));
  const ComponentId text = OrThrow(world.Describe("S")).id;
  const std::size_t limit = MemoryLimit();
  SetMemoryLimit(MemoryInUse() + (20 << 20));
  for (const char* script :
       {"ADD S", "SPAWN 1000 OF S", "SELECT min(repeat('x', 100000)) GROUP BY id LIMIT 1"}) {
    EXPECT_FAILS(world.Execute(script), kOutOfMemory, "out of memory") << script;
  }
  EXPECT_FAILS(world.SpawnMany(1000, {{text}}), kOutOfMemory, "out of memory");
  SetMemoryLimit(limit);
}

TEST_F(Statements, BindingTakesBoundedWork) {
  std::string items = "0";
  std::string keys = "pi()";
  for (int i = 1; i < 20'000; ++i) {
    items += ", " + std::to_string(i);
    keys += ", pi()";
  }
  EXPECT_FAILS(world.Execute("SELECT " + items + " ORDER BY " + keys), kLimitExceeded,
               "too many values");
}

TEST_F(Statements, AssignElementsOfArrays) {
  EXPECT_EQ(Run("CREATE COMPONENT H (s u8[3] = [1, 2, 3]); ADD H WHERE A.v < 2; UPDATE H.s[2] = 0; "
                "UPDATE H.s[A.v] = 9; SELECT H"),
            "[9, 2, 0] | [1, 9, 0]");
}

TEST_F(Statements, AddKeepsWhatIsThereAndRemoveTakesWhatIs) {
  const auto results = OrThrow(world.Execute(
      "ADD B {v: 10 / (A.v - 3)}; SELECT B ORDER BY id; REMOVE B, T WHERE A.v > 0; REMOVE T"));
  EXPECT_EQ(results[0].touched, 2U);
  EXPECT_EQ(Spell(results[1].rows), "-3.0 | -5.0 | 2.0 | 3.0");
  EXPECT_EQ(results[2].touched, 3U);
  EXPECT_EQ(results[3].touched, 0U);
  EXPECT_FAILS(world.Execute("DESTROY"), kSyntax, "DESTROY ALL");
  EXPECT_EQ(Run("DESTROY WITHOUT B; SELECT name"), "'a0'");
}

TEST_F(Statements, SpawnACountForEachRow) {
  EXPECT_EQ(Run("CREATE COMPONENT C (of entity, n i8); SPAWN (A.v - 1) OF C {of: id, n: index} FOR "
                "EACH WITH B; SELECT C"),
            "@2v1, 0 | @3v1, 0 | @3v1, 1");
}

TEST_F(Statements, RequireFailsOnFalseOrNull) {
  EXPECT_TRUE(world.Execute("REQUIRE (SELECT A.v WHERE id = @a3) >= 3; REQUIRE A.w = 9").ok());
  EXPECT_FAILS(world.Execute("DESTROY ALL; REQUIRE (SELECT max(A.v)) > 0 ELSE 'none left'"),
               kRequireFailed, "none left");
  EXPECT_FAILS(world.Execute("REQUIRE A.v < 3"), kRequireFailed, "3v1 (a3)");
  EXPECT_FAILS(world.Execute("REQUIRE (SELECT A.v) > 0"), kInvalidValue, "more than one row");
}

TEST_F(Statements, AlterNamesTheFirstValueInRowOrderThatDoesNotFit) {
  OrThrow(world.Execute(
      "CREATE COMPONENT N (n i32); CREATE COMPONENT Z; SPAWN N {n: 300}, Z; SPAWN N {n: 400}"));
  EXPECT_EQ(Run("SELECT N.n"), "400 | 300");
  EXPECT_FAILS(world.Execute("ALTER COMPONENT N CHANGE n u8"), kInvalidValue, "400 doesn't fit");
}

TEST_F(Statements, AlterKeepsEveryValueOrIsRefused) {
  EXPECT_EQ(Run("ALTER COMPONENT A ADD s string = 'x'; ALTER COMPONENT A DROP w; ALTER COMPONENT A "
                "RENAME v TO n;"
                "ALTER COMPONENT A CHANGE n f64; SELECT A.n, A.s WITH B"),
            "2.0, 'x' | 3.0, 'x'");
  EXPECT_EQ(OrThrow(world.Describe("A")).version, 5U);
  OrThrow(world.Execute("UPDATE A.n = 0.1 WHERE id = @a3"));
  EXPECT_FAILS(world.Execute("ALTER COMPONENT A CHANGE n f32"), kInvalidValue,
               "0.1 in A.n would become");
  EXPECT_FAILS(world.Execute("ALTER COMPONENT A CHANGE n i64"), kInvalidValue,
               "0.1 doesn't fit A.n");
  EXPECT_FAILS(world.Execute("ALTER COMPONENT A ADD n i8"), kAlreadyExists,
               "already has a field named n");
  EXPECT_EQ(
      Run("ADD T; ALTER COMPONENT T ADD k i8 = 3; ALTER COMPONENT B DROP v; SELECT T.k WITH B"),
      "3 | 3");
  EXPECT_EQ(Run("DROP COMPONENT B; CREATE COMPONENT B (z bool); SELECT count(*), count_if(has(B)), "
                "sum(A.n)"),
            "4, 0, 3.1");
  EXPECT_EQ(internal::Engine::Of(world).state().FindInconsistency(), "");
}

TEST_F(Statements, KeywordsAreReservedOnlyWhereNeeded) {
  EXPECT_EQ(Run("create component Left (index i32, end i32); create component Case (order i32); "
                "create component Name (s string);"
                "CREATE COMPONENT \"two words\"; spawn Left {index: 1, end: 2}, Case {order: 3}, "
                "Name, \"two words\";"
                "select Left.index, Left.end, Case.order as Order, Name, name with \"two words\", "
                "Case ORDER BY \"Order\""),
            "1, 2, 3, '', NULL");
}

TEST_F(Statements, ColumnsAreNamedForWhatTheyHold) {
  std::vector<std::string> names;
  const auto results = OrThrow(world.Execute("SELECT id, A, B?.v, A AS a, A.v + 1, id"));
  for (const Column& column : results[0].rows.columns) names.push_back(column.name);
  EXPECT_THAT(names,
              testing::ElementsAre("id", "A.v", "A.w", "B.v", "a.v", "a.w", "A.v + 1", "id_2"));
}

TEST_F(Statements, NanAndNullSortLastInBothDirections) {
  OrThrow(world.Execute("ADD B {v: 0.0 / 0} WHERE A.v = 0"));
  EXPECT_EQ(Run("SELECT A.v ORDER BY B?.v"), "2 | 3 | 0 | 1");
  EXPECT_EQ(Run("SELECT A.v ORDER BY B?.v DESC"), "3 | 2 | 0 | 1");
  EXPECT_EQ(Run("SELECT A.v ORDER BY B?.v NULLS FIRST"), "1 | 2 | 3 | 0");
}

TEST_F(Statements, PagesOfAnOrderWithTiesHoldEachRowOnce) {
  OrThrow(world.Execute("SPAWN 9996 OF A {v: index % 3}"));
  std::set<Entity> seen;
  for (int offset = 0; offset < 10'000; offset += 700) {
    const auto page =
        OrThrow(world.Execute("SELECT id ORDER BY A.v LIMIT 700 OFFSET $o", {{"o", offset}}));
    for (const Entity e : page[0].rows["id"].Values<Entity>()) EXPECT_TRUE(seen.insert(e).second);
  }
  EXPECT_EQ(seen.size(), 10'000U);
}

TEST_F(Statements, AnOrderWithALimitHoldsOnlyTheTopRows) {
  OrThrow(world.Execute("SPAWN 500000 OF A {v: index}"));
  const std::size_t limit = MemoryLimit();
  SetMemoryLimit(MemoryInUse() + (1 << 20));
  EXPECT_EQ(Run("SELECT A.v, id ORDER BY A.v DESC LIMIT 1"), "499999, @500003v1");
  EXPECT_FAILS(world.Execute("SELECT A.v, id ORDER BY A.v DESC"), kOutOfMemory, "out of memory");
  SetMemoryLimit(limit);
}

TEST_F(Statements, AggregatesAndSamples) {
  EXPECT_EQ(Run("SELECT count(*), count(B?.v), sum(A.v), avg(A.v), variance(A.v), stddev(B?.v * "
                "0), count(DISTINCT A.w), max(name)"),
            "4, 2, 6, 1.5, 1.6666666666666667, 0.0, 1, 'a3'");
  EXPECT_EQ(Run("SELECT count(*), sum(A.v), min(A.v) WITH T"), "0, NULL, NULL");
  EXPECT_FAILS(world.Execute("SELECT A.w, count(*) GROUP BY A.v"), kInvalidStatement, "GROUP BY");
  EXPECT_FAILS(world.Execute("SELECT id WHERE count(*) > 1"), kInvalidStatement, "subquery");
  EXPECT_FAILS(world.Execute("SELECT sum(9223372036854775807) WITH A"), kArithmetic, "overflow");
  OrThrow(world.Execute("SPAWN 100000 OF T, B {v: index}"));
  EXPECT_EQ(Run("SELECT count(DISTINCT id), abs(avg(B.v) - 50000) < 3000, abs(stddev(B.v) - 28868) "
                "< 2000 WITH T SAMPLE 1000"),
            "1000, true, true");
  EXPECT_EQ(Run("SELECT A.v WHERE A.v > 1 SAMPLE 10"), "2 | 3");
  EXPECT_EQ(Run("SELECT abs(avg(normal(5, 2)) - 5) < 0.03, abs(stddev(normal(5, 2)) - 2) < 0.03, "
                "abs(avg(random()) - 0.5) < 0.005"),
            "true, true, true");
}

TEST_F(Statements, AHandleOrANameIsLookedUp) {
  const auto access = [&](const char* text) {
    return std::get<internal::BoundSelect>(Bind(text).body).cover.access.kind;
  };
  using enum internal::Access::Kind;
  EXPECT_EQ(access("SELECT A WHERE A.v > 0 AND @a1 = id"), kLookUp);
  EXPECT_EQ(access("SELECT A WHERE name = 'a' || 1 OR id IN (SELECT id WITH B)"), kLookUp);
  EXPECT_EQ(access("SELECT A WHERE id = @a1 OR A.v > 0"), kScan);
  Run("CREATE COMPONENT Link (safe ref, loose entity)");
  EXPECT_EQ(access("SELECT id WHERE Link.safe = @a1"), kLookUp);
  EXPECT_EQ(access("SELECT id WHERE Link.loose = @a1"), kScan);
  EXPECT_EQ(Run("SELECT A.v WHERE id IN (@a3, @9v9, @a0, @a3) OR name = 'a1' OR name = 'nobody'"),
            "0 | 1 | 3");
  EXPECT_EQ(Run("SELECT B.v WHERE id = @a0"), "");
}

TEST_F(Statements, ArithmeticOnWholeComponentsIsFlatHoweverItIsWritten) {
  OrThrow(world.Spawn(Position{}, Velocity{}));
  const auto flat = [&](const char* text) {
    return std::get<internal::BoundUpdate>(Bind(text).body).components[0].flat != nullptr;
  };
  EXPECT_TRUE(flat("UPDATE Position = Position + Velocity * dt"));
  EXPECT_TRUE(
      flat("UPDATE Position.y = Position.y + Velocity.y * dt, Position.x = Position.x + Velocity.x "
           "* dt"));
  EXPECT_FALSE(flat("UPDATE Position.x = Velocity.y, Position.y = Velocity.x"));
  EXPECT_FALSE(flat("UPDATE Position.x = Position.x * 2, Position.y = Position.y * 3"));
  EXPECT_FALSE(flat("UPDATE Position = Position * Velocity.x"));
  EXPECT_FALSE(flat("UPDATE B.v = CAST(CASE WHEN B.v > 1 THEN 'a' ELSE '1' END AS f32)"));
}

TEST_F(Statements, AnIndexThatCaseLeavesOutRaisesNoErrorThoughItIsTheSameForAllRows) {
  EXPECT_EQ(Run("CREATE RESOURCE At (n i32 = -1); CREATE COMPONENT Three (a i32[3]); SPAWN Three; "
                "SELECT CASE WHEN At.n >= 0 THEN Three.a[At.n] ELSE 0 END, "
                "At.n >= 0 AND Three.a[At.n] > 0"),
            "0, false");
  EXPECT_THAT(Run("SELECT Three.a[At.n]"), testing::StartsWith("error: "));
}

TEST_F(Statements, NoHintLeadsToOneThatDestroys) {
  for (const char* word : {"REPEET", "RESEAT", "DESTRY ALL", "DRP COMPONENT X", "REMOV X"}) {
    EXPECT_THAT(
        Run(word),
        testing::AllOf(testing::StartsWith("error: "),
                       testing::Not(testing::ContainsRegex("mean (RESET|DESTROY|DROP|REMOVE)"))));
  }
}

TEST_F(Statements, TheKindOfARefIsCheckedAlsoIfItsComponentIsRenamed) {
  EXPECT_FAILS(world.Execute("CREATE COMPONENT Q (r ref<Nope>); ALTER COMPONENT Q RENAME TO R"),
               kUnknownComponent, "Nope");
  EXPECT_TRUE(world.Execute("CREATE COMPONENT Q (r ref<Nope>); DROP COMPONENT Q").ok());
}

}  // namespace
}  // namespace orrery::test

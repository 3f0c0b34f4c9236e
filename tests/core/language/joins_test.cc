// A grid or a hash join must give what a nested loop gives. `(term) IS TRUE` means the same as the
// term, and hides it from the planner.

#include "absl/strings/str_replace.h"

#include "support/rows.h"

namespace orrery::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// Even points, a clump, a lattice whose distances tie with the radii, outliers and non-numbers.
constexpr char kPoints[] = R"(
  CREATE COMPONENT P (x f32, y f32); CREATE COMPONENT Q (x f64, y f64, z f64);
  CREATE COMPONENT B (r f32, team i32, mass f64) STORAGE sparse; CREATE COMPONENT T;
  SPAWN 150 OF P {x: random() * 20 - 2, y: random() * 20};
  SPAWN 60 OF P {x: normal(7, 1e-4), y: normal(7, 1e-30)}, T;
  SPAWN 100 OF P {x: index % 10 * 0.1 + 16, y: index / 10 * 0.1};
  SPAWN 12 OF P {x: [1e30, -3e38, 1e9, 0.0 / 0, 1.0 / 0, -1.0 / 0][index % 6], y: index / 6};
  SPAWN 5 OF T;
  ADD Q {x: P.x, y: P.y, z: random() * 3} WHERE random() < 0.9;
  ADD B {r: 10 ^ (random() * 8 - 6), team: floor(random() * 3), mass: random()} WHERE random() < 0.9)";

TEST(Joins, EveryPlanGivesWhatTheNestedLoopGives) {
  World world({.seed = 5});
  OrThrow(world.Execute(kPoints));
  const std::map<std::string, std::string> plans = {
      {"distance(P, outer.P) < 2", "grid in 2"},
      {"distance(outer.P, P) <= 0.1", "grid in 2"},
      {"distance(P, outer.P) <= 0", "grid in 2"},
      {"distance(P, outer.P) <= 1.0 / 0", "grid in 2"},
      {"distance(P, outer.P) < -1", "grid in 2"},
      {"2 > distance(Q, outer.Q) AND id != outer.id AND has(outer.B) AND B.team < 2", "grid in 3"},
      {"distance(P, [outer.Q.x, outer.Q.z]) < outer.B.mass * 3", "grid in 2"},
      {"distance(P, outer.P) < outer.B.r", "grid in 2"},
      {"distance(P, [outer.P.x, 3]) < 2", "grid in 1"},
      {"distance(P, outer.P) < 0.1 AND P.x > outer.P.x", "grid in 2"},
      {"distance(P, outer.P) <= B.r + outer.B.r", "grid in 2"},
      {"distance(P, outer.P, 17) <= 1.1", "on a torus"},
      {"distance(P, outer.P, [0.3, 20]) <= 0.2", "on a torus"},
      {"distance(Q, outer.Q, 5) < 3", "on a torus"},
      {"P BETWEEN outer.P - 0.1 AND outer.P + [3, 0.1]", "grid in 2"},
      {"P.x >= outer.P.x AND P.x <= outer.P.x * 2", "grid in 1"},
      {"abs(P.y - outer.P.y) <= 0.1 AND abs(Q.z - outer.Q.z) < B.mass", "grid in 2"},
      {"abs(P.x - outer.P.x) + abs(P.y - outer.P.y) <= 0.2", "grid in 2"},
      {"distance(P, outer.P) <= 0.2 AND id != outer.id", "grid in 2"},
      {"distance(Q, outer.Q, 20) < 1 AND id != outer.id AND B.team < 2", "on a torus"},
      {"P = outer.P", "hash join"},
      {"B.team = outer.B.team", "hash join"},
      {"B.team + 1 = outer.B.team * 1.0 AND P.x < outer.P.x", "hash join"},
      {"B.team != 0 AND outer.B.team != 0 AND 6 / B.team = 6 / outer.B.team", "hash join"}};
  for (const auto& [term, plan] : plans) {
    const std::string select =
        "SELECT (SELECT count(*) WHERE ?), (SELECT sum(Q.z), stddev(Q.z) WHERE ?), (SELECT id, P "
        "WHERE ? ORDER BY floor(P.y) LIMIT 1),"
        " EXISTS (SELECT id WHERE ? AND random() < 0.1), (SELECT id WHERE ? LIMIT 1 OFFSET 1)";
    const std::string planned = absl::StrReplaceAll(select, {{"?", term}});
    const std::string looped = absl::StrReplaceAll(select, {{"?", "(" + term + ") IS TRUE"}});
    EXPECT_THAT(Rows(world, "EXPLAIN " + planned),
                AllOf(HasSubstr(plan), testing::Not(HasSubstr("nested loop"))))
        << term;
    EXPECT_THAT(Rows(world, "EXPLAIN " + looped), HasSubstr("nested loop")) << term;
    const std::string expected = Rows(world, looped);
    ASSERT_FALSE(expected.starts_with("error")) << expected;
    EXPECT_TRUE(Rows(world, planned) == expected) << term;
  }
}

TEST(Joins, AnIndexChangesNeitherTheRowsNorTheirOrder) {
  World plain({.seed = 5});
  OrThrow(plain.Execute(kPoints));
  World indexed = OrThrow(plain.Fork());
  OrThrow(indexed.Execute(
      "CREATE INDEX a ON B (team); CREATE INDEX b ON P (x, y); CREATE INDEX c ON Q (x)"));
  for (const char* select :
       {"SELECT id WHERE B.team IN (2, 0, 2)", "SELECT id WITH T WHERE B.team = 1 OR Q.x = 16",
        "SELECT id WHERE P.y IN (SELECT P.y WITH B) AND P.x = 16.5",
        "SELECT (SELECT sum(Q.z), min(id) WHERE B.team = outer.B.team AND P.x < outer.P.x)",
        "SELECT (SELECT id WITHOUT T WHERE B.team = outer.B.team - 1 LIMIT 1 OFFSET 3)",
        "SELECT (SELECT count(*) WHERE P = outer.P), (SELECT count(*) WHERE Q.x = outer.P.x)",
        "SELECT (SELECT count(*) WHERE outer.B.team > 0 AND B.team = 2 / outer.B.team)"}) {
    EXPECT_THAT(Rows(indexed, std::string("EXPLAIN ") + select), HasSubstr(" index ")) << select;
    const std::string expected = Rows(plain, select);
    ASSERT_FALSE(expected.empty() || expected.starts_with("error")) << select << expected;
    EXPECT_TRUE(Rows(indexed, select) == expected) << select;
  }
}

TEST(Joins, ClumpsAndTeamsAreNotQuadraticAndThreadsChangeNothing) {
  std::set<std::uint64_t> hashes;
  for (const unsigned threads : {1, 3}) {
    World world({.threads = threads});
    OrThrow(world.Execute(R"(
        CREATE COMPONENT P (x f64, y f64); CREATE COMPONENT R (team i32, mean f64, near f64);
        SPAWN 100000 OF P {x: index % 2 * 1e9 + random() * 100, y: random() * 100}, R {team: index % 3};
        SPAWN P {x: 1e300, y: -1e300}, R; SPAWN P {x: 0.0 / 0}, R;
        UPDATE R.mean = (SELECT count(*) WHERE R.team = outer.R.team),
               R.near = coalesce((SELECT sum(P.y * random()) WHERE distance(P, outer.P) < 0.3), 0))"));
    EXPECT_EQ(Rows(world, "SELECT DISTINCT R.mean"), "33336.0 | 33333.0");
    hashes.insert(world.Hash());
  }
  EXPECT_EQ(hashes.size(), 1);
}

TEST(Joins, InADenseClumpTheFirstRowsSettleExistsAndLimit) {
  World world;
  OrThrow(world.Execute(
      "CREATE COMPONENT P (x f32, y f32); SPAWN 3000 OF P {x: random(), y: random()}"));
  const std::string select =
      "SELECT EXISTS (SELECT id WHERE ? AND P.x > outer.P.x + 0.29), "
      "(SELECT id WHERE ? AND id != outer.id LIMIT 1 OFFSET 40)";
  const std::string near = "distance(P, outer.P) < 0.3";
  EXPECT_TRUE(Rows(world, absl::StrReplaceAll(select, {{"?", near}})) ==
              Rows(world, absl::StrReplaceAll(select, {{"?", "(" + near + ") IS TRUE"}})));
}

TEST(Joins, ARowAfterThoseThatSettleAnAnswerCannotFailIt) {
  World world;
  OrThrow(world.Execute("CREATE COMPONENT A (i i32); SPAWN 4 OF A {i: index}"));
  EXPECT_EQ(Rows(world, "SELECT count_if(EXISTS (SELECT id WHERE 6 / (2 - A.i) > outer.A.i - 1))"),
            "4");
  EXPECT_THAT(
      Rows(world, "SELECT count_if(EXISTS (SELECT id WHERE 6 / (2 - A.i) > outer.A.i + 9))"),
      HasSubstr("division by zero"));
}

class Outer : public testing::Test {
 protected:
  Outer() {
    OrThrow(
        world.Execute("CREATE COMPONENT A (i i32); CREATE COMPONENT T; SPAWN 4 OF A {i: index} "
                      "NAMED 'e' || index"));
  }

  World world;
};

TEST_F(Outer, ReachesAnyDepthAndWorksInEveryStatement) {
  EXPECT_EQ(Rows(world,
                 "SELECT (SELECT sum((SELECT count(*) WHERE A.i > outer.A.i AND A.i <= "
                 "outer.outer.A.i)) WITH A)"),
            "0 | 1 | 3 | 6");
  EXPECT_EQ(Rows(world, "SELECT (SELECT outer.name || '!') LIMIT 1"), "'e0!'");
  EXPECT_EQ(
      Rows(world, "SELECT A.i % 2, (SELECT count(*) WHERE A.i > outer.A.i) GROUP BY A.i LIMIT 2"),
      "0, 3 | 1, 2");
  EXPECT_EQ(Rows(world, "UPDATE A.i = (SELECT sum(A.i) WHERE A.i <= outer.A.i); SELECT A"),
            "0 | 1 | 3 | 6");
  EXPECT_EQ(Rows(world,
                 "SPAWN 2 OF A {i: (SELECT count(*) WHERE A.i > outer.index)}, T; SELECT A WITH T"),
            "3 | 2");
  EXPECT_EQ(Rows(world,
                 "DESTROY WHERE EXISTS (SELECT id WHERE A.i = outer.A.i AND id < outer.id); SELECT "
                 "A WITH T"),
            "2");
  EXPECT_FAILS(world.Execute("REQUIRE A.i IN (SELECT A.i + 1 WHERE id != outer.id)"),
               kRequireFailed, "e0");
}

TEST_F(Outer, OnlyARowThatCountsRaisesAnError) {
  EXPECT_EQ(
      Rows(world, "SELECT CASE WHEN A.i > 0 THEN (SELECT count(*) WHERE A.i = 3 / outer.A.i) END"),
      "NULL | 1 | 1 | 1");
  EXPECT_EQ(Rows(world, "SELECT (SELECT max(6 / A.i) WHERE A.i > outer.A.i)"), "6 | 3 | 2 | NULL");
  EXPECT_FAILS(world.Execute("SELECT (SELECT count(*) WHERE 3 / A.i = outer.A.i)"), kArithmetic,
               "e0");
  EXPECT_FAILS(world.Execute("SELECT (SELECT count(*) WHERE distance(A, outer.A, 0) < 1)"),
               kInvalidValue, "period");
  EXPECT_FAILS(world.Execute("SELECT outer.A.i"), kInvalidStatement, "there is none here");
  EXPECT_FAILS(world.Execute("SELECT (SELECT outer.A.i), count(*)"), kInvalidStatement, "GROUP BY");
  EXPECT_FAILS(world.Execute("SELECT sum(rank() OVER ())"), kInvalidStatement,
               "a window can't stand here");
  EXPECT_FAILS(world.Execute("SELECT rank() OVER () AS r GROUP BY r"), kInvalidStatement,
               "group by a window");
}

TEST_F(Outer, ADeadlineStopsANestedLoopAndExplainRunsNothing) {
  OrThrow(world.Execute("SPAWN 300000 OF A {i: index}"));
  const std::string update = "UPDATE A.i = (SELECT count(*) WHERE A.i < outer.A.i * dt)";
  EXPECT_THAT(Rows(world, "EXPLAIN " + update),
              AllOf(HasSubstr("scan 300004 entities in 1 archetype"), HasSubstr("nested loop")));
  EXPECT_THAT(Rows(world, "EXPLAIN DESTROY WHERE name = 'e1'"), HasSubstr("look-up by name"));
  EXPECT_EQ(world.Revision(), 2);
  OrThrow(world.Tick(1));
  EXPECT_FAILS(world.Execute(update, {}, Stop::After(std::chrono::milliseconds(50))),
               kDeadlineExceeded, "deadline");
}

TEST_F(Outer, AWatchSeesARowChangeThroughOthers) {
  OrThrow(world.Execute("SPAWN A {i: 9}, T"));
  for (const char* value :
       {"rank() OVER (ORDER BY A.i DESC)", "(SELECT count(*) WHERE A.i > outer.A.i)"}) {
    Watcher watcher = OrThrow(world.Watch(std::string("SELECT ") + value + " WITH A"));
    OrThrow(watcher.Next());
    OrThrow(world.Execute("UPDATE A.i = -A.i WITH T"));
    EXPECT_EQ(OrThrow(watcher.Next()).change.size(), 5) << value;
  }
  EXPECT_FAILS(world.Watch("SELECT rank() OVER (ORDER BY random())"), kInvalidStatement,
               "can't be watched");
}

}  // namespace
}  // namespace orrery::test

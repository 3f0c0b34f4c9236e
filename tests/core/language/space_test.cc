// Grids that are kept and shared, lattices and tallies must give what a scan or a nested loop
// gives.
// `(term) IS TRUE` hides a term from the planner.

#include "absl/strings/str_replace.h"

#include "orrery/limits.h"
#include "support/components.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

std::string Planned(std::string_view statement, const std::string& term) {
  return absl::StrReplaceAll(std::string(statement), {{"?", term}});
}

std::string Unplanned(std::string_view statement, const std::string& term) {
  return Planned(statement, "(" + term + ") IS TRUE");
}

// It asks often enough for a grid to be built.
template <class W>
void ExpectAsAScan(W& world, const std::string& term) {
  const char* select = "SELECT id, Position WHERE ?";
  const std::string expected = Rows(world, Unplanned(select, term));
  ASSERT_FALSE(expected.starts_with("error")) << expected;
  for (int i = 0; i < 9; ++i)
    ASSERT_TRUE(Rows(world, Planned(select, term)) == expected) << term << ", time " << i;
}

class NearAPoint : public testing::Test {
 protected:
  NearAPoint() {
    OrThrow(world.Register<Position>());
    OrThrow(world.Execute(R"(
        CREATE COMPONENT T STORAGE sparse; CREATE COMPONENT U;
        SPAWN 5000 OF Position {x: floor(random() * 400) / 4, y: floor(random() * 400) / 4};
        SPAWN Position {x: 50, y: 50} NAMED 'me'; ADD T WHERE random() < 0.5; ADD U WHERE random() < 0.2)"));
  }

  const std::string near = "distance(Position, [50, 50]) <= 5";
  const Entity moved{7, 1};
  World world;
};

TEST_F(NearAPoint, EveryShapeGivesWhatAScanGives) {
  for (const bool outliers : {false, true}) {
    if (outliers)
      OrThrow(world.Execute("SPAWN 3 OF Position {x: [1e30, 0.0 / 0, -1.0 / 0][index]}"));
    for (const char* term :
         {"distance(Position, @me->Position) <= 5",
          "distance(Position, [1, 99], 100) < 3 AND has(T)", "distance(Position, [-3, 50]) < 4",
          "distance(Position, [50, 50]) < 45", "distance(Position, [0, 0]) < 1.0 / 0",
          "distance(Position, NULL->Position) < 5", "distance(Position.x, 20) < 0.3",
          "abs(Position.x - 50) + abs(Position.y - 50) <= 4",
          "Position BETWEEN [10, 20] AND [15, 21.5]",
          "distance(Position, [50, 50]) < 5 AND 7 / 2 + floor(Position.x / 1000)::i32 = 3"}) {
      if (outliers && std::string_view(term).ends_with("= 3")) continue;
      EXPECT_THAT(Rows(world, Planned("EXPLAIN SELECT id WHERE ?", term)),
                  testing::HasSubstr("grid in"))
          << term;
      ExpectAsAScan(world, term);
    }
  }
}

TEST_F(NearAPoint, OneGridServesTheWorldAndItsViewsUntilShrink) {
  const View view = OrThrow(world.View());
  const std::size_t before = MemoryInUse();
  ExpectAsAScan(view, near);
  const std::size_t with_grid = MemoryInUse();
  EXPECT_GT(with_grid, before + 5000 * sizeof(Position));
  ExpectAsAScan(world, "distance(Position, [20, 30]) < 4");
  EXPECT_EQ(MemoryInUse(), with_grid);
  OrThrow(world.Shrink());
  EXPECT_LT(MemoryInUse(), with_grid);
}

TEST_F(NearAPoint, NoWayToWriteLeavesAGridThatIsOutOfDate) {
  float x = 45;
  const auto next = [&] { return Position{x += 0.25F, 50}; };
  for (int i = 0; i < 70; ++i) OrThrow(world.Set(moved, Position{}));
  const std::vector<std::function<void()>> writes = {
      [&] { OrThrow(world.Set(moved, next())); },
      [&] { OrThrow(world.Set(moved, Position{})); },
      [&] {
        Position* position = world.FindMutable<Position>(moved);
        ExpectAsAScan(world, near);
        *position = next();
      },
      [&] {
        OrThrow(world.Execute("CREATE COMPONENT Health (points i32)"));
        Position* position = world.FindMutable<Position>(moved);
        EXPECT_EQ(world.Find<Health>(moved), nullptr);  // It binds the struct.
        EXPECT_FAILS(world.Destroy(Entity(9999, 1)), kEntityNotFound, "");
        ExpectAsAScan(world, near);
        *position = {};
      },
      [&] {
        OrThrow(world.Each([&](Entity entity, Position& position) {
          if (entity != moved) return;
          ExpectAsAScan(world, near);
          position = {};
          ExpectAsAScan(world, near);
        }));
      },
      [&] { OrThrow(world.Execute("UPDATE Position = Position + 1")); },
      [&] { OrThrow(world.Execute(Planned("DESTROY WHERE ? AND random() < 0.2", near))); },
      [&] { OrThrow(world.Execute("SPAWN Position {x: 50, y: 51}; REARRANGE BY Position.y")); },
      [&] {
        std::string script =
            "UPDATE Position = [50, 50] WHERE id = (SELECT id ORDER BY Position.x LIMIT 1);";
        for (int i = 0; i < 9; ++i) script += Planned("SELECT id WHERE ?;", near);
        EXPECT_FAILS(world.Execute(script + "REQUIRE false"), kRequireFailed, "");
      },
      [&] { OrThrow(world.Execute("ALTER COMPONENT Position SET STORAGE sparse")); }};
  for (const auto& write : writes) {
    ExpectAsAScan(world, near);
    write();
  }
  ExpectAsAScan(world, near);
}

TEST_F(NearAPoint, WhetherATermFailsDoesNotDependOnEarlierQueries) {
  const std::string select =
      "SELECT count(*) WHERE 1 / floor(Position.x / 10)::i32 >= 0 AND " + near;
  const std::string first = Rows(world, select);
  EXPECT_FALSE(first.starts_with("error")) << first;
  for (int i = 0; i < 9; ++i) EXPECT_EQ(Rows(world, select), first);
}

TEST(Lattices, SumsAndCountsHaveTheBitsOfANestedLoop) {
  const std::vector<std::string> terms = {
      "distance(C, outer.C) <= 1",
      "distance(C, outer.C) < 2 AND id != outer.id",
      "distance(C, outer.C, [23, 7]) <= sqrt(5)",
      "distance(C, outer.C, [23, 7]) < 1.5 AND id != outer.id AND H.n > 2",
      "distance(C, outer.C, 4) <= 2",
      "abs(C.x - outer.C.x) + abs(C.y - outer.C.y) <= 2",
      "abs(C.x - outer.C.x) < 2 AND abs(C.y - outer.C.y) <= 2",
      "distance(C.x, outer.C.x, 23) + distance(C.y, outer.C.y, 7) < 2",
      "distance(C, [outer.C.x + 1, outer.C.y]) <= 1",
      "distance(C, outer.C * 0.5) <= 1.2",
      "distance(C, outer.C) < 0",
      "C.x = wrap(outer.C.x + 1, 23) AND C.y = outer.C.y"};
  const char* select =
      "SELECT (SELECT count(*) WHERE ?), (SELECT sum(H.v), avg(H.w), sum(H.n), avg(H.n), "
      "count_if(H.n > 4) WHERE ?)";
  for (const std::string type : {"i32", "f32"}) {
    World world({.seed = 3});
    OrThrow(world.Execute("CREATE COMPONENT C (x " + type + ", y " + type +
                          R"(); CREATE COMPONENT H (v f64, w f32, n u8); CREATE COMPONENT T;
        SPAWN 161 OF C {x: index % 23, y: index / 23}, H {v: normal(), w: normal(), n: index % 7})"));
    for (const char* change : {"", "REARRANGE BY C.x, C.y", "ADD T WHERE random() < 0.3",
                               "DESTROY WHERE random() < 0.2; SPAWN 9 OF C {x: 3}, H {v: random()}",
                               "SPAWN H; SPAWN C {x: -40, y: 3}", "UPDATE C.x = C.x * 1000"}) {
      OrThrow(world.Execute(change));
      for (const std::string& term : terms) {
        const std::string expected = Rows(world, Unplanned(select, term));
        ASSERT_FALSE(expected.starts_with("error")) << expected;
        EXPECT_THAT(Rows(world, "EXPLAIN " + Planned(select, term)),
                    testing::Not(testing::HasSubstr("nested loop")))
            << term;
        EXPECT_TRUE(Rows(world, Planned(select, term)) == expected)
            << type << ": " << change << ": " << term;
      }
    }
  }
}

TEST(Hierarchies, AChainOfAMillionTakesNoStackAndNoQuadraticTime) {
  World world;
  OrThrow(world.Execute(R"(
      CREATE COMPONENT N (k i32, marked bool);
      CREATE COMPONENT Up (to ref ACYCLIC ON DESTROY CASCADE);
      SPAWN 1000000 OF N {k: index, marked: index % 100 = 50}, Up;
      UPDATE Up.to = (SELECT id WHERE N.k = outer.N.k - 1))"));
  EXPECT_EQ(Rows(world, "SELECT count(*), max(depth(Up.to)) WHERE id IN descendants(@0v1, Up.to)"),
            "999999, 999999");
  EXPECT_FAILS(world.Execute("UPDATE Up.to = @999999v1 WHERE id = @0v1"), kConstraintViolated,
               "999994 more -> 0v1");
  const char* any =
      "SELECT count(*) WHERE N.k % 100 = 0 AND EXISTS (SELECT id WHERE id IN ?(outer.id, Up.to) "
      "AND N.marked)";
  EXPECT_EQ(Rows(world, Planned(any, "descendants")), "10000");
  EXPECT_EQ(Rows(world, Planned(any, "ancestors")), "9999");
  EXPECT_EQ(
      Rows(world, "SELECT count(*) WHERE id IN ancestors([@9999v1, @20000v1][N.k % 2], Up.to)"),
      "15000");
  Entity last(999'999, 1);
  for (int i = 0; i < 1000; ++i)
    last = OrThrow(world.Execute("SPAWN Up {to: $last}", {{"last", last}}))[0].spawned[0];
  EXPECT_EQ(Rows(world, "SELECT count(*) WHERE id IN ancestors($last, Up.to)", {{"last", last}}),
            "1000999");
}

}  // namespace
}  // namespace orrery::test

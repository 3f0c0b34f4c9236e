// What RANDOM PER SYSTEM promises, and that worlds without it keep their stream.

#include <sstream>

#include "support/rows.h"

namespace orrery::test {
namespace {

constexpr char kWalk[] = R"(
    CREATE COMPONENT P (x f64, friend entity); CREATE RESOURCE R (step f64 = 1, seen f64);
    SPAWN 50 OF P;
    CREATE SYSTEM walk {
      UPDATE P.x += normal(0, R.step);
      FOR EACH $p WITH P ORDER BY random() LIMIT 9 { UPDATE $p->P.x += poisson(3) }
      UPDATE P.friend = pick(SELECT id WITH P) })";

// Where the walkers are after some ticks of a fork that has run `change`.
std::string WalkAfter(const World& parent, const std::string& change) {
  World fork = OrThrow(parent.Fork());
  OrThrow(fork.Execute(change));
  for (int tick = 0; tick < 3; ++tick) OrThrow(fork.Tick(1));
  return Rows(fork, "SELECT P");
}

TEST(RandomPerSystem, AWriteOrASystemThatChangesNothingChangesNoDraw) {
  for (const bool per_system : {false, true}) {
    World world;
    OrThrow(world.Execute(std::string(per_system ? "ALTER WORLD RANDOM PER SYSTEM;" : "") + kWalk));
    const std::string plain = WalkAfter(world, "");
    for (const char* change :
         {"UPDATE R.step = 1", "CREATE SYSTEM record BEFORE walk { UPDATE R.seen += random() }",
          "CREATE SYSTEM odd BEFORE walk ON ERROR SKIP { UPDATE R.seen = 1 / (tick % 2) }"})
      EXPECT_EQ(WalkAfter(world, change) == plain, per_system) << change;
  }
}

TEST(RandomPerSystem, EachSeedSystemTickAndStatementHasNumbersOfItsOwn) {
  World world;
  OrThrow(world.Execute(R"(
      ALTER WORLD RANDOM PER SYSTEM; CREATE COMPONENT Drawn (x f64);
      CREATE PROCEDURE draw() { SPAWN Drawn {x: random()} };
      CREATE SYSTEM a { SPAWN Drawn {x: random()}; SPAWN Drawn {x: random()}; CALL draw(); CALL draw() };
      CREATE SYSTEM b { SPAWN Drawn {x: random()}; REPEAT 2 { CALL draw() } })"));
  World other = OrThrow(world.Fork(7));
  for (World* each : {&world, &world, &other, &other}) OrThrow(each->Tick(1));
  EXPECT_EQ(Rows(world, "SELECT count(DISTINCT Drawn.x)"), "14");
  EXPECT_NE(Rows(world, "SELECT min(Drawn.x)"), Rows(other, "SELECT min(Drawn.x)"));
}

TEST(RandomPerSystem, TheModeIsSavedUndoneAndReversed) {
  World world;
  OrThrow(world.Execute(kWalk));
  const std::string per_world = WalkAfter(world, "");
  EXPECT_FALSE(world.Execute("ALTER WORLD RANDOM PER SYSTEM; REQUIRE false").ok());
  EXPECT_EQ(WalkAfter(world, ""), per_world);

  OrThrow(world.Execute("ALTER WORLD RANDOM PER SYSTEM"));
  std::stringstream saved;
  OrThrow(world.Save(saved));
  const World loaded = OrThrow(World::Load(saved));
  EXPECT_EQ(WalkAfter(loaded, "UPDATE R.step = 1"), WalkAfter(world, ""));
  EXPECT_NE(WalkAfter(world, "ALTER WORLD RANDOM PER WORLD; UPDATE R.step = 1"),
            WalkAfter(world, "ALTER WORLD RANDOM PER WORLD"));
}

}  // namespace
}  // namespace orrery::test

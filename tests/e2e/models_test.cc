// The models of client/examples do what they are known for.

#include <cmath>
#include <numbers>

#include "support/cli.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

World Load(const std::string& model, std::uint64_t seed) {
  World world({.seed = seed});
  OrThrow(world.Execute(ReadFile(ORRERY_SOURCE_DIR "/client/examples/" + model + ".orr")));
  return world;
}

double Ask(World& world, const std::string& select) {
  return OrThrow(world.Execute(select)).back().rows.Row(0).at(0).As<double>();
}

TEST(Models, AWellMixedEpidemicEndsAsTheFinalSizeEquationSays) {
  constexpr int kRuns = 6;
  for (const double chance : {0.03, 0.06}) {
    double mean = 0;
    for (int seed = 0; seed < kRuns; ++seed) {
      World world = Load("epidemic", seed);
      OrThrow(world.Execute("UPDATE Disease.step = 1000, Disease.chance = $chance",
                            {{"chance", chance}}));
      while (Ask(world, "SELECT count(*) WITH Infected") > 0) OrThrow(world.Tick(1));
      mean += Ask(world, "SELECT count(*) WITH Recovered") / 10'000 / kRuns;
    }
    const double reproduction = std::numbers::pi * 2 * 2 * chance / 0.25;
    double share = 1;
    for (int step = 0; step < 200; ++step) share = 1 - 0.998 * std::exp(-reproduction * share);
    EXPECT_NEAR(mean, share, 0.02) << reproduction;
  }
}

TEST(Models, AMildPreferenceSegregatesATown) {
  World world = Load("schelling", 1);
  OrThrow(world.Tick(1));
  EXPECT_NEAR(Ask(world, "SELECT avg(Person.alike)"), 0.5, 0.02);
  for (int tick = 0; tick < 60; ++tick) OrThrow(world.Tick(1));
  EXPECT_GT(Ask(world, "SELECT avg(Person.alike)"), 0.78);
  EXPECT_EQ(Ask(world, "SELECT count(DISTINCT Home.x * 50 + Home.y)"), 2500);
}

TEST(Models, WolvesLiveBesideSheepAndKeepThemDown) {
  const auto mean_sheep = [](World& world) {
    double sheep = 0;
    for (int tick = 0; tick < 400; ++tick) {
      OrThrow(world.Tick(1));
      if (tick >= 100) sheep += Ask(world, "SELECT count(*) WITH Sheep") / 300;
    }
    return sheep;
  };
  World hunted = Load("wolves", 1);
  World safe = OrThrow(hunted.Fork());
  OrThrow(safe.Execute("DESTROY WITH Wolf"));
  const double with_wolves = mean_sheep(hunted);
  EXPECT_GT(with_wolves, 50);
  EXPECT_GT(Ask(hunted, "SELECT count(*) WITH Wolf"), 10);
  EXPECT_GT(mean_sheep(safe), 1.2 * with_wolves);
}

TEST(Models, NoTwoWolvesEatTheSameSheep) {
  World world = Load("wolves", 1);
  OrThrow(
      world.Execute("DROP SYSTEM graze; DROP SYSTEM breed; SPAWN 5000 OF Wolf, Cell {x: index % "
                    "50, y: index / 100}, Animal"));
  const double energy = Ask(world, "SELECT sum(Animal.energy - 1) WITH Wolf");
  OrThrow(world.Tick(1));
  const double eaten = 150 - Ask(world, "SELECT count(*) WITH Sheep");
  EXPECT_GT(eaten, 100);
  EXPECT_NEAR(Ask(world, "SELECT sum(Animal.energy) WITH Wolf") - energy, 20 * eaten, 1e-6);
}

using ExampleScripts = CliTest;

TEST_F(ExampleScripts, NoneGivesAWarning) {
  const Finished run = Run(R"(set -e; cp -r )" ORRERY_SOURCE_DIR R"(/client/examples/. .
      for model in population.orr epidemic.orr schelling.orr wolves.orr in_turn/*.orr; do
        export ORRERY_WORLD=w$((++n)); orrery create $ORRERY_WORLD; orrery exec -f $model; orrery tick 3
      done)");
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.err, "");
}

TEST_F(ExampleScripts, TheVolesDieOutAndTheirLastDayIsKept) {
  // The commands at the top of its file.
  const Finished run = Run("cp " ORRERY_SOURCE_DIR R"(/client/examples/voles/* .
      sed -n 's/^--   //p' voles.orr | bash -e | grep '^2' >days.csv)");
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.err, "");
  EXPECT_EQ(Out("tail -n 1 days.csv | cut -d, -f2-; grep -c ',$' days.csv"), "0,0,\n1\n");
  EXPECT_EQ(Out("tail -n 1 days.csv | cut -d, -f1"),
            Out("orrery -w island -o csv query 'SELECT Today.date' | tail -n 1"));
  // Pups come in summer, and none in the depth of winter.
  EXPECT_GT(std::stoi(Out("grep 2024-08-01 days.csv | cut -d, -f2")), 50);
  EXPECT_EQ(Out("grep 2025-02-15 days.csv | cut -d, -f2"), "0\n");
}

using Replicates = CliTest;

TEST_F(Replicates, DifferByTheirSeedsAndRepeatExactly) {
  const std::string script = ORRERY_SOURCE_DIR "/client/examples/replicates.sh 30 12";
  EXPECT_EQ(Out(script + " >runs.csv; head -n 1 runs.csv; wc -l <runs.csv"),
            "seed,tick,susceptible,infected,recovered\n361\n");
  EXPECT_GT(std::stoi(Out("grep '^[0-9]*,12,' runs.csv | cut -d, -f3- | sort -u | wc -l")), 25);
  EXPECT_EQ(Out(script), Out("cat runs.csv"));
  EXPECT_EQ(Json("orrery worlds").size(), 1);
}

}  // namespace
}  // namespace orrery::test

// The models of client/examples/in_turn do what they are known for, and what the same rules do in
// plain C++. Their random numbers differ, so means over many seeds are compared.

#include <gmock/gmock.h>

#include <cmath>
#include <complex>
#include <functional>

#include "support/plain_models.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

using Outcome = std::vector<double>;

World AfterTicks(const std::string& model, std::uint64_t seed, int ticks,
                 const std::map<std::string, double>& settings = {}, unsigned threads = 1) {
  World world({.seed = seed, .threads = threads});
  for (const StatementResult& result : OrThrow(world.Execute(ExampleInTurn(model, settings))))
    EXPECT_THAT(result.warnings, testing::IsEmpty());
  for (int tick = 0; tick < ticks; ++tick) OrThrow(world.Tick(1));
  return world;
}

Outcome OutcomeOf(World world, const std::string& select) {
  Outcome outcome;
  for (const Value& value : OrThrow(world.Execute(select)).back().rows.Row(0))
    outcome.push_back(value.As<double>());
  return outcome;
}

// Expects the means to lie within four standard errors of each other, and gives Orrery's.
Outcome ExpectAlike(int seeds, const std::function<Outcome(int seed)>& orrery,
                    const std::function<Outcome(int seed)>& plain) {
  std::vector<std::pair<Outcome, Outcome>> runs;
  for (int seed = 0; seed < seeds; ++seed) runs.emplace_back(orrery(seed), plain(seed));
  Outcome means(runs[0].first.size());
  for (std::size_t i = 0; i < means.size(); ++i) {
    double gap = 0;
    double square = 0;
    for (const auto& [ours, theirs] : runs) {
      means[i] += ours[i] / seeds;
      gap += (ours[i] - theirs[i]) / seeds;
      square += std::pow(ours[i] - theirs[i], 2) / seeds;
    }
    EXPECT_NEAR(gap, 0, 4 * std::sqrt((square - gap * gap) / (seeds - 1))) << "of " << means[i];
  }
  return means;
}

TEST(ModelsInTurn, RandomGiftsEndAtAGiniOfTwoThirds) {
  const Outcome mean = ExpectAlike(
      30, [](int seed) { return OutcomeOf(AfterTicks("wealth", seed, 100), "CALL gini()"); },
      [](int seed) { return Outcome{WealthModel().Run(seed, 100)}; });
  EXPECT_NEAR(mean[0], 0.66, 0.03);
}

TEST(ModelsInTurn, SchellingsPeopleAllFindAHomeAmongTheirOwn) {
  const Outcome mean = ExpectAlike(
      12,
      [](int seed) {
        return OutcomeOf(AfterTicks("schelling", seed, 20), "SELECT avg(alike(id)) WITH Person");
      },
      [](int seed) { return Outcome{SchellingModel().Run(seed, 20)}; });
  EXPECT_GT(mean[0], 5);
  EXPECT_NEAR(OutcomeOf(AfterTicks("schelling", 0, 0), "SELECT avg(alike(id)) WITH Person")[0], 2.4,
              0.15);
  World world = AfterTicks("schelling", 0, 100);
  EXPECT_EQ(Rows(world, "SELECT count_if(alike(id) < 3) WITH Person"), "0");
  EXPECT_EQ(Rows(world, "SELECT count(DISTINCT Cell.x * 40 + Cell.y)"), "1600");
}

TEST(ModelsInTurn, BirdsComeToFlyTogether) {
  const FlockingModel dense{30, 100, 10};
  const auto order = [&](int seed, int ticks) {
    return OutcomeOf(AfterTicks("flocking", seed, ticks, dense.Settings()),
                     "SELECT norm(avg(Velocity))");
  };
  for (const int ticks : {20, 100}) {
    ExpectAlike(
        12, [&](int seed) { return order(seed, ticks); },
        [&](int seed) { return Outcome{dense.Run(seed, ticks)}; });
  }
  EXPECT_LT(order(0, 1)[0], 0.25);
  EXPECT_GT(order(0, 500)[0], 0.9);
}

TEST(ModelsInTurn, WolvesSheepAndGrassAreAsManyAsInPlainCode) {
  const Outcome mean = ExpectAlike(
      40,
      [](int seed) {
        return OutcomeOf(
            AfterTicks("wolves", seed, 50),
            "SELECT count_if(has(Sheep)), count_if(has(Wolf)), count_if(Grass?.wait = 0)");
      },
      [](int seed) {
        const WolvesModel::Census census = WolvesModel().Run(seed, 50);
        return Outcome{census.sheep, census.wolves, census.grass};
      });
  EXPECT_THAT(mean, testing::Each(testing::Gt(1)));
}

TEST(ModelsInTurn, SugarscapeSelectsForFarSightAndSmallNeeds) {
  const Outcome mean = ExpectAlike(
      10,
      [](int seed) {
        return OutcomeOf(AfterTicks("sugarscape", seed, 40),
                         "SELECT count(*), avg(Agent.vision), avg(Agent.metabolism)");
      },
      [](int seed) {
        const SugarscapeModel::Census census = SugarscapeModel().Run(seed, 40);
        return Outcome{census.agents, census.vision, census.metabolism};
      });
  EXPECT_LT(mean[0], 250);
  EXPECT_GT(mean[1], 3.6);
  EXPECT_LT(mean[2], 2);
}

TEST(ModelsInTurn, EachBodyIsWhereTheChainOfItsParentsPutsIt) {
  World world = AfterTicks("transforms", 1, 7);
  const Table bodies =
      OrThrow(
          world.Execute(
              "SELECT id, Parent?.entity, Local, Global.x, Global.y ORDER BY depth(Parent.entity)"))
          .back()
          .rows;
  ASSERT_GE(bodies.size(), 9U);
  std::map<Entity, std::pair<std::complex<double>, double>> placed;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    const std::vector<Value> row = bodies.Row(i);
    const auto [origin, angle] = placed[row[1].is_null() ? Entity() : row[1].As<Entity>()];
    const std::complex<double> place =
        origin + std::complex(row[2].As<double>(), row[3].As<double>()) * std::polar(1.0, angle);
    placed[row[0].As<Entity>()] = {place, angle + row[4].As<double>()};
    EXPECT_NEAR(std::abs(place - std::complex(row[5].As<double>(), row[6].As<double>())), 0, 1e-12);
  }
}

// If one of these changes, so have users' runs.
TEST(ModelsInTurn, ASeedGivesTheSameRunOnAnyNumberOfThreads) {
  const std::map<std::string, std::uint64_t> hashes = {
      {"wealth", 16345163023987462995U},     {"schelling", 15841616661003609329U},
      {"flocking", 2448626043433238449U},    {"wolves", 11547239202359587640U},
      {"sugarscape", 17566824126052214785U}, {"transforms", 15807507529460980643U}};
  for (const auto& [model, hash] : hashes) {
    for (const unsigned threads : {1, 3})
      EXPECT_EQ(AfterTicks(model, 7, 10, {}, threads).Hash(), hash) << model;
  }
}

}  // namespace
}  // namespace orrery::test

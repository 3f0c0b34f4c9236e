#include <random>

#include "absl/cleanup/cleanup.h"

#include "parallel/simd.h"
#include "support/components.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

using internal::SimdTarget;

constexpr char kModel[] = R"(
  CREATE COMPONENT P (x f32, y f32, z f32); CREATE COMPONENT E (e f64); CREATE RESOURCE R (mean f64);
  SPAWN 30000 OF P {x: random() * 100, y: normal(), z: index}, E {e: random()};
  CREATE SYSTEM drift { UPDATE P = wrap(P + sin(P) * dt + atan2(P, 2) / 3, 100) };
  CREATE SYSTEM heat { UPDATE E.e = tanh(exp(-E.e) + pow(abs(P.y), 0.3) + ln(1 + distance(P, [1, 2, 3]))) - R.mean * cos(P.x) };
  CREATE SYSTEM mean { UPDATE R.mean = (SELECT avg(E.e) + stddev(P.x) / 1000) };
  CREATE SYSTEM life { DESTROY WHERE random() < 0.1 * E.e; SPAWN P {x: P.y}, E FOR EACH WHERE random() < 0.05 })";

std::uint64_t HashOfRun(std::uint64_t seed, unsigned threads) {
  World world({.seed = seed, .threads = threads});
  OrThrow(world.Execute(kModel));
  for (int tick = 0; tick < 3; ++tick) OrThrow(world.Tick(0.1));
  return world.Hash();
}

TEST(Determinism, ASeedGivesOneHashOnAnyThreadsAndEverySimdTarget) {
  // Pinned, since users keep hashes: it holds the random stream, the maths and the hash itself.
  constexpr std::uint64_t kExpected = 17315917368879279692U;
  const absl::Cleanup restore = [] { internal::CurrentSimdTarget() = internal::BestSimdTarget(); };
  for (const SimdTarget target : {SimdTarget::kBaseline, SimdTarget::kAvx2, SimdTarget::kAvx512}) {
    if (target > internal::BestSimdTarget()) continue;
    internal::CurrentSimdTarget() = target;
    for (const unsigned threads : {1, 2, 5}) {
      EXPECT_EQ(HashOfRun(7, threads), kExpected)
          << threads << " threads, target " << static_cast<int>(target);
    }
  }
  EXPECT_NE(HashOfRun(8, 1), kExpected);
}

TEST(Determinism, ReadsAndFailuresDontMoveTheRandomStreamAndAForkGoesOnWithIt) {
  World world({.seed = 3});
  OrThrow(world.Execute(kModel));
  World fork = OrThrow(world.Fork());
  World reseeded = OrThrow(world.Fork(4));
  OrThrow(world.Execute("SELECT random() SAMPLE 3"));
  EXPECT_FALSE(world.Execute("UPDATE E.e = random(); REQUIRE false").ok());
  for (World* each : {&world, &fork, &reseeded}) OrThrow(each->Tick(1));
  EXPECT_EQ(fork.Hash(), world.Hash());
  EXPECT_NE(reseeded.Hash(), world.Hash());
}

TEST(Determinism, ASystemGivesTheSameBitsAsTheSameLoopInCpp) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> any(-100, 100);
  World by_statement;
  for (int i = 0; i < 5000; ++i)
    OrThrow(
        by_statement.Spawn(Position{any(random), any(random)}, Velocity{any(random), any(random)}));
  World by_loop = OrThrow(by_statement.Fork());
  OrThrow(
      by_statement.Execute("CREATE SYSTEM s { UPDATE Velocity.y = Velocity.y - 9.81 * dt * 0.5;"
                           "UPDATE Position = Position + Velocity * dt }"));
  for (int tick = 0; tick < 5; ++tick) {
    OrThrow(by_statement.Tick(1.0 / 60));
    OrThrow(by_loop.Each([dt = static_cast<float>(1.0 / 60)](Position& p, Velocity& v) {
      v.y = v.y - 9.81F * dt * 0.5F;
      p = {p.x + v.x * dt, p.y + v.y * dt};
    }));
  }
  EXPECT_EQ(by_statement.Hash(), by_loop.Hash());
}

TEST(Examples, TheRabbitsSettleWhereBirthsBalanceDeaths) {
  World world({.seed = 1});
  OrThrow(world.Execute(ReadFile(ORRERY_SOURCE_DIR "/client/examples/population.orr")));
  for (int tick = 0; tick < 200; ++tick) OrThrow(world.Tick(1));
  // Of n rabbits, 0.95 n survive, and each of those breeds with chance 0.2 (1 - 0.95 n / 10000).
  const double balance = (1 - (1 / 0.95 - 1) / 0.2) * 10'000 / 0.95;
  EXPECT_NEAR(static_cast<double>(OrThrow(world.Count())), balance, 0.03 * balance);
}

}  // namespace
}  // namespace orrery::test

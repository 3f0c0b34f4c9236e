// Each and statements, against loops over plain arrays.

#include "bench.h"

namespace orrery::bench {
namespace {

World WorldOf(const Arrays& arrays, unsigned threads) {
  World world({.threads = threads});
  OrThrow(world.SpawnMany(arrays.positions, arrays.velocities));
  return world;
}

[[gnu::noinline]] void MoveAll(Arrays& arrays) {
  for (std::size_t i = 0; i < arrays.positions.size(); ++i)
    Move(arrays.positions[i], arrays.velocities[i]);
}

[[gnu::noinline]] std::int64_t CountAll(const Arrays& arrays) {
  std::int64_t count = 0;
  // Without a branch, which at this selectivity would cost the peer several times over.
  for (const Position& p : arrays.positions) count += (p.x < 50) & (p.y > 25);
  return count;
}

// Races a way to move the world's entities against the plain loop.
Times RaceToMove(std::size_t entities, const std::string& set_up,
                 const std::function<void(World&)>& move, int repeats = 1) {
  Arrays arrays(entities);
  World world = WorldOf(arrays, 1);
  OrThrow(world.Execute(set_up));
  const Times times = Race(
      [&] {
        for (int i = 0; i < repeats; ++i) move(world);
      },
      [&] {
        for (int i = 0; i < repeats; ++i) MoveAll(arrays);
      });
  OrThrow(
      world.Each([&](Entity e, const Position& p) { Check(p == arrays.positions[e.index()]); }));
  return times;
}

Times Each(std::size_t entities) {
  return RaceToMove(entities, "", [](World& world) {
    OrThrow(world.Each([](Position& p, const Velocity& v) { Move(p, v); }));
  });
}

Times Tick(std::size_t entities, const std::string& statements, int repeats = 1) {
  return RaceToMove(
      entities, "CREATE SYSTEM move { " + statements + " }",
      [](World& world) { OrThrow(world.Tick(kDt)); }, repeats);
}

Times Count(std::size_t entities) {
  const Arrays arrays(entities);
  World world = WorldOf(arrays, 1);
  Value ours;
  std::int64_t theirs = 0;
  const Times times = Race(
      [&] {
        ours =
            OrThrow(world.Execute("SELECT count(*) WHERE Position.x < 50 AND Position.y > 25"))[0]
                .rows.columns[0][0];
      },
      [&] { theirs = CountAll(arrays); });
  Check(ours == Value(theirs));
  return times;
}

Times TwoThreads(std::size_t entities) {
  const Arrays arrays(entities);
  World two = WorldOf(arrays, 2);
  World one = WorldOf(arrays, 1);
  for (World* world : {&two, &one}) {
    OrThrow(
        world->Execute("CREATE SYSTEM swirl { UPDATE Velocity = sin(Position + Velocity) * "
                       "exp(-abs(Velocity) * dt) }"));
  }
  const Times times = Race([&] { OrThrow(two.Tick(kDt)); }, [&] { OrThrow(one.Tick(kDt)); });
  Check(two.Hash() == one.Hash());
  return times;
}

}  // namespace

std::vector<Benchmark> ScanBenchmarks(std::size_t n) {
  const std::string whole = "UPDATE Position = Position + Velocity * dt";
  const std::string by_field =
      "UPDATE Position.x = Position.x + Velocity.x * dt, Position.y = Position.y + Velocity.y * dt,"
      " Position.z = Position.z + Velocity.z * dt";
  const Unit each = NanosecondsEach(n);
  return {
      {"scan: Each", "plain arrays", 1.1, [=] { return Each(n); }, each},
      {"scan: tick, whole components", "plain arrays", 1.5, [=] { return Tick(n, whole); }, each},
      {"scan: tick, field by field", "plain arrays", 1.5, [=] { return Tick(n, by_field); }, each},
      {"scan: tick, 1,000 entities", "plain arrays", 3, [=] { return Tick(1000, whole, 100); },
       NanosecondsEach(100 * 1000)},
      {"scan: tick, with a statement after it", "plain arrays", 1.5,
       [=] { return Tick(n, whole + "; REQUIRE true"); }, each},
      {"scan: count(*) with a two-field WHERE", "plain arrays", 1.1, [=] { return Count(n); },
       each},
      {"scan: compute-heavy tick, two threads", "one thread", 1 / 1.6,
       [=] { return TwoThreads(n); }, each},
  };
}

}  // namespace orrery::bench

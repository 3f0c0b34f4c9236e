// What a world merely has must not slow a write, and a statement that is run again is not bound
// again. Here the peer is Orrery itself.

#include <array>

#include "bench.h"
#include "orrery/orrery.h"

namespace orrery::bench {

struct Glow {
  float strength;
};
struct Score {
  std::int32_t points;
};
ORRERY_COMPONENT(Glow, strength);
ORRERY_COMPONENT(Score, points);
ORRERY_OPTIONS(Score, .tracked = true);

namespace {

using SetUp = std::function<void(World&)>;
using Step = std::function<void(World&, std::vector<Entity>&)>;

void SpawnAll(World& world, std::vector<Entity>& entities) {
  for (Entity& e : entities) e = OrThrow(world.Spawn(Position{}, Velocity{}));
}
void AddToAll(World& world, std::vector<Entity>& entities) {
  for (const Entity e : entities) OrThrow(world.Add(e, Glow{1}));
}
void DestroyAll(World& world, std::vector<Entity>& entities) {
  for (const Entity e : entities) OrThrow(world.Destroy(e));
}

// Times one of the three steps, in a world that was set up so and in one that was not.
Times Beside(std::size_t count, const SetUp& set_up, std::size_t timed) {
  const auto seconds = [&](bool with) {
    World world({.threads = 1});
    if (with) set_up(world);
    const std::uint64_t before = OrThrow(world.Count());
    std::vector<Entity> entities(count);
    double taken = 0;
    const std::array<Step, 3> steps = {SpawnAll, AddToAll, DestroyAll};
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const double lap = SecondsOf([&] { steps[i](world, entities); });
      if (i == timed) taken = lap;
    }
    Check(OrThrow(world.Count()) == before);
    return taken;
  };
  return Alternate(
      count < kEntities ? 41 : 11, [&] { return seconds(true); }, [&] { return seconds(false); });
}

void Track(World& world) { OrThrow(world.Spawn(Score{1})); }

void Listen(World& world) {
  OrThrow(world.Register<Score>());
  OrThrow(world.AddListener(ListenTo<Score>(), [](const Event& /*event*/) { Check(false); }));
}

Times UpdateByHandle(std::size_t count) {
  constexpr std::size_t kMostWrites = 100'000;
  const Arrays arrays(count);
  World ours({.threads = 1});
  World peer({.threads = 1});
  const std::vector<Entity> all = OrThrow(ours.SpawnMany(arrays.positions, arrays.velocities));
  OrThrow(peer.SpawnMany(arrays.positions, arrays.velocities));
  std::vector<Entity> targets;
  for (const std::uint32_t i : Shuffled(count)) targets.push_back(all[i]);
  targets.resize(std::min(count, kMostWrites));

  Parameters parameters = {{"x", 1.5}};
  Value& target = parameters["e"];
  const Times times = Race(
      [&] {
        for (const Entity e : targets) {
          target = e;
          OrThrow(ours.Execute(
              "UPDATE Position.x = $x, Position.y = 2, Position.z = 3 WHERE id = $e", parameters));
        }
      },
      [&] {
        for (const Entity e : targets) OrThrow(peer.Set(e, Position{1.5, 2, 3}));
      });
  Check(ours.Hash() == peer.Hash());
  const auto writes = static_cast<double>(targets.size());
  return {times.ours / writes, times.peer / writes};
}

}  // namespace

std::vector<Benchmark> CornerBenchmarks(std::size_t n) {
  const auto beside = [&](const char* work, const SetUp& set_up, std::size_t timed) {
    return Benchmark{work, "a world without", 1.1, [=] { return Beside(n, set_up, timed); },
                     NanosecondsEach(n)};
  };
  return {
      beside("corners: Destroy beside a tracked type", Track, 2),
      beside("corners: Spawn beside a listener", Listen, 0),
      beside("corners: Add beside a listener", Listen, 1),
      beside("corners: Destroy beside a listener", Listen, 2),
      {"corners: UPDATE by handle, repeated", "Set", 4, [=] { return UpdateByHandle(n); },
       NanosecondsEach(1)},
  };
}

}  // namespace orrery::bench

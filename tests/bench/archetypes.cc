// What the number and width of archetypes do to a scan, and what a copy of a world costs.

#include <array>

#include "bench.h"

namespace orrery::bench {
namespace {

void MoveAll(World& world) {
  OrThrow(world.Each([](Position& p, const Velocity& v) { Move(p, v); }));
}

void ExpectSamePositions(const World& a, const World& b) {
  OrThrow(a.Each([&](Entity e, const Position& p) { Check(p == *b.Find<Position>(e)); }));
}

// The entities are dealt out among so many archetypes, by ten tags.
World Dealt(const Arrays& arrays, std::size_t archetypes) {
  World world({.threads = 1});
  OrThrow(world.SpawnMany(arrays.positions, arrays.velocities));
  const std::vector<Entity> entities = OrThrow(world.Entities());
  for (std::size_t bit = 1; bit < archetypes; bit *= 2) {
    const std::vector<Record> tag = {{OrThrow(world.Register({"Tag" + std::to_string(bit)}))}};
    Batch batch;
    for (std::size_t i = 0; i < entities.size(); ++i) {
      if ((i & bit) != 0) batch.Add(entities[i], tag);
    }
    OrThrow(world.Apply(batch));
  }
  return world;
}

Times ManyArchetypes(std::size_t entities) {
  const Arrays arrays(entities);
  World many = Dealt(arrays, 1024);
  World one = Dealt(arrays, 1);
  const Times times = Race([&] { MoveAll(many); }, [&] { MoveAll(one); });
  ExpectSamePositions(many, one);
  return times;
}

// Half of the others match and are empty, and half have an entity and don't match.
Times BesideOtherArchetypes(std::size_t entities) {
  const Arrays arrays(entities);
  World crowded = Dealt(arrays, 1);
  World alone = Dealt(arrays, 1);
  for (int i = 0; i < 5000; ++i) {
    const std::vector<Record> tag = {{OrThrow(crowded.Register({"Tag" + std::to_string(i)}))}};
    const Entity e = OrThrow(crowded.Spawn(Position{}, Velocity{}));
    OrThrow(crowded.Add(e, tag));
    OrThrow(crowded.Destroy(e));
    OrThrow(crowded.Spawn(tag));
  }
  const Times times = Race([&] { MoveAll(crowded); }, [&] { MoveAll(alone); });
  ExpectSamePositions(crowded, alone);
  return times;
}

template <std::size_t kBytes>
Times WideEntities(std::size_t entities) {
  using Rest = std::array<std::byte, kBytes - sizeof(Position) - sizeof(Velocity)>;
  struct Whole {
    Position position;
    Velocity velocity;
    Rest rest;
  };
  const Arrays arrays(entities);
  std::vector<Whole> structs(entities);
  for (std::size_t i = 0; i < entities; ++i)
    structs[i] = {arrays.positions[i], arrays.velocities[i], {}};
  World world({.threads = 1});
  OrThrow(world.SpawnMany(arrays.positions, arrays.velocities, std::vector<Rest>(entities)));
  const Times times = Race([&] { MoveAll(world); },
                           [&] {
                             for (Whole& whole : structs) Move(whole.position, whole.velocity);
                           });
  OrThrow(
      world.Each([&](Entity e, const Position& p) { Check(p == structs[e.index()].position); }));
  return times;
}

template <class Copy>
Times CopyWorld(std::size_t entities, Copy copy) {
  const Arrays arrays(entities);
  const World world = Dealt(arrays, 1);
  const Entity last(static_cast<std::uint32_t>(entities - 1), 1);
  return Race(
      [&] {
        Check(*OrThrow(copy(world)).template Find<Position>(last) == arrays.positions.back());
      },
      [&] { Check(Arrays(arrays).positions.back() == arrays.positions.back()); });
}

}  // namespace

std::vector<Benchmark> ArchetypeBenchmarks(std::size_t n) {
  const Unit each = NanosecondsEach(n);
  const auto wide = [&](const char* bytes, Times (*run)(std::size_t)) {
    return Benchmark{std::string("archetypes: Each, entities of ") + bytes + " bytes",
                     "an array of structs", kNoTarget, [=] { return run(n); }, each};
  };
  return {
      {"archetypes: Each over 1,024", "one archetype", 1.4, [=] { return ManyArchetypes(n); },
       each},
      {"archetypes: Each beside 10,000 others", "without them", 1.1,
       [=] { return BesideOtherArchetypes(n); }, each},
      wide("32", WideEntities<32>),
      wide("128", WideEntities<128>),
      wide("512", WideEntities<512>),
      {"copies: View", "a deep copy", 0.01,
       [=] { return CopyWorld(n, [](const World& world) { return world.View(); }); },
       kMicroseconds},
      {"copies: Fork", "a deep copy", 0.01,
       [=] { return CopyWorld(n, [](const World& world) { return world.Fork(); }); },
       kMicroseconds},
  };
}

}  // namespace orrery::bench

// Memory is what a new process has gained in resident pages, so the allocator's waste counts.

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iostream>

#include "contender.h"
#include "support/process.h"

namespace orrery::bench {
namespace {

std::size_t Resident() {
  GiveBackMemory();
  std::size_t size = 0;
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

double Weigh(const std::string& what, std::size_t entities) {
  const test::Finished run = test::RunShell("/proc/" + std::to_string(getpid()) + "/exe --weigh " +
                                                what + " --entities " + std::to_string(entities),
                                            "");
  Check(run.status == 0);
  return std::stod(run.out);
}

// Each has both components, and some of 14 tags.
void SpawnInOwnArchetypes(World& world, std::size_t count) {
  const std::vector<Record> both = {{OrThrow(world.Register<Position>())},
                                    {OrThrow(world.Register<Velocity>())}};
  std::vector<Record> tags;
  while (std::size_t{1} << tags.size() < count)
    tags.push_back({OrThrow(world.Register({"Tag" + std::to_string(tags.size())}))});
  for (std::size_t i = 0; i < count; ++i) {
    std::vector<Record> values = both;
    for (std::size_t bit = 0; bit < tags.size(); ++bit) {
      if ((i >> bit & 1) != 0) values.push_back(tags[bit]);
    }
    OrThrow(world.Spawn(values));
  }
}

}  // namespace

void PrintWeight(const std::string& what, std::size_t entities) {
  const Arrays arrays(entities);
  const std::size_t before = Resident();
  if (what == "archetypes") {
    World world;
    SpawnInOwnArchetypes(world, entities);
    std::cout << Resident() - before;
    Check(world.Stats().archetypes.size() >= entities);
    return;
  }
  const std::unique_ptr<Contender> world = what == "entt" ? MakeEntt(entities) : MakeOrrery();
  world->SpawnEach(arrays);
  world->ForgetHandles();
  std::cout << Resident() - before;
}

std::vector<Benchmark> MemoryBenchmarks(std::size_t n) {
  const Unit each = {"B", 1 / static_cast<double>(n)};
  const std::function<Times()> both = [=] { return Times{Weigh("orrery", n), Weigh("entt", n)}; };
  return {
      {"memory: an entity", "40 bytes", 1,
       [=] {
         return Times{Weigh("orrery", n), 40.0 * static_cast<double>(n)};
       },
       each},
      {"memory: an entity, against EnTT", "EnTT", kNoTarget,
       MakeEntt(n) != nullptr ? both : nullptr, each},
      {"memory: 10,000 archetypes of one entity", "20 MB", 1,
       [] {
         return Times{Weigh("archetypes", 10'000), 20e6};
       },
       kMegabytes},
  };
}

}  // namespace orrery::bench

// Orrery against EnTT.

#include "contender.h"

namespace orrery::bench {
namespace {

using Work = std::function<void(Contender&)>;

// Both, with the same entities.
struct Pair {
  explicit Pair(std::size_t entities) : arrays(entities), entt(MakeEntt(entities)) {
    orrery->SpawnMany(arrays);
    entt->SpawnMany(arrays);
  }

  Times RaceTo(const Work& work) const {
    const Times times = Race([&] { work(*orrery); }, [&] { work(*entt); });
    Check(orrery->Count() == arrays.size() && entt->Count() == arrays.size());
    Check(orrery->ChecksumOfPositions() == entt->ChecksumOfPositions());
    return times;
  }

  const Arrays arrays;
  const std::unique_ptr<Contender> orrery = MakeOrrery();
  const std::unique_ptr<Contender> entt;
};

std::uint32_t ChecksumOf(const Arrays& arrays) {
  std::uint32_t sum = 0;
  for (const Position& p : arrays.positions) sum += Checksum(p);
  return sum;
}

// For work that can be done only once to a world. It is left with all the entities, or none.
Times InNewWorlds(const Arrays& arrays, const Work& set_up, const Work& work, bool empties) {
  const std::uint32_t checksum = empties ? 0 : ChecksumOf(arrays);
  const auto seconds = [&](const std::unique_ptr<Contender>& contender) {
    GiveBackMemory();
    set_up(*contender);
    const double taken = SecondsOf([&] { work(*contender); });
    Check(contender->Count() == (empties ? 0 : arrays.size()));
    Check(contender->ChecksumOfPositions() == checksum);
    return taken;
  };
  return Alternate(
      arrays.size() > kEntities ? 5 : 15, [&] { return seconds(MakeOrrery()); },
      [&] { return seconds(MakeEntt(arrays.size())); });
}

Times Spawn(std::size_t entities, void (Contender::*spawn)(const Arrays&)) {
  const Arrays arrays(entities);
  return InNewWorlds(
      arrays, [](Contender&) {}, [&](Contender& world) { (world.*spawn)(arrays); }, false);
}

Times Destroy(std::size_t entities) {
  const Arrays arrays(entities);
  return InNewWorlds(
      arrays, [&](Contender& world) { world.SpawnMany(arrays); }, &Contender::DestroyEach, true);
}

Times Read(std::size_t entities, const std::function<std::uint32_t(const Contender&)>& read) {
  const Pair pair(entities);
  const std::vector<std::uint32_t> order = Shuffled(entities);
  pair.orrery->PrepareReads(order);
  pair.entt->PrepareReads(order);
  const std::uint32_t checksum = ChecksumOf(pair.arrays);
  return pair.RaceTo([&](Contender& world) { Check(read(world) == checksum); });
}

Times Write(std::size_t entities, const Work& write) {
  const Pair pair(entities);
  const std::vector<std::uint32_t> order = Shuffled(entities);
  pair.orrery->PrepareReads(order);
  pair.entt->PrepareReads(order);
  return pair.RaceTo(write);
}

Times Toggle(std::size_t entities, std::size_t (Contender::*toggle)()) {
  return Pair(entities).RaceTo([&](Contender& world) { Check((world.*toggle)() == entities); });
}

}  // namespace

std::vector<Benchmark> EntityBenchmarks(std::size_t n) {
  std::vector<Benchmark> all;
  const auto add = [&](const char* work, double target, const std::function<Times()>& run) {
    all.push_back(
        {work, "EnTT", target, MakeEntt(n) != nullptr ? run : nullptr, NanosecondsEach(n)});
  };
  add("entities: Each", 1, [=] { return Pair(n).RaceTo(&Contender::MoveAll); });
  add("entities: Spawn", 0.5, [=] { return Spawn(n, &Contender::SpawnEach); });
  add("entities: SpawnMany", 0.3, [=] { return Spawn(n, &Contender::SpawnMany); });
  add("entities: random Find, table", 1.5, [=] { return Read(n, &Contender::FindEach); });
  add("entities: random Find, table, accessor", 1.5,
      [=] { return Read(n, &Contender::AccessEach); });
  add("entities: random GetMany of 1,000, table", 0.8,
      [=] { return Read(n, [](const Contender& world) { return world.GetMany(1000); }); });
  add("entities: random Find, indexed", 0.8, [=] { return Read(n, &Contender::FindEachIndexed); });
  add("entities: random Find, indexed, accessor", 0.8,
      [=] { return Read(n, &Contender::AccessEachIndexed); });
  add("entities: random Set", 1.5, [=] { return Write(n, &Contender::SetEach); });
  add("entities: random Set, accessor", 1.5,
      [=] { return Write(n, &Contender::SetEachByAccessor); });
  add("entities: add then remove, table", 2, [=] { return Toggle(n, &Contender::ToggleTable); });
  add("entities: add then remove, sparse", 1, [=] { return Toggle(n, &Contender::ToggleSparse); });
  add("entities: add then remove a tag on all", 0.1,
      [=] { return Toggle(n, &Contender::ToggleTagOnAll); });
  add("entities: Destroy", 0.5, [=] { return Destroy(n); });
  return all;
}

}  // namespace orrery::bench

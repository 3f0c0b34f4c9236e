// Storages, refs and rearranging. Here the peer is Orrery itself, in another world.

#include "bench.h"

namespace orrery::bench {
namespace {

template <Storage kStorage>
struct Heat {
  float degrees;
};
using TableHeat = Heat<Storage::kTable>;
using SparseHeat = Heat<Storage::kSparse>;
using IndexedHeat = Heat<Storage::kIndexed>;
struct Child {
  Ref<void, OnDestroy::kCascade> parent;
};
struct Neighbours {
  Entity of[4];
};
ORRERY_COMPONENT(TableHeat, degrees);
ORRERY_COMPONENT(SparseHeat, degrees);
ORRERY_COMPONENT(IndexedHeat, degrees);
ORRERY_COMPONENT(Child, parent);
ORRERY_COMPONENT(Neighbours, of);
ORRERY_OPTIONS(SparseHeat, .storage = Storage::kSparse);
ORRERY_OPTIONS(IndexedHeat, .storage = Storage::kIndexed);

std::vector<Entity> InAnyOrder(const std::vector<Entity>& entities) {
  std::vector<Entity> shuffled;
  for (const std::uint32_t i : Shuffled(entities.size())) shuffled.push_back(entities[i]);
  return shuffled;
}

// A world whose entities have so many 12-byte components, and work to do on it.
template <class T>
class Crowd {
 public:
  Crowd(std::size_t entities, int components, bool heated = false) : world_({.threads = 1}) {
    OrThrow(world_.Register<Position>());
    std::string spawn = "SPAWN " + std::to_string(entities) + " OF Position";
    for (int i = 1; i < components; ++i) {
      OrThrow(world_.Execute("CREATE COMPONENT C" + std::to_string(i) + " (v f32[3])"));
      spawn += ", C" + std::to_string(i);
    }
    entities_ = OrThrow(world_.Execute(spawn))[0].spawned;
    for (std::size_t i = 0; heated && i < entities; ++i) OrThrow(world_.Add(entities_[i], T{1}));
    entities_ = InAnyOrder(entities_);
  }

  void Toggle() {
    const auto some = std::span(entities_).first(std::min<std::size_t>(entities_.size(), 100'000));
    for (const Entity e : some) OrThrow(world_.Add(e, T{1}));
    for (const Entity e : some) OrThrow(world_.Remove<T>(e));
  }

  void Iterate() {
    OrThrow(world_.Each([](Position& p, const T& heat) { p.x += heat.degrees; }));
  }

  void ReadAtRandom() {
    double sum = 0;
    for (const Entity e : entities_) sum += world_.Find<T>(e)->degrees;
    Check(sum == static_cast<double>(entities_.size()));
  }

 private:
  World world_;
  std::vector<Entity> entities_;
};

Times SparseOnWideEntities() {
  Crowd<SparseHeat> wide(kEntities, 16);
  Crowd<SparseHeat> narrow(kEntities, 2);
  return Race([&] { wide.Toggle(); }, [&] { narrow.Toggle(); });
}

template <class T>
void AddAgainstTable(const std::string& storage, std::size_t entities,
                     std::vector<Benchmark>& all) {
  const auto add = [&](const std::string& work, int components, bool heated, auto run,
                       double target = kNoTarget) {
    all.push_back({storage + ": " + work, "table storage", target, [=] {
                     Crowd<T> ours(entities, components, heated);
                     Crowd<TableHeat> table(entities, components, heated);
                     return Race([&] { run(ours); }, [&] { run(table); });
                   }});
  };
  add("add, remove, 2 others", 2, false, [](auto& crowd) { crowd.Toggle(); });
  add("add, remove, 16 others", 16, false, [](auto& crowd) { crowd.Toggle(); });
  add(
      "Each", 2, true, [](auto& crowd) { crowd.Iterate(); }, 3);
  add("Find at random", 2, true, [](auto& crowd) { crowd.ReadAtRandom(); });
}

// Families of a parent and three children. A round destroys 1,000 parents and replaces them.
class Families {
 public:
  explicit Families(std::size_t entities) : parents_(entities / 4), entities_(entities) {
    for (Entity& parent : parents_) parent = Found();
    parents_ = InAnyOrder(parents_);
    parents_.resize(1000);
  }

  void Replace() {
    for (const Entity parent : parents_) OrThrow(world_.Destroy(parent));
    for (Entity& parent : parents_) parent = Found();
    Check(OrThrow(world_.Count()) == entities_);
  }

 private:
  Entity Found() {
    const Entity parent = OrThrow(world_.Spawn(Position{}));
    for (int i = 0; i < 3; ++i) OrThrow(world_.Spawn(Position{}, Child{parent}));
    return parent;
  }

  World world_;
  std::vector<Entity> parents_;
  std::size_t entities_;
};

Times DestroyInALargeWorld() {
  Families large(kEntities);
  Families small(10'000);
  return Race([&] { large.Replace(); }, [&] { small.Replace(); });
}

// The cells of a grid, spawned in no order, each of which averages its four neighbours.
Times ReadNeighbours() {
  constexpr std::size_t kSide = 1000;
  World before({.threads = 1});
  const std::vector<Entity> cells = InAnyOrder(
      OrThrow(before.SpawnMany(std::vector<Position>(kEntities), std::vector<Neighbours>(kEntities),
                               std::vector<Velocity>(kEntities))));
  for (std::size_t i = 0; i < kEntities; ++i) {
    const auto near = [&](std::size_t step) { return cells[(i + step) % kEntities]; };
    const std::size_t row = i / kSide;
    OrThrow(
        before.Set(cells[i], Position{static_cast<float>(i % kSide), static_cast<float>(row), 0}));
    OrThrow(before.Set(cells[i], Neighbours{{near(1), near(kSide), near(kEntities - 1),
                                             near(kEntities - kSide)}}));
  }
  World after = OrThrow(before.Fork());
  OrThrow(after.Execute("REARRANGE BY morton(Position.x, Position.y)"));
  const auto average = [](World& world) {
    OrThrow(world.Each([&](Velocity& v, const Neighbours& neighbours) {
      v.x = 0;
      for (const Entity e : neighbours.of) v.x += world.Find<Position>(e)->x / 4;
    }));
  };
  const Times times = Race([&] { average(after); }, [&] { average(before); });
  Check(after.Hash() == before.Hash());
  return times;
}

}  // namespace

std::vector<Benchmark> EntityModelBenchmarks() {
  return {
      {"sparse: add, remove 100K, wide", "2 others", 1.1, SparseOnWideEntities},
      {"refs: destroy 1,000 parents of 3, respawn", "a world of 10,000", 1.5, DestroyInALargeWorld},
      {"rearrange: read four neighbours", "before", 1, ReadNeighbours},
  };
}

std::vector<Benchmark> StorageBenchmarks(std::size_t entities) {
  std::vector<Benchmark> all;
  AddAgainstTable<SparseHeat>("sparse", entities, all);
  AddAgainstTable<IndexedHeat>("indexed", entities, all);
  return all;
}

}  // namespace orrery::bench

// A world that has a listener for everything takes no bare route, and moves no archetype whole. So
// it is the model for one that does.

#include <random>

#include "support/components.h"
#include "support/rows.h"
#include "world/engine.h"

namespace orrery::test {
namespace {

struct Wet {
  float level, depth, salt;
};
struct Lit {
  std::int64_t since;
};
struct Seen {};
ORRERY_COMPONENT(Wet, level, depth, salt);
ORRERY_COMPONENT(Lit, since);
ORRERY_COMPONENT(Seen);
ORRERY_OPTIONS(Wet, .storage = Storage::kSparse);
ORRERY_OPTIONS(Lit, .storage = Storage::kIndexed);
ORRERY_OPTIONS(Seen, .storage = Storage::kSparse);

constexpr std::array kScripts = {
    "ADD Frozen",
    "REMOVE Frozen",
    "ADD Frozen WITH Health",
    "ADD Velocity {x: random(), y: Position.x}",
    "REMOVE Velocity, Frozen",
    "ADD Health {points: 7}, Label {text: repeat('x', 40)} WITHOUT Velocity",
    "REMOVE Label",
    "REMOVE Health WHERE random() < 0.9999",
    "ADD Frozen; REMOVE Velocity; ADD Health; REQUIRE false",
    "SHRINK",
    "DROP COMPONENT Spare; CREATE COMPONENT Spare",
    "ADD Spare WITH Frozen",
    "ALTER COMPONENT Spare ADD n u16 = 3",
};

absl::Status Write(World& world, std::mt19937 random, Entity e, bool side_storage) {
  const auto number = static_cast<float>(random() % 100);
  if (random() % 60 == 0) return world.Execute(kScripts[random() % kScripts.size()]).status();
  switch (random() % (side_storage ? 17 : 11)) {
    // clang-format off
    case 0: return world.Spawn(Position{number, 1}).status();
    case 1: return world.Spawn(Frozen{}, Velocity{2, number}, Position{number, 1}).status();
    case 2: case 3: return world.Destroy(e);
    case 4: return world.Add(e, Velocity{number, 3});
    case 5: return world.Remove<Velocity>(e);
    case 6: return world.Add(e, Frozen{}, Health{4});
    case 7: return world.Exchange<Frozen>(e, Health{5});
    case 8: return world.Remove<Health>(e);
    case 9: return world.Exchange<Health>(e, Health{6});
    case 10: return world.SetName(e, std::to_string(number));
    case 11: return world.Add(e, Wet{number, 7, 8});
    case 12: return world.Remove<Wet>(e);
    case 13: return world.Add(e, Lit{e.index()});
    case 14: return world.Remove<Lit>(e);
    case 15: return world.Add(e, Seen{});
    default: return world.Remove<Seen>(e);
      // clang-format on
  }
}

void ExpectAlike(const World& quick, const World& model) {
  ASSERT_EQ(internal::Engine::Of(quick).state().FindInconsistency(), "");
  ASSERT_EQ(quick.Hash(), model.Hash());
  ASSERT_TRUE(OrThrow(quick.Entities()) == OrThrow(model.Entities()));
  OrThrow(model.Each([&](Entity e, const Position& p, const Velocity* v) {
    const Velocity* found = quick.Find<Velocity>(e);
    if (*quick.Find<Position>(e) != p || (v == nullptr ? found != nullptr : *found != *v))
      ADD_FAILURE() << "Find is wrong about " << e;
  }));
}

class Routes : public testing::TestWithParam<unsigned> {};

TEST_P(Routes, ABareOneGivesTheHandlesRowsValuesAndErrorsOfOneThatIsHeard) {
  std::mt19937 random(GetParam());
  World quick;
  World model;
  model.AddListener([](const Event&) {});
  // Near the end of a page, where pages come and go.
  const std::vector<Position> crowd(GetParam() % 3 * internal::kPageRows + 5);
  for (World* world : {&quick, &model}) {
    OrThrow(world->SpawnMany(crowd));
    OrThrow(world->Register<Label>());
    OrThrow(world->Execute("CREATE COMPONENT Spare"));
  }
  View view = OrThrow(quick.View());
  std::uint64_t hash = view.Hash();
  for (int step = 1; step <= 3000; ++step) {
    const internal::EntityIndex& index = internal::Engine::Of(model).state().entities;
    const std::uint32_t near = random() % std::min(index.slots(), 20U);
    const Entity e = index.At(random() % 2 == 0 ? near : index.slots() - 1 - near);
    const std::mt19937 choices(random());
    const bool side_storage = GetParam() % 2 == 1;
    ASSERT_EQ(Write(quick, choices, e, side_storage), Write(model, choices, e, side_storage));
    ASSERT_EQ(quick.Revision(), model.Revision());
    if (step % 200 != 0) continue;
    ASSERT_NO_FATAL_FAILURE(ExpectAlike(quick, model)) << "at step " << step;
    ASSERT_EQ(view.Hash(), hash);
    view = OrThrow(quick.View());
    hash = view.Hash();
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, Routes, testing::Range(0U, 6U));

TEST(Routes, AreNotTakenWhileTheWorldIsIterated) {
  World world;
  const std::vector<Entity> all = OrThrow(world.SpawnMany(std::vector<Position>(100)));
  OrThrow(world.Add(all[0], Frozen{}));
  OrThrow(world.Remove<Frozen>(all[0]));
  const auto cursor = OrThrow(world.Iterate<const Position>());
  EXPECT_FAILS(world.Spawn(Position{}), kLocked, "spawn");
  EXPECT_FAILS(world.Add(all[1], Frozen{}), kLocked, "add");
  EXPECT_FAILS(world.Destroy(all[1]), kLocked, "destroy");
}

TEST(Routes, ShareTheRevisionOfTheirTick) {
  World world;
  OrThrow(world.AddSystem("churn", [](World& w, double /*dt*/) {
    for (int i = 0; i < 10; ++i) {
      const Entity e = OrThrow(w.Spawn(Position{}));
      OrThrow(w.Add(e, Frozen{}));
      OrThrow(w.Destroy(e));
    }
    return absl::OkStatus();
  }));
  const std::uint64_t before = world.Revision();
  OrThrow(world.Tick(1));
  EXPECT_EQ(world.Revision(), before + 1);
}

TEST(GetMany, GivesCopiesInOrderAndFailsAsGetDoes) {
  World world;
  std::vector<Entity> entities;
  for (int i = 0; i < 1000; ++i) {
    const Entity e = OrThrow(world.Spawn(Health{i}, Lit{i}));
    if (i % 3 == 0) OrThrow(world.Add(e, Frozen{}));
    entities.insert(entities.begin(), e);
  }
  const std::vector<Health> health = OrThrow(world.GetMany<Health>(entities));
  const std::vector<Lit> lit = OrThrow(OrThrow(world.View()).GetMany<Lit>(entities));
  const ComponentId id = OrThrow(world.Describe("Health")).id;
  const std::vector<Record> records = OrThrow(world.GetMany(entities, id));
  for (int i = 0; i < 1000; ++i) {
    ASSERT_EQ(health.at(i).points, 999 - i);
    ASSERT_EQ(lit.at(i).since, 999 - i);
    ASSERT_EQ(records.at(i).fields.at("points"), Value(999 - i));
  }
  EXPECT_TRUE(OrThrow(world.GetMany<Velocity>({})).empty());
  EXPECT_FAILS(world.GetMany<Frozen>(entities), kComponentNotFound, "998v1 has no Frozen");
  OrThrow(world.Destroy(entities[900]));
  EXPECT_FAILS(world.GetMany<Health>(entities), kEntityNotFound, "99v1 was destroyed");
}

}  // namespace
}  // namespace orrery::test

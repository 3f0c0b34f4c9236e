// What only an embedded world has of storages, tracking, kinds and refs.

#include "support/farm.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

using testing::ElementsAre;

TEST(Rules, AChainOfAMillionCascadesWithoutRecursion) {
  World world;
  const Entity root = OrThrow(world.Spawn(Child{}));
  Entity last = root;
  for (int i = 0; i < 1'000'000; ++i) last = OrThrow(world.Spawn(Child{last}));
  OrThrow(world.Destroy(root));
  EXPECT_EQ(OrThrow(world.Count()), 0);
}

TEST(Rules, AtNeedsNoCheckAndARefGivesNoMutablePointer) {
  World world;
  const Ref<Sheep> dolly = OrThrow(world.Spawn(Sheep{}, Position{30, 0}, Prey{}));
  EXPECT_EQ(world.At<Energy>(dolly).value, 3);
  EXPECT_THROW(world.FindMutable<Prey>(dolly), OperationFailedError);
  EXPECT_FAILS(world.EachSpan([](std::span<Prey>) {}), kInvalidRequest,
               "no mutable pointer or span");
  EXPECT_FAILS(world.Iterate<Prey>(), kInvalidRequest, "no mutable pointer or span");
  OrThrow(world.Destroy(dolly));
  EXPECT_THROW(world.At<Energy>(dolly), EntityNotFoundError);
}

TEST(Rules, EveryWayToWriteMarksAndAViewKeepsItsOwnMarks) {
  World world;
  const std::vector<Entity> e = OrThrow(world.SpawnMany(std::vector<Energy>(5)));
  const std::uint64_t since = world.Revision();
  const View before = OrThrow(world.View());
  world.FindMutable<Energy>(e[0])->value = 0;
  OrThrow(world.EachSpan([](std::span<Energy> all) { all[1].value = 0; }));
  OrThrow(world.ParallelEach(
      [&](Entity entity, Energy& energy) { energy.value += entity == e[2] ? 1 : 0; }));
  for (auto cursor = OrThrow(world.Iterate<Energy>()); cursor.Step(4);)
    cursor.Get<Energy>().value = 0;
  EXPECT_THAT(OrThrow(world.Entities(!Changed<Energy>(since))), ElementsAre(e[4]));
  EXPECT_EQ(OrThrow(before.Count(Changed<Energy>(since))), 0);
}

TEST(Rules, ACppSystemSeesWhatOthersWroteSinceItLastRan) {
  World world;
  const Entity e = OrThrow(world.Spawn(Energy{}));
  std::vector<std::uint64_t> seen;
  OrThrow(world.AddSystem("look", [&](World& w, double) {
    seen.push_back(OrThrow(w.Count(Changed<Energy>())));
    EXPECT_FAILS(w.Shrink(), kLocked, "during a tick");
    return w.Set(e, Energy{10}).status();
  }));
  OrThrow(world.Execute("CREATE SYSTEM once { UPDATE Energy.value = 1 WHERE tick = 1 }"));
  for (int tick = 0; tick < 4; ++tick) OrThrow(world.Tick(1));
  EXPECT_THAT(seen, ElementsAre(1, 0, 1, 0));
}

TEST(Rules, ChangesSaysSoWhenTooManyWereDestroyedToRemember) {
  World world;
  OrThrow(world.SpawnMany(std::vector<Energy>(kMaxTrackedDestroys + 1)));
  OrThrow(world.Destroy(Entity(0, 1)));
  OrThrow(world.Execute("DESTROY ALL"));
  EXPECT_FAILS(world.Changes<Energy>(1), kHistoryLost, "only after revision 2");
  EXPECT_EQ(OrThrow(world.Changes<Energy>(2)).removed.size(), kMaxTrackedDestroys);
}

TEST(Rules, ASetInsideEachReachesASparseValueThatAViewShares) {
  World world;
  const std::vector<Entity> e = OrThrow(world.SpawnMany(std::vector<Burning>(3)));
  const View before = OrThrow(world.View());
  std::vector<int> seen;
  OrThrow(world.Each([&](const Burning& fire) {
    seen.push_back(fire.ticks);
    OrThrow(world.Set(e[2], Burning{7, ""}));
  }));
  EXPECT_THAT(seen, ElementsAre(0, 0, 7));
  EXPECT_EQ(before.Find<Burning>(e[2])->ticks, 0);
}

TEST(Rules, AnIndexedValueThatIsReadOftenIsFoundThroughViewsAndRollbacks) {
  World world;
  const Entity e = OrThrow(world.Spawn(Rank{0}));
  for (int round = 0; round < 600; ++round) {
    const View before = OrThrow(world.View());
    OrThrow(world.Set(e, Rank{round + 1}));
    ASSERT_FALSE(world.Execute("SHRINK; REMOVE Rank; REQUIRE false").ok());
    if (round % 7 == 0) OrThrow(world.Shrink());
    ASSERT_EQ(std::pair(before.Find<Rank>(e)->level, world.Find<Rank>(e)->level),
              std::pair(round, round + 1));
  }
  OrThrow(world.Destroy(e));
  OrThrow(world.Spawn(Rank{}));
  EXPECT_EQ(world.Find<Rank>(e), nullptr);
}

TEST(Rules, AListenerHearsOneEventForEachStepWhateverTheStorage) {
  World world;
  const ComponentId fire = OrThrow(world.Register<Burning>());
  const ComponentId child = OrThrow(world.Register<Child>());
  std::vector<Event> heard;
  world.AddListener([&](const Event& event) { heard.push_back(event); });
  const Entity a = OrThrow(world.Spawn(Burning{}));
  const Entity b = OrThrow(world.Spawn());
  OrThrow(world.Add(b, Burning{}, Child{a}));
  OrThrow(world.Destroy(a));
  using enum Event::Kind;
  EXPECT_THAT(heard,
              ElementsAre(Event{kSpawn, a, {fire}}, Event{kSpawn, b}, Event{kAdd, b, {fire, child}},
                          Event{kDestroy, a, {}, {fire}}, Event{kDestroy, b, {}, {fire, child}}));
}

TEST(Rules, MortonOrdersAGridAsInterleavedBitsDo) {
  std::uint64_t previous = 0;
  for (unsigned z = 0; z < 4096; ++z) {
    unsigned x = 0;
    unsigned y = 0;
    for (unsigned bit = 0; bit < 6; ++bit) {
      x |= (z >> 2 * bit & 1) << bit;
      y |= (z >> (2 * bit + 1) & 1) << bit;
    }
    ASSERT_LT(std::exchange(previous, Morton(x * 0.125, y * 0.125)), Morton(x * 0.125, y * 0.125))
        << z;
  }
}

}  // namespace
}  // namespace orrery::test

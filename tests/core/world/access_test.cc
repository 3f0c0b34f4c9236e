// The inline Find and Set, and ComponentAccessor, which must give way whenever a write is more than
// a copy.

#include <gmock/gmock.h>

#include <thread>

#include "orrery/internal/replay.h"
#include "support/components.h"
#include "support/rows.h"

namespace orrery::test {

struct Beacon {
  std::int64_t range;
};
template <int kNumber>
struct OneOfMany {
  int n;
};
ORRERY_COMPONENT(Beacon, range);
ORRERY_OPTIONS(Beacon, .storage = Storage::kIndexed);

namespace {

class InlineCalls : public testing::Test {
 protected:
  // After this, Set of Health is inline.
  void Warm() {
    for (int i = 0; i < 2; ++i) OrThrow(health.Set(e, Health{1}));
  }

  World world;
  ComponentAccessor<Health> health = world.Access<Health>();
  const Entity e = OrThrow(world.Spawn(Health{1}, Position{}));
};

TEST_F(InlineCalls, CountRevisionsAndLeaveViewsAndForksAlone) {
  Warm();
  const View view = OrThrow(world.View());
  const World fork = OrThrow(world.Fork());
  for (int points = 2; points <= 4; ++points)
    EXPECT_EQ(OrThrow(world.Set(e, Health{points})), SetResult::kUpdated);
  health.FindMutable(e)->points += 1;
  EXPECT_EQ(world.Revision(), view.Revision() + 4);
  EXPECT_EQ(health.Find(e)->points, 5);
  EXPECT_EQ(view.Access<Health>().Find(e)->points, 1);
  EXPECT_EQ(fork.Find<Health>(e)->points, 1);
}

TEST_F(InlineCalls, AreHeardByAListenerThatCameLater) {
  Warm();
  int heard = 0;
  OrThrow(world.AddListener(ListenTo<Health>(), [&](const Event&) { ++heard; }));
  health.FindMutable(e)->points = 7;
  Warm();
  EXPECT_EQ(heard, 2);
}

TEST_F(InlineCalls, KeepToLocks) {
  Warm();
  OrThrow(world.ParallelEach(
      [&](const Position&) { EXPECT_FAILS(health.Set(e, Health{2}), kLocked, "ParallelEach"); }));
  Warm();
  OrThrow(world.EachSpan([&](std::span<const Health>) {
    EXPECT_FAILS(health.Set(e, Health{2}), kLocked, "as const");
  }));
  EXPECT_EQ(health.Find(e)->points, 1);
}

TEST_F(InlineCalls, ShowInTheDigestOfALog) {
  Warm();
  const std::uint64_t before = internal::DigestContents(world, {}).value;
  OrThrow(health.Set(e, Health{2}));
  EXPECT_NE(internal::DigestContents(world, {}).value, before);
}

TEST_F(InlineCalls, AnAccessorOutlivesEveryChangeToItsWorld) {
  for (const char* script :
       {"SPAWN 10000 OF Health", "UPDATE Health.points = Health.points + 0; REQUIRE true",
        "ADD Position", "REMOVE Position", "CREATE COMPONENT X; DESTROY ALL; REQUIRE false",
        "REARRANGE BY random()", "DESTROY WHERE Health.points = 100; SHRINK"}) {
    Warm();
    world.Execute(script).IgnoreError();
    OrThrow(health.Set(e, Health{2}));
    ASSERT_EQ(Rows(world, "SELECT $e->Health.points", {{"e", e}}), "2") << script;
    ASSERT_EQ(health.Find(e)->points, 2) << script;
  }
  World moved = std::move(world);
  OrThrow(moved.Execute("DROP COMPONENT Health"));
  EXPECT_EQ(health.Find(e), nullptr);
  EXPECT_FAILS(health.Set(e, Health{3}), kUnknownComponent, "was dropped");
  OrThrow(moved.Register<Health>());
  EXPECT_EQ(OrThrow(health.Set(e, Health{3})), SetResult::kAdded);
  EXPECT_EQ(health.Find(e)->points, 3);
  OrThrow(moved.Reset());
  EXPECT_EQ(health.Find(e), nullptr);
  EXPECT_FAILS(health.Set(e, Health{4}), kEntityNotFound, "");
}

TEST_F(InlineCalls, IndexedStorageKnowsAStaleHandle) {
  const ComponentAccessor<Beacon> beacons = world.Access<Beacon>();
  OrThrow(world.Add(e, Beacon{1}));
  const Entity bare = OrThrow(world.Spawn(Position{}));
  OrThrow(world.Destroy(e));
  const Entity heir = OrThrow(world.Spawn(Beacon{2}));
  ASSERT_EQ(heir.index(), e.index());
  EXPECT_EQ(beacons.Find(heir)->range, 2);
  for (const Entity none : {e, bare, Entity(), Entity(bare.index(), 0), Entity(1 << 30, 1)})
    EXPECT_EQ(beacons.Find(none), nullptr) << none;
}

TEST_F(InlineCalls, WorkForMoreTypesThanTheDirectoryLists) {
  [&]<int... kNumbers>(std::integer_sequence<int, kNumbers...>) {
    OrThrow(world.Add(e, OneOfMany<kNumbers>{kNumbers}...));
    EXPECT_EQ((world.Access<OneOfMany<kNumbers>>().Find(e)->n + ...), 49 * 50 / 2);
  }
  (std::make_integer_sequence<int, 50>());
  EXPECT_EQ(world.Access<Velocity>().Find(e), nullptr);
}

TEST_F(InlineCalls, AViewListsItsTypesWhileThreadsReadIt) {
  const View view = OrThrow(world.View());
  std::atomic<int> sum = 0;
  {
    const auto read = [&] {
      for (int i = 0; i < 1000; ++i)
        sum += view.Find<Health>(e)->points + (view.Has<Position>(e) ? 1 : 0);
    };
    const std::jthread one(read);
    const std::jthread other(read);
  }
  EXPECT_EQ(sum, 4000);
}

}  // namespace
}  // namespace orrery::test

#include <gmock/gmock.h>

#include "support/components.h"
#include "support/rows.h"

namespace orrery::test {

struct Ember {
  std::string color;
  std::int32_t heat = 0;
};
ORRERY_COMPONENT(Ember, heat, color);
ORRERY_OPTIONS(Ember, .storage = Storage::kSparse);

namespace {

using testing::ElementsAre;

TEST(FilteredListeners, HearOnlyTheirTypesAndKinds) {
  using enum Event::Kind;
  World world;
  std::vector<Event::Kind> of_health;
  std::vector<Event::Kind> removals;
  const Entity early = OrThrow(world.Spawn(Position{}));
  OrThrow(world.AddListener(ListenTo<Health>(),
                            [&](const Event& event) { of_health.push_back(event.kind); }));
  const ListenerId id =
      OrThrow(world.AddListener(ListenTo<Position, Frozen>({kRemove}),
                                [&](const Event& event) { removals.push_back(event.kind); }));

  const Entity e = OrThrow(world.Spawn(Position{}, Health{}));
  OrThrow(world.Set(e, Position{1, 1}));
  OrThrow(world.Set(e, Health{1}));
  OrThrow(world.Exchange<Position>(e, Frozen{}));
  OrThrow(world.Exchange<Health>(e, Position{}));
  OrThrow(world.Remove<Frozen>(e));
  OrThrow(world.RemoveListener(id));
  OrThrow(world.Add(e, Health{}, Frozen{}));
  OrThrow(world.Remove<Frozen>(e));
  OrThrow(world.Destroy(early));
  OrThrow(world.Destroy(e));
  EXPECT_THAT(of_health, ElementsAre(kSpawn, kSet, kExchange, kAdd, kDestroy));
  EXPECT_THAT(removals, ElementsAre(kExchange, kRemove));
  EXPECT_FAILS(world.AddListener(ListenTo({ComponentId{99}}), [](const Event&) {}),
               kUnknownComponent, "99");
}

TEST(FilteredListeners, HearOfEachEntityOfABulkWrite) {
  World world;
  OrThrow(world.SpawnMany(std::vector<Position>(1000)));
  const ComponentId health = OrThrow(world.Register<Health>());
  int heard = 0;
  OrThrow(world.AddListener(ListenTo({health}), [&](const Event&) { ++heard; }));
  OrThrow(
      world.Execute("ADD Health; UPDATE Health.points = 1; UPDATE Position.x = 1; REMOVE Position; "
                    "REMOVE Health"));
  EXPECT_EQ(heard, 3000);
}

TEST(FilteredListeners, ReadTheValueThatWentHoweverItWent) {
  World world;
  // The struct has its fields in another order, and is not bound to this type.
  OrThrow(
      world.Execute("CREATE COMPONENT Ember (heat i32, color string) STORAGE sparse; CREATE "
                    "COMPONENT In (bag ref ON DESTROY CASCADE);"
                    "SPAWN 6 OF Ember {heat: index, color: 'red' || index} NAMED 'e' || index; ADD "
                    "In {bag: @e1} WHERE id = @e2"));
  const ComponentId ember = OrThrow(world.Describe("Ember")).id;
  std::vector<std::string> gone;
  OrThrow(world.AddListener(ListenTo<Ember>({Event::Kind::kRemove, Event::Kind::kDestroy}),
                            [&](const Event&, const RemovedValues& values) {
                              const Ember value = OrThrow(values.Get<Ember>());
                              EXPECT_EQ(OrThrow(values.Get(ember)).fields.at("heat"), value.heat);
                              EXPECT_FAILS(values.Get<Position>(), kComponentNotFound,
                                           "removed no Position");
                              gone.push_back(value.color);
                            }));
  OrThrow(world.Execute("REMOVE Ember WHERE id = @e0; DESTROY WHERE id = @e1"));
  EXPECT_FAILS(world.Execute("DESTROY ALL; REQUIRE false"), kRequireFailed, "");
  OrThrow(world.Set(OrThrow(world.Named("e3")), Ember{"blue", 1}));
  OrThrow(world.Remove<Ember>(OrThrow(world.Named("e3"))));
  OrThrow(world.Destroy(OrThrow(world.Named("e4"))));
  OrThrow(world.Reset());
  EXPECT_THAT(gone, ElementsAre("red0", "red1", "red2", "blue", "red4", "red5"));
}

TEST(FilteredListeners, ReadNoValueThatOnlyAnotherAskedFor) {
  World world;
  std::vector<absl::Status> reads;
  world.AddListener(Listener());
  const auto read_both = [&](const Event&, const RemovedValues& gone) {
    reads.insert(reads.end(), {gone.Get<Position>().status(), gone.Get<Health>().status()});
  };
  OrThrow(world.AddListener(ListenTo<Position>({Event::Kind::kDestroy}), read_both));
  OrThrow(world.AddListener(ListenTo<Health>({Event::Kind::kDestroy}), read_both));
  OrThrow(world.Destroy(OrThrow(world.Spawn(Position{}, Health{}))));
  ASSERT_EQ(reads.size(), 4U);
  EXPECT_TRUE(reads[0].ok() && reads[3].ok());
  EXPECT_FAILS(reads[1], kComponentNotFound, "no Health");
  EXPECT_FAILS(reads[2], kComponentNotFound, "no Position");
}

TEST(ChangesInATick, ComeOnceToASystemThatAsksFromWhereItWasTold) {
  World world;
  OrThrow(world.Execute("CREATE COMPONENT T (n i32) TRACKED"));
  const ComponentId id = OrThrow(world.Describe("T")).id;
  std::vector<Entity> spawned;
  std::vector<Entity> seen;
  std::uint64_t since = world.Revision();
  const auto spawn = [&](World& w, double /*dt*/) {
    spawned.push_back(OrThrow(w.Spawn({Record{id}})));
    return absl::OkStatus();
  };
  const auto ask = [&] {
    const ComponentChanges changes = OrThrow(world.Changes(id, since));
    EXPECT_EQ(OrThrow(world.Entities(Added(id, since))), changes.added);
    seen.insert(seen.end(), changes.added.begin(), changes.added.end());
    since = changes.revision;
  };
  OrThrow(world.AddSystem("before", spawn));
  OrThrow(world.AddSystem("asks", [&](World& w, double dt) {
    for (int i = 0; i < 2; ++i) {
      ask();
      OrThrow(spawn(w, dt));
    }
    return absl::OkStatus();
  }));
  OrThrow(world.AddSystem("after", spawn));
  for (int tick = 0; tick < 3; ++tick) OrThrow(world.Tick(1));
  ask();
  EXPECT_EQ(seen, spawned);
  EXPECT_EQ(since, world.Revision());
}

}  // namespace
}  // namespace orrery::test

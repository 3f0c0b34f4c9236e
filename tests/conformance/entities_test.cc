#include <cmath>
#include <limits>

#include "conformance/fixture.h"

namespace orrery::test {

struct Vec2 {
  float data[2];
};

}  // namespace orrery::test

template <>
struct orrery::FieldTraits<orrery::test::Vec2> {
  using StoredAs = float[2];
};

namespace orrery::test {
namespace {

enum class Mood : std::uint8_t { kCalm, kAngry = 200 };

struct Everything {
  bool flag;
  std::int8_t tiny;
  std::uint64_t huge;
  double real;
  Mood mood;
  Position at;
  std::array<std::int16_t, 3> slots;
  std::string words[2];
  Bytes blob;
  Entity other;
  Vec2 heading;
  int local = 7;
};
ORRERY_COMPONENT(Everything, flag, tiny, huge, real, mood, at, slots, words, blob, other, heading);

CONFORMANCE_SUITE(ConformanceEntities);

TYPED_TEST(ConformanceEntities, ASpawnedEntityHasItsValues) {
  auto& world = this->host.world;
  const Entity ship = OrThrow(world.Spawn(Position{1, 2}, Velocity{3, 4}, Frozen{}));
  EXPECT_EQ(ship, Entity(0, 1));
  EXPECT_EQ(OrThrow(world.template Get<Position>(ship)), (Position{1, 2}));
  const auto [velocity, position] = OrThrow(world.template Get<Velocity, Position>(ship));
  EXPECT_EQ(velocity, (Velocity{3, 4}));
  EXPECT_EQ(position, (Position{1, 2}));
  EXPECT_TRUE(OrThrow(world.template Has<Frozen>(ship)));
  EXPECT_FALSE(OrThrow(world.template Has<Health>(ship)));
  const std::vector<Record> all = OrThrow(world.Components(ship));
  ASSERT_EQ(all.size(), 3U);
  EXPECT_EQ(all[0].name, "Frozen");
  EXPECT_EQ(all[2].fields.at("y"), Value(4.0F));
  EXPECT_EQ(OrThrow(world.Revision()), 1U);
}

TYPED_TEST(ConformanceEntities, EveryKindOfMemberComesBack) {
  auto& world = this->host.world;
  const Everything in{
      true,         -128,         ~0ULL,      -0.0,
      Mood::kAngry, {1, 2},       {-1, 0, 1}, {std::string("a\0b", 3), std::string(100, 'x')},
      {0, 255},     Entity(9, 9), {{5, 6}}};
  const Everything out = OrThrow(world.template Get<Everything>(OrThrow(world.Spawn(in))));
  EXPECT_EQ(out.words[0], in.words[0]);
  EXPECT_EQ(out.words[1], in.words[1]);
  EXPECT_EQ(out.mood, Mood::kAngry);
  EXPECT_EQ(out.slots, in.slots);
  EXPECT_EQ(out.blob, in.blob);
  EXPECT_TRUE(std::signbit(out.real));
  EXPECT_EQ(out.local, 7);
  EXPECT_EQ(Rows(world,
                 "SELECT Everything.flag, Everything.tiny, Everything.huge, Everything.mood, "
                 "Everything.at.y, "
                 "Everything.slots, Everything.blob, Everything.other, Everything.heading"),
            "true, -128, 18446744073709551615, 200, 2.0, [-1, 0, 1], x'00ff', @9v9, [5.0, 6.0]");
}

TYPED_TEST(ConformanceEntities, ADeadHandleIsAnErrorAndNeverNamesTheNextOccupant) {
  auto& world = this->host.world;
  const Entity old = OrThrow(world.Spawn(Position{}));
  OrThrow(world.Destroy(old));
  EXPECT_FALSE(OrThrow(world.IsAlive(Entity(0, 2))));
  const Entity fresh = OrThrow(world.Spawn(Position{}));
  EXPECT_EQ(fresh, Entity(0, 2));
  EXPECT_FALSE(OrThrow(world.IsAlive(old)));
  EXPECT_FALSE(OrThrow(world.template Has<Position>(old)));
  EXPECT_FAILS(world.Destroy(old), kEntityNotFound, "0v1 was destroyed");
  EXPECT_FAILS(world.template Get<Position>(old), kEntityNotFound, "0v1");
  EXPECT_FAILS(world.Set(old, Position{}), kEntityNotFound, "0v1");
  EXPECT_FAILS(world.Add(old, Health{}), kEntityNotFound, "0v1");
  EXPECT_FAILS(world.template Remove<Label>(old), kEntityNotFound, "0v1");
  EXPECT_FAILS(world.Components(Entity()), kEntityNotFound, "null");
  EXPECT_THROW(OrThrow(world.NameOf(old)), EntityNotFoundError);
  EXPECT_FAILS(world.Describe("Health"), kUnknownComponent, "Health");
}

TYPED_TEST(ConformanceEntities, AddAndRemoveAreStrict) {
  auto& world = this->host.world;
  const Entity e = OrThrow(world.Spawn(Position{1, 2}));
  EXPECT_FAILS(world.Add(e, Velocity{}, Position{}), kAlreadyExists, "already has Position");
  EXPECT_FAILS(world.Add(e, Health{}, Health{}), kInvalidRequest, "Health is given twice");
  EXPECT_FAILS((world.template Remove<Position, Velocity>(e)), kComponentNotFound,
               "has no Velocity");
  EXPECT_THROW(OrThrow(world.template Get<Velocity>(e)), ComponentNotFoundError);
  EXPECT_THROW(OrThrow(world.Add(e, Position{})), OperationFailedError);
  EXPECT_EQ(OrThrow(world.Revision()), 1U);

  OrThrow(world.template Exchange<Position>(e, Velocity{3, 4}, Health{5}));
  EXPECT_EQ(Rows(world, "SELECT has(Position), Velocity, Health"), "false, 3.0, 4.0, 5");
  EXPECT_EQ(OrThrow(world.Set(e, Health{6})), SetResult::kUpdated);
  EXPECT_EQ(OrThrow(world.Set(e, Frozen{})), SetResult::kAdded);
  EXPECT_EQ(OrThrow(world.Set(e, Frozen{})), SetResult::kUpdated);
  EXPECT_EQ(OrThrow(world.template Get<Health>(e)).points, 6);
}

TYPED_TEST(ConformanceEntities, AnEntityWithoutComponentsLives) {
  auto& world = this->host.world;
  const Entity bare = OrThrow(world.Spawn());
  const Entity stripped = OrThrow(world.Spawn(Position{}));
  OrThrow(world.template Remove<Position>(stripped));
  EXPECT_THAT(OrThrow(world.Entities(Filter())), testing::ElementsAre(bare, stripped));
  EXPECT_EQ(Rows(world, "SELECT id"), "@0v1 | @1v1");
}

TYPED_TEST(ConformanceEntities, NamesAreUniqueAndEndWithTheirEntity) {
  auto& world = this->host.world;
  const Entity a = OrThrow(world.Spawn());
  const Entity b = OrThrow(world.Spawn());
  OrThrow(world.SetName(a, "base"));
  EXPECT_FAILS(world.SetName(b, "base"), kAlreadyExists, "0v1 is already named base");
  EXPECT_FAILS(world.SetName(b, "a\x1b[2J"), kInvalidValue, "control");
  EXPECT_EQ(OrThrow(world.Named("base")), a);
  OrThrow(world.Destroy(a));
  EXPECT_FAILS(world.Named("base"), kEntityNotFound, "base");
  EXPECT_EQ(OrThrow(world.NameOf(OrThrow(world.Spawn()))), "");
  OrThrow(world.SetName(b, "base"));
  EXPECT_EQ(OrThrow(world.NameOf(b)), "base");
}

TYPED_TEST(ConformanceEntities, SpawnManyMakesOneForEachRow) {
  auto& world = this->host.world;
  std::vector<Health> health(70'000);
  std::vector<Label> labels(health.size());
  for (int i = 0; i < std::ssize(health); ++i)
    labels[i].text.assign((health[i].points = i) % 40, 'a');
  const std::vector<Entity> all =
      OrThrow(world.SpawnMany(health, std::span<const Label>(labels), Frozen{}));
  ASSERT_EQ(all.size(), health.size());
  EXPECT_EQ(OrThrow(world.template Get<Health>(all.back())).points, 69'999);
  EXPECT_EQ(
      Rows(world, "SELECT count(*) WITH Frozen WHERE length(Label.text) = Health.points % 40"),
      "70000");
  EXPECT_EQ(OrThrow(world.Revision()), 1U);
  labels.pop_back();
  EXPECT_FAILS(world.SpawnMany(health, labels), kInvalidRequest,
               "70000 of Health but 69999 of Label");
}

TYPED_TEST(ConformanceEntities, AStringMustBeUtf8) {
  EXPECT_FAILS(this->host.world.Spawn(Label{"caf\xE9"}), kInvalidValue, "not UTF-8");
  EXPECT_EQ(OrThrow(this->host.world.Count(Filter())), 0U);
}

TYPED_TEST(ConformanceEntities, EachCallHasATwinThatTakesIds) {
  auto& world = this->host.world;
  const Schema schema{"Cargo", {{"tons", {ScalarType::kF32}, 2}, {"crates", {ScalarType::kU8}}}};
  const ComponentId cargo = OrThrow(world.Register(schema));
  const ComponentId frozen = OrThrow(world.template Register<Frozen>());
  EXPECT_EQ(OrThrow(world.Register(schema)), cargo);
  EXPECT_EQ(OrThrow(world.Revision()), 2U);
  EXPECT_FAILS(world.Register(Schema{"Cargo"}), kSchemaMismatch, "Cargo");

  const Entity e = OrThrow(world.Spawn({Record{cargo, {{"crates", 3}}}}));
  EXPECT_EQ(OrThrow(world.Set(e, Record{cargo, {{"tons", 9}}})), SetResult::kUpdated);
  EXPECT_EQ(OrThrow(world.Get(e, cargo)),
            (Record{cargo, {{"crates", 3}, {"tons", 9.0F}}, "Cargo"}));
  EXPECT_FAILS(world.Set(e, Record{cargo, {{"crates", 256}}}), kInvalidValue,
               "256 doesn't fit Cargo.crates");
  EXPECT_FAILS(world.Set(e, Record{cargo, {{"tonz", 1}}}), kUnknownField, "did you mean tons?");
  EXPECT_FAILS(world.Has(e, ComponentId{99}), kUnknownComponent, "99");
  EXPECT_FAILS(world.Count(With({ComponentId{99}})), kUnknownComponent, "99");

  const std::vector<std::uint8_t> crates = {1, 2};
  OrThrow(world.SpawnMany(2, {{cargo, {Column::Of<std::uint8_t>("crates", crates)}}}));
  OrThrow(world.Add(e, {Record{frozen}}));
  OrThrow(world.Each(Without({frozen}), {cargo}, [](Entity, std::span<Record> records) {
    records[0].fields["tons"] = 10 * records[0].fields["crates"].As<int>();
  }));
  EXPECT_EQ(Rows(world, "SELECT Cargo ORDER BY id"), "9.0, 3 | 10.0, 1 | 20.0, 2");
  OrThrow(world.Remove(e, {cargo, frozen}));
  EXPECT_FALSE(OrThrow(world.Has(e, cargo)));
}

TYPED_TEST(ConformanceEntities, AStructBindsToATypeThatAStatementMade) {
  auto& world = this->host.world;
  OrThrow(
      world.Execute("CREATE COMPONENT Position (y f32, x f32); SPAWN Position {x: 1, y: 2};"
                    "CREATE COMPONENT Health (points i16); ADD Health"));
  EXPECT_EQ(OrThrow(world.template Get<Position>(Entity(0, 1))), (Position{1, 2}));
  OrThrow(world.Set(Entity(0, 1), Position{3, 4}));
  EXPECT_EQ(Rows(world, "SELECT Position"), "4.0, 3.0");
  EXPECT_FAILS(world.template Get<Health>(Entity(0, 1)), kSchemaMismatch, "points is i16");
  EXPECT_FAILS(world.Spawn(Health{}), kSchemaMismatch, "points is i16");
}

TYPED_TEST(ConformanceEntities, ADroppedTypeIsRefusedByNameUntilItIsRegistered) {
  auto& world = this->host.world;
  const Entity e = OrThrow(world.Spawn(Position{}, Health{}));
  OrThrow(world.Execute("DROP COMPONENT Health"));
  EXPECT_FAILS(world.Set(e, Health{}), kUnknownComponent, "Health");
  EXPECT_FAILS(world.template Get<Health>(e), kUnknownComponent, "Health");
  EXPECT_FAILS(world.Each([](const Health&) {}), kUnknownComponent, "Health");
  OrThrow(world.template Register<Health>());
  EXPECT_EQ(OrThrow(world.Set(e, Health{})), SetResult::kAdded);
}

TYPED_TEST(ConformanceEntities, AResourceIsOneValueOfTheWorld) {
  auto& world = this->host.world;
  EXPECT_FAILS(world.template GetResource<Velocity>(), kUnknownComponent,
               "no resource named Velocity");
  OrThrow(world.SetResource(Velocity{1, 2}));
  OrThrow(world.Execute("UPDATE Velocity.x = Velocity.y + 1"));
  const ComponentId id = OrThrow(world.Describe("Velocity")).id;
  OrThrow(world.SetResource(Record{id, {{"y", 5}}}));
  EXPECT_EQ(OrThrow(world.template GetResource<Velocity>()), (Velocity{3, 5}));
  EXPECT_EQ(OrThrow(world.GetResource(id)).fields.at("x"), Value(3.0F));
  EXPECT_FAILS(world.Spawn(Velocity{}), kInvalidRequest, "Velocity is a resource");
  EXPECT_EQ(OrThrow(world.Describe()).resources.size(), 1U);
}

TYPED_TEST(ConformanceEntities, StatsCountEntitiesAndBytes) {
  auto& world = this->host.world;
  const std::vector<Entity> all = OrThrow(world.SpawnMany(std::vector<Position>(5), Frozen{}));
  OrThrow(world.Destroy(all[1]));
  const WorldStats stats = OrThrow(world.Stats());
  EXPECT_EQ(stats.revision, 2U);
  EXPECT_EQ(stats.entities.alive, 4U);
  EXPECT_EQ(stats.entities.recycled, 1U);
  EXPECT_GE(stats.entities.capacity, 5U);
  EXPECT_FALSE(stats.locked);
  ASSERT_EQ(stats.components.size(), 2U);
  EXPECT_EQ(stats.components[0].bytes_per_entity, 0U);
  ASSERT_EQ(stats.archetypes.size(), 1U);
  EXPECT_THAT(stats.archetypes[0].components, testing::ElementsAre("Frozen", "Position"));
  EXPECT_EQ(stats.archetypes[0].entities, 4U);
  EXPECT_EQ(stats.archetypes[0].capacity, 8U);
  EXPECT_EQ(stats.archetypes[0].bytes_per_entity, 12U);
  EXPECT_EQ(stats.archetypes[0].bytes, 96U);
}

}  // namespace
}  // namespace orrery::test

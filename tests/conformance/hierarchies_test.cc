// ACYCLIC, and walks along refs.

#include "conformance/fixture.h"
#include "support/game.h"

namespace orrery::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

CONFORMANCE_SUITE(ConformanceHierarchies);

constexpr char kInventory[] = R"(
  CREATE COMPONENT Inside (bag ref ACYCLIC ON DESTROY CASCADE); CREATE COMPONENT Item (weight i32);
  SPAWN NAMED 'hero';
  SPAWN Inside {bag: @hero}, Item {weight: 100} NAMED 'bag';
  SPAWN Inside {bag: @bag}, Item {weight: 10} NAMED 'pouch';
  SPAWN Inside {bag: @pouch}, Item {weight: 1} NAMED 'ring';
  SPAWN Inside, Item {weight: 1000} NAMED 'rock')";

TYPED_TEST(ConformanceHierarchies, StatementsAndTypedCallsWalkATree) {
  auto& world = this->host.world;
  const Entity alone = OrThrow(world.Spawn());
  EXPECT_THAT(OrThrow(world.template Descendants<&Inside::bag>(alone)), IsEmpty());
  EXPECT_EQ(OrThrow(world.template Depth<&Inside::bag>(alone)), 0);
  OrThrow(world.Destroy(alone));
  EXPECT_FAILS(world.template Ancestors<&Inside::bag>(alone), kEntityNotFound, "0v1");

  OrThrow(world.Execute(kInventory));
  EXPECT_EQ(Rows(world, "SELECT sum(Item.weight) WHERE id IN descendants(@hero, Inside.bag)"),
            "111");
  EXPECT_EQ(Rows(world, "SELECT name, depth(Inside.bag) WHERE id IN ancestors(@ring, Inside.bag)"),
            "'hero', 0 | 'bag', 1 | 'pouch', 2");
  EXPECT_EQ(
      Rows(world, "SELECT (SELECT sum(Item.weight) WHERE id IN descendants(outer.id, Inside.bag))"),
      "111 | 11 | 1 | NULL | NULL");
  EXPECT_EQ(Rows(world,
                 "SELECT name WHERE id NOT IN descendants(@bag, Inside.bag) AND @ring NOT IN "
                 "descendants(id, Inside.bag)"),
            "'rock'");
  EXPECT_EQ(Rows(world,
                 "SELECT depth(@ring->Inside.bag), depth(NULL->Inside.bag), NULL IN "
                 "ancestors(@ring, Inside.bag), @ring IN descendants(NULL, Inside.bag)"),
            "3, NULL, NULL, false");
  EXPECT_THAT(Rows(world, "EXPLAIN SELECT id WHERE id IN descendants(@hero, Inside.bag)"),
              HasSubstr("a walk along refs"));

  const auto named = [&](const char* name) { return OrThrow(world.Named(name)); };
  EXPECT_THAT(OrThrow(world.template Descendants<&Inside::bag>(named("bag"))),
              ElementsAre(named("pouch"), named("ring")));
  EXPECT_THAT(OrThrow(world.template Ancestors<&Inside::bag>(named("ring"))),
              ElementsAre(named("pouch"), named("bag"), named("hero")));
  EXPECT_EQ(OrThrow(world.template Depth<&Inside::bag>(named("ring"))), 3);

  EXPECT_FAILS(world.Execute("SELECT depth(Item.weight)"), kInvalidStatement,
               "Item.weight is not one");
  EXPECT_FAILS(world.Execute("SELECT descendants(@hero, Inside.bag)"), kInvalidStatement,
               "id IN descendants(");
  EXPECT_FAILS(world.Execute("SELECT id WHERE id IN descendents(@hero, Inside.bag)"),
               kInvalidStatement, "did you mean descendants?");
}

TYPED_TEST(ConformanceHierarchies, ATypedCallPassesOverAnUnseenComponentButNotADroppedOne) {
  auto& world = this->host.world;
  const Entity hero = OrThrow(world.Spawn());
  const Entity bag = OrThrow(world.Spawn(Inside{hero}));
  EXPECT_THAT(OrThrow(world.template Descendants<&Road::to, &Inside::bag>(hero)), ElementsAre(bag));
  EXPECT_THAT(OrThrow(world.template Ancestors<&Inside::bag, &Road::to>(bag)), ElementsAre(hero));
  EXPECT_EQ(OrThrow(world.template Depth<&Inside::bag, &Road::to>(bag)), 1);
  EXPECT_THAT(OrThrow(world.template Reachable<&Road::from, &Road::to>(bag)), ElementsAre(bag));
  EXPECT_FAILS(world.template Depth<&Road::to>(Entity(9, 1)), kEntityNotFound, "9v1");
  OrThrow(world.Execute("DROP COMPONENT Inside"));
  EXPECT_FAILS(world.template Descendants<&Inside::bag>(hero), kUnknownComponent, "Inside");
  EXPECT_FAILS(world.template LookUp<&Inside::bag>(hero), kUnknownComponent, "Inside");
}

TYPED_TEST(ConformanceHierarchies, ACycleIsRefusedHoweverItIsClosed) {
  auto& world = this->host.world;
  OrThrow(world.Execute(kInventory));
  const Entity bag = OrThrow(world.Named("bag"));
  EXPECT_FAILS(
      world.Set(bag, Inside{OrThrow(world.Named("pouch"))}), kConstraintViolated,
      "Inside.bag is ACYCLIC, but would form the cycle 1v1 (bag) -> 2v1 (pouch) -> 1v1 (bag)");
  EXPECT_FAILS(world.Set(bag, Inside{bag}), kConstraintViolated, "cycle");
  EXPECT_FAILS(world.Execute("ADD Inside {bag: @ring} WHERE id = @hero"), kConstraintViolated,
               "cycle");
  EXPECT_FAILS(world.Execute("UPDATE Inside.bag = CASE id WHEN @rock THEN @ring ELSE @rock END "
                             "WHERE id IN (@ring, @rock)"),
               kConstraintViolated, "(ring) -> 4v1 (rock)");
  // Within a commit there may be one.
  EXPECT_EQ(Rows(world,
                 "UPDATE Inside.bag = @pouch WHERE id = @bag; REQUIRE (SELECT count(*) WHERE id IN "
                 "ancestors(@ring, Inside.bag)) = 2; UPDATE Inside.bag = @hero WHERE id = @pouch; "
                 "SELECT name WHERE depth(Inside.bag) = 2"),
            "'bag' | 'ring'");

  OrThrow(world.Execute("ALTER COMPONENT Item ADD twin ref; UPDATE Item.twin = id"));
  EXPECT_FAILS(world.Execute("SELECT depth(Item.twin)"), kInvalidValue, "the refs form the cycle");
  EXPECT_FAILS(world.Execute("ALTER COMPONENT Item CHANGE twin ref ON DESTROY CLEAR ACYCLIC"),
               kConstraintViolated, "Item.twin is ACYCLIC");
  EXPECT_FAILS(world.Execute("CREATE RESOURCE R (r ref ACYCLIC)"), kInvalidValue,
               "can't be ACYCLIC");
}

TYPED_TEST(ConformanceHierarchies, ADiamondOrACycleInAGraphGivesEachEntityOnce) {
  auto& world = this->host.world;
  std::vector<Entity> towns(5);
  for (Entity& town : towns) town = OrThrow(world.Spawn());
  for (const auto& [from, to] : {std::pair(0, 1), {0, 2}, {1, 3}, {2, 3}, {3, 0}, {4, 0}})
    OrThrow(world.Spawn(Road{towns[from], towns[to]}));
  const auto within = [&](std::optional<std::uint64_t> hops) {
    return OrThrow(world.template Reachable<&Road::from, &Road::to>(towns[0], hops)).size();
  };
  EXPECT_THAT((std::array{within(0), within(1), within(2), within({})}), ElementsAre(1, 3, 4, 4));
  EXPECT_EQ(Rows(world,
                 "SELECT (SELECT count(*) WHERE id IN reachable(outer.id, Road.to, Road.from, 1)) "
                 "WITHOUT Road"),
            "3 | 2 | 2 | 3 | 1");
  EXPECT_FAILS(world.Execute("SELECT id WHERE id IN reachable(@0v1, Road.from, Road.to, -1)"),
               kInvalidValue, "can't be negative");
}

TYPED_TEST(ConformanceHierarchies, SystemsAndWatchesSeeAMoveFarAboveTheirRows) {
  auto& world = this->host.world;
  OrThrow(world.Execute(kInventory));
  OrThrow(world.Execute(R"(
      CREATE COMPONENT Level (n i64); ADD Level WHERE id = @ring;
      CREATE SYSTEM measure { UPDATE Level.n = depth(Inside.bag) })"));
  Watcher watcher =
      OrThrow(world.Watch("SELECT name WITH Level WHERE id IN descendants(@hero, Inside.bag)"));
  EXPECT_EQ(OrThrow(watcher.Next()).enter.size(), 1);
  OrThrow(world.Execute("UPDATE Inside.bag = @rock WHERE id = @pouch"));
  WatchUpdate update;
  while (update.revision < OrThrow(world.Revision())) update = OrThrow(watcher.Next());
  EXPECT_THAT(update.leave, ElementsAre(OrThrow(world.Named("ring"))));
  OrThrow(world.Tick(1));
  EXPECT_EQ(Rows(world, "SELECT Level.n"), "2");
}

}  // namespace
}  // namespace orrery::test

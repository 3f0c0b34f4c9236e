// Where worlds go, worked out on maps alone.

#include "cluster/members/placement.h"

#include <gtest/gtest.h>

#include "cluster/store/shared_store.h"

namespace orrery::test {
namespace {

using server::ClusterMap;
using server::Placement;

class Placing : public testing::Test {
 protected:
  stored::Node& AddNode(const std::string& name) {
    stored::Node& node = map.nodes[name].record;
    node.mutable_id()->set_name(name);
    node.mutable_id()->set_incarnation(++incarnations);
    *node.mutable_level() = server::OwnLevel();
    return node;
  }

  void AddWorlds(int count) {
    while (count-- > 0)
      Apply({std::to_string(map.worlds.size()),
             server::OwnerRecord(*server::OwnerForNewWorld(map, server::OwnLevel()))});
  }

  void Apply(const Placement& placement) {
    const ClusterMap::World* before = map.FindWorld(placement.world);
    ClusterMap::World world = before != nullptr ? *before : ClusterMap::World();
    world.owner = placement.owner.value_or(world.owner);
    world.standby = placement.standby;
    world.standby_written = world.standby.has_node() ? 1 : 0;
    map.worlds[placement.world] = std::make_shared<const ClusterMap::World>(world);
    if (world.standby.takes_over())
      Apply({placement.world, server::OwnerRecord(*map.Living(world.standby.node()))});
  }

  // Gives how many moves the balancing took.
  int Settle() {
    for (int moves = 0; moves < 1000; ++moves) {
      for (auto plan = server::PlanRepairs(map); !plan.empty(); plan = server::PlanRepairs(map)) {
        for (const Placement& placement : plan) Apply(placement);
      }
      const std::optional<Placement> move = server::PlanBalancing(map);
      if (!move.has_value()) return moves;
      Apply(*move);
    }
    throw std::runtime_error("the balancing never ends");
  }

  int Owned(const std::string& node) const {
    return std::ranges::count_if(
        map.worlds, [&](const auto& world) { return world.second->owner.node().name() == node; });
  }

  ClusterMap map;
  std::uint64_t incarnations = 0;
};

TEST_F(Placing, ANodeGetsWorldsInProportionToWhatItHasFree) {
  AddNode("idle");
  AddNode("half").set_memory_ratio(0.5);
  AddNode("full").set_cpu_ratio(1);
  AddWorlds(30);
  EXPECT_EQ(std::tuple(Owned("idle"), Owned("half"), Owned("full")), std::tuple(20, 10, 0));
}

TEST_F(Placing, ADeadOwnersWorldsGoToTheirStandbysAndGetNewOnes) {
  for (const char* name : {"a", "b", "c"}) AddNode(name);
  AddWorlds(12);
  EXPECT_EQ(Settle(), 0);
  const ClusterMap before = map;
  AddNode("a");  // Another run of the same name.
  for (const Placement& placement : server::PlanRepairs(map)) {
    const ClusterMap::World& was = *before.FindWorld(placement.world);
    EXPECT_EQ(placement.owner.has_value() ? placement.owner->node().name() : "",
              was.owner.node().name() == "a" ? was.standby.node().name() : "");
  }
  Settle();
  for (const auto& [name, world] : map.worlds) {
    ASSERT_NE(map.Living(world->standby.node()), nullptr);
    EXPECT_NE(map.Living(world->standby.node()), map.Living(world->owner.node()));
  }
}

TEST_F(Placing, AStandbyThatCannotLoadIsReplacedAndIsNotGivenTheWorld) {
  for (const char* name : {"a", "b", "c"}) AddNode(name);
  AddWorlds(1);
  Settle();
  Placement failing{.world = "0", .standby = map.FindWorld("0")->standby};
  ASSERT_EQ(failing.standby.node().name(), "b");
  failing.standby.set_fails(true);
  Apply(failing);
  EXPECT_EQ(server::PlanRepairs(map).at(0).standby.node().name(), "c");
  map.nodes.erase("a");
  EXPECT_EQ(server::PlanRepairs(map).at(0).owner->node().name(), "c");
}

TEST_F(Placing, ANewNodeGetsItsShareInAsFewMovesAndAPinnedWorldStays) {
  AddNode("a");
  AddWorlds(9);
  Apply({"0", server::OwnerRecord(*map.FindNode("a"), true)});
  AddNode("b");
  AddNode("c");
  EXPECT_EQ(server::PlanBalancing(map, {"b"})->standby.node().name(), "c");
  EXPECT_EQ(Settle(), 6);
  EXPECT_EQ(std::tuple(Owned("a"), Owned("b"), Owned("c")), std::tuple(3, 3, 3));
  EXPECT_EQ(map.FindWorld("0")->owner.node().name(), "a");
}

TEST_F(Placing, InARollingUpgradeWorldsGoToNewerNodesAndNeverBack) {
  AddNode("old");
  AddWorlds(4);
  stored::Level& newer = *AddNode("new").mutable_level();
  newer.set_semantics(newer.semantics() + 1);
  Settle();
  EXPECT_EQ(Owned("new"), 2);
  for (const auto& [name, world] : map.worlds)
    EXPECT_EQ(world->standby.has_node(), world->owner.node().name() == "old");
  map.nodes["new"].record.set_leaving(true);
  Settle();
  map.nodes.erase("new");
  Settle();
  EXPECT_EQ(Owned("old"), 2);
}

}  // namespace
}  // namespace orrery::test

#include "storage/archetype_graph.h"

#include <gmock/gmock.h>

namespace orrery::internal {
namespace {

using testing::ElementsAre;

constexpr ComponentId kA{1};
constexpr ComponentId kB{2};
constexpr ArchetypeId kEmpty = ArchetypeGraph::kEmpty;

TEST(ArchetypeGraph, ASetHasOneArchetype) {
  ArchetypeGraph graph;
  const ArchetypeId both = graph.Of(std::vector{kA, kB});
  const ArchetypeId a = graph.Of(std::vector{kA});
  EXPECT_EQ(graph.Of(std::vector{kA, kB}), both);
  EXPECT_EQ(graph.Of({}), kEmpty);
  EXPECT_THAT(graph.Components(both), ElementsAre(kA, kB));
  EXPECT_TRUE(graph.Contains(both, kB));
  EXPECT_FALSE(graph.Contains(a, kB));
  EXPECT_EQ(graph.size(), 3U);
}

TEST(ArchetypeGraph, CollectLooksOnlyAtArchetypesPastItsCursor) {
  ArchetypeGraph graph;
  const ArchetypeId a = graph.Of(std::vector{kA});
  int looked_at = 0;
  const auto has_a = [&](ArchetypeGraph::Set set) {
    return ++looked_at, !set.empty() && set[0] == kA;
  };
  std::vector<ArchetypeId> found;
  const ArchetypeId cursor = graph.Collect(has_a, 0, found);
  const ArchetypeId both = graph.Of(std::vector{kA, kB});
  looked_at = 0;
  graph.Collect(has_a, cursor, found);
  EXPECT_EQ(looked_at, 1);
  EXPECT_THAT(found, ElementsAre(a, both));
}

TEST(ArchetypeGraph, ResetForgetsAllButLeavesACopyAlone) {
  ArchetypeGraph graph;
  const ArchetypeId a = graph.Of(std::vector{kA});
  ArchetypeGraph copy = graph;
  graph.Reset();
  EXPECT_EQ(graph.size(), 1U);
  EXPECT_THAT(graph.Components(graph.Of(std::vector{kB})), ElementsAre(kB));
  EXPECT_EQ(copy.Of(std::vector{kA}), a);
  EXPECT_THAT(copy.Components(a), ElementsAre(kA));
}

}  // namespace
}  // namespace orrery::internal

#include "orrery/internal/entity_index.h"

#include <gtest/gtest.h>

#include <vector>

namespace orrery::internal {
namespace {

TEST(EntityIndex, ASlotWhoseGenerationRunsOutIsNeverUsedAgain) {
  EntityIndex index(std::numeric_limits<std::uint32_t>::max() - 1);
  std::vector<Entity> handles;
  for (int i = 0; i < 3; ++i) {
    index.PrepareCreate();
    const Entity entity = handles.emplace_back(index.Create({1, 0}));
    for (const Entity old : handles) EXPECT_EQ(static_cast<bool>(index.Find(old)), old == entity);
    index.Destroy(entity, index.PrepareDestroy(entity));
  }
  EXPECT_EQ(handles[1], Entity(0, 0xFFFFFFFF));
  EXPECT_EQ(handles[2].index(), 1U);
  EXPECT_EQ(index.recycled(), 1U);
}

}  // namespace
}  // namespace orrery::internal

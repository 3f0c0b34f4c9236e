#include <gmock/gmock.h>

#include <sstream>

#include "orrery/internal/replay.h"
#include "orrery/world.h"

namespace orrery::test {
namespace {

constexpr std::uint64_t kSlices = 7;

std::vector<std::uint64_t> SlicesOf(const World& world) {
  std::vector<std::uint64_t> digests;
  for (std::uint64_t i = 0; i < kSlices; ++i)
    digests.push_back(internal::DigestContents(world, {i, kSlices}).value);
  return digests;
}

World LargeWorld() {
  World world;
  OrThrow(world.Execute(R"(
      CREATE COMPONENT N (n i32, v f32[5], s string); CREATE COMPONENT Side (x f64) STORAGE sparse;
      CREATE COMPONENT Few (x f64) STORAGE sparse; CREATE RESOURCE R (cells u8[5000]);
      SPAWN 30000 OF N {n: index}, Side; ADD Few WHERE N.n % 1000 = 0)"));
  return world;
}

TEST(Digests, AChangeToAnyValueShowsInExactlyOneSlice) {
  World world = LargeWorld();
  for (const char* change :
       {"UPDATE N.v[4] = 1 WHERE N.n = 29999", "UPDATE N.s = 'a' WHERE N.n = 5000",
        "UPDATE Side.x = 1 WHERE N.n = 29999", "UPDATE Few.x = 1 WHERE N.n = 9000",
        "UPDATE R.cells[4999] = 1"}) {
    const std::vector<std::uint64_t> before = SlicesOf(world);
    OrThrow(world.Execute(change));
    const std::vector<std::uint64_t> after = SlicesOf(world);
    int changed = 0;
    for (std::uint64_t i = 0; i < kSlices; ++i) changed += before[i] != after[i] ? 1 : 0;
    EXPECT_EQ(changed, 1) << change;
  }
  std::stringstream saved;
  OrThrow(world.Save(saved));
  EXPECT_EQ(SlicesOf(OrThrow(World::Load(saved))), SlicesOf(world));
}

TEST(Digests, ASliceCostsItsShare) {
  const auto whole = internal::DigestContents(LargeWorld()).cost;
  EXPECT_LT(internal::DigestContents(LargeWorld(), {0, kSlices}).cost, whole / 3);
  EXPECT_GT(internal::CostOfDigest(LargeWorld()), whole / 2);
}

}  // namespace
}  // namespace orrery::test

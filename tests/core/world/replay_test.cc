#include "orrery/internal/replay.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/outside_facts.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

TEST(Replay, ARecordOfTheFirstReleaseHasItsResultsAndSharesNoPlanWithTodays) {
  World world;
  OrThrow(world.Execute("CREATE COMPONENT N (i i64 = 2, u u64 = 5, big u64); SPAWN N"));
  for (const char* script : {"UPDATE N.big = least(N.i, N.u) * 6000000000000000000",
                             "UPDATE N.big = clamp(N.u, 0, N.i) * 6000000000000000000"}) {
    EXPECT_FAILS(world.Execute(script), kArithmetic, "overflow");
    Batch batch;
    batch.Execute(script);
    internal::ReplayBatch(world, internal::ProgramOf(batch), {}, internal::Semantics::kFormat1);
    EXPECT_EQ(Rows(world, "SELECT N.big"), "12000000000000000000");
    EXPECT_FAILS(world.Execute(script), kArithmetic, "overflow");
  }
}

}  // namespace
}  // namespace orrery::test

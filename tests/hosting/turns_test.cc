// Who waits for whom in a hosted world.

#include <gmock/gmock.h>

#include <future>

#include "hosting/registry.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/interrupt.h"
#include "support/rows.h"

namespace orrery::server {
namespace {

using internal::Catch;

class Turns : public testing::Test {
 protected:
  Registry registry{{.threads = 1}};
  const std::shared_ptr<HostedWorld> world = registry.Find("default", 0);
};

TEST_F(Turns, AReadThatTurnsOutToBeLongHoldsUpNoWriter) {
  std::promise<void> reading;
  std::once_flag once;
  std::atomic<bool> written = false;
  auto read = std::async(std::launch::async, [&] {
    return world->ReadAnySize({}, [&](const Reader& reader) {
      std::call_once(once, [&] { reading.set_value(); });
      while (!written) internal::CheckInterrupt();
      return reader.Revision();
    });
  });
  reading.get_future().wait();
  world->Tick(1, "", {}, {}, {});
  written = true;
  EXPECT_EQ(read.get(), 0);
}

TEST_F(Turns, RunAndPauseGiveUpAtTheirDeadlineAndChangeNothing) {
  const auto while_busy = [&](const std::function<void(const Stop&)>& call) {
    return world->Read({}, [&](const World&) {
      return std::async(
                 std::launch::async,
                 [&] { return Catch([&] { call(Stop::After(std::chrono::milliseconds(20))); }); })
          .get();
    });
  };
  EXPECT_FAILS(while_busy([&](const Stop& stop) { world->Run(100, {}, stop); }), kDeadlineExceeded,
               "deadline");
  EXPECT_FALSE(world->Stats({}).clock.running);
  world->Run(100, {}, {});
  EXPECT_FAILS(while_busy([&](const Stop& stop) { world->Pause(stop); }), kDeadlineExceeded,
               "deadline");
  EXPECT_TRUE(world->Stats({}).clock.running);
}

}  // namespace
}  // namespace orrery::server

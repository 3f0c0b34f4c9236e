// Reads that are followed, message by message.

#include <gmock/gmock.h>

#include <thread>

#include "support/local_server.h"

namespace orrery::server {
namespace {

using namespace std::chrono_literals;

class Following : public testing::Test {
 protected:
  void Execute(const std::string& script) {
    OrThrow(OrThrow(server.Connect().Open("default")).Execute(script));
  }

  void AwaitWatches(std::size_t count) {
    for (int i = 0; i < 6000 && server.meters().watches != count; ++i)
      std::this_thread::sleep_for(10ms);
    EXPECT_EQ(server.meters().watches, count);
  }

  test::LocalServer server{{.max_watches = 2, .threads = 1}};
  test::RawStream stream{server};
};

TEST_F(Following, AReadAnswersAgainOnlyWhenMoreThanItsHeaderDiffers) {
  stream.Send("calls { follow: true describe { world: 'default' } }");
  const v1::Reply first = OrThrow(stream.Receive());
  EXPECT_FALSE(first.last());
  Execute("SPAWN");
  EXPECT_FALSE(stream.Receive(600ms).ok());
  Execute("CREATE COMPONENT New");
  EXPECT_EQ(OrThrow(stream.Receive()).describe().components_size(),
            first.describe().components_size() + 1);
}

TEST_F(Following, WithoutCreditOnlyOneAnswerWaits) {
  stream.Send("calls { follow: true credit: 1 list_worlds {} }");
  OrThrow(stream.Receive());
  for (int i = 0; i < 4; ++i) {
    Execute("SPAWN");
    EXPECT_FALSE(stream.Receive(300ms).ok());
  }
  stream.Send("calls { credit: 10 }");
  EXPECT_LT(OrThrow(stream.Receive()).list_worlds().worlds(0).entities(), 4);
  EXPECT_EQ(OrThrow(stream.Receive()).list_worlds().worlds(0).entities(), 4);
}

TEST_F(Following, ItCountsAsAWatchUntilItIsAbandonedOrItsTimeIsUp) {
  stream.Send(
      "calls { tag: 1 follow: true get_stats { world: 'default' } } calls { tag: 2 follow: true "
      "list_worlds {} }");
  AwaitWatches(2);
  EXPECT_THAT(server.Call("follow: true list_worlds {}").status().message(),
              testing::HasSubstr("--max-watches"));
  stream.Send("calls { tag: 1 abandon: true } calls { tag: 2 abandon: true }");
  AwaitWatches(0);
  EXPECT_EQ(ReasonOf(server.Call("follow: true timeout_ms: 50 list_worlds {}").status()),
            Reason::kDeadlineExceeded);
  AwaitWatches(0);
}

TEST_F(Following, AWriteIsRefusedAndNotDone) {
  EXPECT_EQ(
      ReasonOf(
          server.Call("follow: true execute { world: 'default' statements: 'SPAWN' }").status()),
      Reason::kInvalidRequest);
  EXPECT_EQ(server.ViewOf().Revision(), 0);
}

}  // namespace
}  // namespace orrery::server

// The client, on a network that fails.

#include <csignal>
#include <future>

#include "orrery/client.h"
#include "support/components.h"
#include "support/name_server.h"
#include "support/process.h"
#include "support/proxy.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

using std::chrono::milliseconds;

RemoteWorld Open(const std::string& address, const ClientOptions& options = {}) {
  return OrThrow(OrThrow(Connect(address, options)).Open("default"));
}

class Network : public testing::Test {
 protected:
  void AwaitRevision(std::uint64_t revision) const {
    ASSERT_TRUE(Eventually([&] { return OrThrow(world.Revision()) >= revision; }));
  }

  ServerProcess server;
  Client client = OrThrow(Connect(server.address()));
  RemoteWorld world = OrThrow(client.Open("default"));
};

// The next update that is not just a sign of life.
WatchUpdate NextEntry(Watcher& watcher) {
  WatchUpdate update;
  while (update.enter.size() == 0) update = OrThrow(watcher.Next());
  return update;
}

TEST_F(Network, AWriteWhoseReplyIsLostIsAppliedOnce) {
  Proxy proxy(server.address());
  const RemoteWorld flaky = Open(proxy.address());
  proxy.LoseReplies();
  auto spawned = std::async(std::launch::async, [&] { return flaky.Spawn(Health{}); });
  AwaitRevision(1);
  proxy.Cut();
  EXPECT_EQ(OrThrow(spawned.get()), Entity(0, 1));
  EXPECT_EQ(OrThrow(world.Count()), 1U);
}

TEST_F(Network, APipelineKeepsItsOrderAndOutcomesAcrossABrokenConnection) {
  Proxy proxy(server.address());
  Pipeline pipeline = Open(proxy.address()).OpenPipeline();
  std::vector<Batch> batches(200);
  batches[0].Destroy(Entity(0, 1));  // It would succeed if it were tried again after the others.
  for (std::size_t i = 1; i < batches.size(); ++i) batches[i].Spawn(Health{});
  proxy.LoseReplies();
  OrThrow(pipeline.Send(std::span(batches).first(100)));
  AwaitRevision(99);
  proxy.Cut();
  for (const Batch& batch : std::span(batches).subspan(100)) OrThrow(pipeline.Send(batch));
  EXPECT_FAILS(pipeline.Receive(), kEntityNotFound, "0v1");
  for (std::uint64_t revision = 1; pipeline.pending() > 0; ++revision) {
    ASSERT_EQ(OrThrow(pipeline.Receive()).revision, revision);
  }
  EXPECT_EQ(OrThrow(world.Count()), 199U);
  EXPECT_FAILS(pipeline.Receive(), kInvalidRequest, "no batch is pending");
}

TEST_F(Network, ARepeatThatMeetsANewEpochDoesNotClaimThatNothingWasDone) {
  Proxy proxy(server.address());
  const RemoteWorld flaky = Open(proxy.address());
  proxy.LoseReplies();
  auto spawned = std::async(std::launch::async, [&] { return flaky.Spawn(Health{}); });
  AwaitRevision(1);
  OrThrow(client.Drop("default"));
  OrThrow(client.Create("default"));
  proxy.Cut();
  EXPECT_FAILS(spawned.get(), kOutcomeUnknown, "Open it again");
  EXPECT_FAILS(flaky.Spawn(Health{}), kEpochChanged, "Open it again");
}

TEST_F(Network, ABatchThatOnlyReadsNeverSeesThoseThatWereSentAfterIt) {
  Proxy proxy(server.address());
  Pipeline pipeline = Open(proxy.address()).OpenPipeline();
  std::vector<Batch> batches(4);
  batches[0].Execute("SELECT count(*)");
  batches[1].Spawn();
  batches[1].DryRun();
  batches[2].Spawn();
  batches[3].Execute("SELECT count(*)");
  proxy.LoseReplies();
  OrThrow(pipeline.Send(batches));
  AwaitRevision(1);
  proxy.Cut();
  EXPECT_FAILS(pipeline.Receive(), kConflict, "later ones of its sender");
  EXPECT_FAILS(pipeline.Receive(), kConflict, "later ones of its sender");
  EXPECT_EQ(OrThrow(pipeline.Receive()).revision, 1U);
  EXPECT_EQ(OrThrow(pipeline.Receive()).revision, 1U);
}

TEST_F(Network, ACallToAFrozenServerEndsAtItsDeadline) {
  const RemoteWorld hasty = Open(server.address(), {.timeout = milliseconds(300)});
  server.Signal(SIGSTOP);
  const absl::Status write = hasty.Spawn().status();
  EXPECT_EQ(write.code(), absl::StatusCode::kDeadlineExceeded);
  EXPECT_FAILS(write, kOutcomeUnknown, "may or may not");
  EXPECT_FAILS(hasty.Count(), kDeadlineExceeded, "deadline");
  server.Signal(SIGCONT);
  EXPECT_TRUE(world.Count().ok());
}

TEST_F(Network, TheClientReconnectsAfterAKillAndNeverMistakesAnOldHandle) {
  const RemoteWorld impatient = Open(server.address(), {.reconnect_timeout = milliseconds(200)});
  const Entity old = OrThrow(world.Spawn(Health{}));
  server.Signal(SIGKILL);
  server.Wait();
  EXPECT_FAILS(impatient.Count(), kUnavailable, "can't reach orreryd");
  EXPECT_FAILS(impatient.Spawn(), kUnavailable, "can't reach orreryd");
  EXPECT_FAILS(Connect(server.address()), kUnavailable, server.address());

  const ServerProcess again({}, server.address());
  EXPECT_EQ(OrThrow(world.Count()), 0U);
  EXPECT_EQ(OrThrow(OrThrow(client.Open("default")).Spawn(Health{})), old);
  EXPECT_FAILS(world.Get<Health>(old), kEpochChanged, "restarted");
}

TEST_F(Network, CallsAndWatchesLeaveAFrozenConnectionThoughTheyHaveNoDeadline) {
  Proxy proxy(server.address());
  const RemoteWorld far =
      Open(proxy.address(), {.timeout = {}, .keepalive = std::chrono::seconds(5)});
  Watcher watcher = OrThrow(far.Watch("SELECT id"));
  ASSERT_TRUE(OrThrow(watcher.Next()).reset);
  OrThrow(far.Count());

  proxy.Freeze();
  auto update = std::async(std::launch::async, [&] { return NextEntry(watcher); });
  EXPECT_EQ(OrThrow(far.Spawn()), Entity(0, 1));
  EXPECT_FALSE(update.get().reset) << "the watch began anew instead of resuming";
  EXPECT_EQ(OrThrow(world.Count()), 1U);
}

TEST_F(Network, AfterADeadlineOnAFrozenConnectionTheNextCallTakesANewOne) {
  Proxy proxy(server.address());
  const RemoteWorld far = Open(proxy.address(), {.keepalive = {}});
  proxy.Freeze();
  EXPECT_FAILS(far.Execute("SPAWN", {}, Stop::After(milliseconds(50))), kOutcomeUnknown,
               "without an answer");
  EXPECT_EQ(OrThrow(far.Count()), 0U);
}

TEST_F(Network, AStreamThatAProxyResetsIsOpenedAgainWhateverTheCode) {
  constexpr std::uint8_t kLastCode = 13;
  Proxy proxy(server.address());
  const RemoteWorld far = Open(proxy.address());
  Watcher watcher = OrThrow(far.Watch("SELECT id"));
  ASSERT_TRUE(OrThrow(watcher.Next()).reset);
  for (std::uint8_t code = 0; code <= kLastCode; ++code) {
    SCOPED_TRACE(testing::Message() << "error code " << int{code});
    proxy.ResetStreams(code);  // While it is idle.
    EXPECT_EQ(OrThrow(far.Count()), code);

    proxy.LoseReplies();
    auto spawned = std::async(std::launch::async, [&] { return far.Spawn(); });
    AwaitRevision(code + 1);
    proxy.ResetStreams(code);  // While a write waits for its reply.
    EXPECT_EQ(OrThrow(spawned.get()), Entity(code, 1));
    const WatchUpdate update = NextEntry(watcher);
    EXPECT_FALSE(update.reset);
    EXPECT_EQ(update.enter["id"][0], Entity(code, 1));
  }
}

TEST_F(Network, TheClientFollowsANameToItsNewAddress) {
  NameServer names;
  const std::string port = server.address().substr(server.address().rfind(':') + 1);
  const Client by_name = OrThrow(Connect(names.AddressFor(port)));
  const ServerProcess successor({}, "127.0.0.2:" + port);
  OrThrow(OrThrow(Connect(successor.address())).Create("moved"));

  server.Signal(SIGKILL);
  server.Wait();
  auto opened = std::async(std::launch::async, [&] { return by_name.Open("moved").status(); });
  // So that it has looked the name up once more, and found the old address.
  EXPECT_EQ(opened.wait_for(milliseconds(300)), std::future_status::timeout);
  names.MoveTo(2);
  EXPECT_EQ(opened.get(), absl::OkStatus());
}

}  // namespace
}  // namespace orrery::test

// What happens when a node, etcd or the blob store fails.

#include <csignal>
#include <future>

#include "absl/strings/match.h"

#include "cluster/fixture.h"

namespace orrery::test {
namespace {

TEST(Failover, AfterAKillAllCarriesOnAtTheStandby) {
  TestCluster cluster({.flags = kShortLease});
  const RemoteWorld world = OrThrow(cluster.Connect().Open("default"));
  OrThrow(world.Execute(
      R"(CREATE COMPONENT N (value i64); CREATE RESOURCE Age (ticks i64); CREATE EVENT Step (n i64);
                           CREATE SYSTEM age { UPDATE Age.ticks += 1 })"));
  const Entity handle = OrThrow(world.Execute("SPAWN N {value: 1}"))[0].spawned[0];
  OrThrow(world.Run(20));
  Watcher steps = OrThrow(world.Watch("SELECT Step"));
  const Replica replica = OrThrow(world.Replicate("SELECT N"));
  const WorldInfo before = cluster.Settled("default");
  const std::string script = "UPDATE N.value += 1; EMIT Step {n: 1}";
  const std::uint64_t revision = OrThrow(ExecuteOnce(cluster.address(before.node), script, "once"));

  cluster.Kill(before.node);
  // A plain call waits for the takeover.
  EXPECT_EQ(OrThrow(ExecuteOnce(cluster.address(cluster.Other(before.node, before.standby)), script,
                                "once")),
            revision);
  EXPECT_EQ(cluster.OwnerOf("default"), before.standby);
  OrThrow(world.Execute("UPDATE N.value += 10 WHERE id = $e; EMIT Step {n: 2}", {{"e", handle}}));
  OrThrow(replica.WaitFor(world.LastRevision()));
  EXPECT_EQ(replica.Rows().rows->columns.back().Values<std::int64_t>()[0], 12);
  std::vector<std::int64_t> heard;
  while (heard.size() < 2) {
    const WatchUpdate update = OrThrow(steps.Next());
    std::ranges::copy(update.enter["Step.n"].Values<std::int64_t>(), std::back_inserter(heard));
  }
  EXPECT_THAT(heard, testing::ElementsAre(1, 2));
  const std::string age = Rows(world, "SELECT Age");
  EXPECT_TRUE(Eventually([&] { return Rows(world, "SELECT Age") != age; }));

  // No node has anything on its disk.
  for (const std::string& node : cluster.names()) cluster.Kill(node);
  cluster.Start("fresh");
  const RemoteWorld there = OrThrow(cluster.Through("fresh").Open("default"));
  EXPECT_EQ(Rows(there, "SELECT N"), "12");
}

TEST(Failover, AnOwnerThatWakesPastItsLeaseAnswersNothingFromThePast) {
  TestCluster cluster({.nodes = 2, .flags = kShortLease, .proxies = true});
  const WorldInfo before = cluster.Settled("default");
  const RemoteWorld at_old = OrThrow(cluster.Through(before.node).Open("default"));
  const RemoteWorld at_new = OrThrow(cluster.Through(before.standby).Open("default"));
  OrThrow(at_old.Execute(kCounter));
  // A later watch could be given the snapshot of this one.
  OrThrow(at_old.Watch("SELECT N"));
  cluster.process(before.node).Signal(SIGSTOP);
  // So it can't learn of the takeover before the calls come.
  cluster.HoldEtcd(before.node, true);
  OrThrow(at_new.Execute("UPDATE N.value = 1"));

  cluster.process(before.node).Signal(SIGCONT);
  auto read = std::async([&] { return Rows(at_old, "SELECT N.value > 0"); });
  auto write = std::async([&] { return Rows(at_old, "UPDATE N.value *= 10; SELECT N"); });
  auto watch = std::async([&] { return at_old.Watch("SELECT N.value > 0 AS moved"); });
  EXPECT_EQ(read.wait_for(std::chrono::milliseconds(300)), std::future_status::timeout);
  cluster.HoldEtcd(before.node, false);
  EXPECT_EQ(read.get(), "true");
  EXPECT_EQ(write.get(), "10");
  EXPECT_THAT(Spell(OrThrow(OrThrow(watch.get()).Next()).enter), testing::EndsWith("true"));
  EXPECT_EQ(Rows(at_new, "SELECT N"), "10");
}

TEST(Failover, AnAppendWhoseAnswerIsLostOrLateIsAppliedOnce) {
  TestCluster cluster({.nodes = 2, .flags = kLongLease, .proxies = true});
  const WorldInfo info = cluster.Settled("default");
  const RemoteWorld world = OrThrow(cluster.Through(info.node).Open("default"));
  OrThrow(world.Execute(kCounter));
  cluster.WayToEtcd(info.node).LoseReplies();
  EXPECT_EQ(Rows(world, "UPDATE N.value += 1; SELECT N"), "1");
  cluster.HoldEtcd(info.node, true);
  auto late = std::async([&] { return Rows(world, "UPDATE N.value += 1; SELECT N"); });
  EXPECT_EQ(late.wait_for(std::chrono::milliseconds(1500)), std::future_status::timeout);
  cluster.HoldEtcd(info.node, false);
  EXPECT_EQ(late.get(), "2");
  OrThrow(cluster.Connect().Move("default", info.standby));
  EXPECT_EQ(Rows(world, "SELECT N"), "2");
}

TEST(Failover, TheLogSaysWhoLeftAndWhatWasTakenOver) {
  TestCluster cluster({.nodes = 2, .flags = kShortLease});
  const WorldInfo info = cluster.Settled("default");
  cluster.process(info.standby).AwaitLog("node " + info.node + " is in the cluster");
  cluster.Kill(info.node);
  cluster.process(info.standby).AwaitLog("node " + info.node + " has left");
  cluster.process(info.standby).AwaitLog("this node now serves world default");
}

TEST(Failover, WithoutAQuorumCallsAreRefusedWithTheReasonAndResumeByThemselves) {
  TestCluster cluster({.nodes = 2, .etcd_members = 3});
  const RemoteWorld world = OrThrow(cluster.Connect().Open("default"));
  OrThrow(world.Execute(kCounter));
  OrThrow(world.Run(20));
  cluster.etcd().Kill(0);
  cluster.etcd().Kill(1);
  for (const char* node : {"a", "b"}) cluster.process(node).AwaitLog("takes no calls");
  EXPECT_FAILS(world.Execute("UPDATE N.value += 1"), kUnavailable, "quorum");
  EXPECT_FAILS(world.Count(), kUnavailable, "quorum");
  EXPECT_THAT(RunShell("orrery exec SPAWN", cluster.address("a")).err,
              testing::HasSubstr("quorum"));
  EXPECT_EQ(cluster.Metric("a", "orrery_etcd_reachable"), 0);
  EXPECT_FAILS(cluster.Connect().Health(), kUnavailable, "cut off from etcd");
  EXPECT_EQ(RunShell("orrery health", cluster.address("a")).status, 3);
  cluster.etcd().Start(1);
  EXPECT_TRUE(Eventually([&] { return world.Count().ok(); }));
  EXPECT_EQ(Rows(world, "UPDATE N.value += 1; SELECT N"), "1");
  const std::uint64_t tick = OrThrow(world.Stats()).tick;
  EXPECT_TRUE(Eventually([&] { return OrThrow(world.Stats()).tick > tick; }));
}

TEST(Failover, ANodeWhoseEtcdHasLostDataTakesNoMoreCalls) {
  TestCluster cluster({.nodes = 1});
  const Client client = cluster.Connect();
  const RemoteWorld world = OrThrow(client.Open("default"));
  OrThrow(world.Execute(kCounter));
  cluster.etcd().Wipe(0);
  EXPECT_TRUE(Eventually(
      [&] { return absl::StrContains(world.Count().status().message(), "etcd has lost data"); }));
  EXPECT_FALSE(client.Create("after").ok());
  EXPECT_EQ(cluster.Stop("a"), 0);
}

TEST(Failover, AWorldThatWasMadeAnewWhileItsOwnerWasAwayNeverComesBack) {
  TestCluster cluster({.nodes = 2, .flags = kShortLease});
  const WorldInfo before = cluster.Settled("default");
  const Client other = cluster.Through(before.standby);
  const RemoteWorld old = OrThrow(cluster.Through(before.node).Open("default"));
  OrThrow(old.Execute("SPAWN 5; CREATE SYSTEM more { SPAWN }"));
  OrThrow(old.Run(100));
  cluster.process(before.node).Signal(SIGSTOP);
  OrThrow(other.Drop("default"));
  OrThrow(other.Create("default"));
  cluster.process(before.node).Signal(SIGCONT);
  EXPECT_EQ(OrThrow(OrThrow(cluster.Through(before.node).Open("default")).Count()), 0);
  EXPECT_FAILS(old.Execute("SPAWN"), kEpochChanged, "made anew");
  EXPECT_EQ(cluster.Settled("default").revision, 0);
  Inspector inspector(cluster);
  EXPECT_EQ(inspector.Count("/orrery/logs/"), 1);
}

TEST(Failover, WhileTheBlobStoreFailsOnlyWhatNeedsItWaits) {
  TestCluster cluster({.nodes = 2, .flags = {"--lease", "1m", "--checkpoint-log", "1"}});
  const Client client = cluster.Connect();
  const RemoteWorld small = OrThrow(client.Open("default"));
  const RemoteWorld large = OrThrow(client.Create("large"));
  OrThrow(large.Execute("CREATE COMPONENT T (text string)"));
  const WorldInfo info = cluster.Settled("large");
  cluster.FailBlobs(true);
  auto waiting = std::async([&] {
    return large.Execute("SPAWN T {text: $t}", {{"t", std::string(3 << 20, 'x')}}).status();
  });
  EXPECT_TRUE(Eventually([&] {
    return absl::StrContains(large.Count().status().message(),
                             "waits to store a large write, and the blob store fails");
  }));
  EXPECT_EQ(Rows(small, "SPAWN 2; SELECT count(*)"), "2");
  EXPECT_FAILS(client.Create("new"), kUnavailable, "the blob store fails");
  EXPECT_GT(cluster.Metric(info.node, "orrery_cluster_failed_blob_requests_total"), 0);
  cluster.FailBlobs(false);
  EXPECT_EQ(waiting.get(), absl::OkStatus());
  OrThrow(client.Move("large", info.standby));
  EXPECT_EQ(Rows(large, "SELECT length(T.text)"), "3145728");
}

}  // namespace
}  // namespace orrery::test

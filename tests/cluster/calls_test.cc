// Calls in a cluster in which nothing fails.

#include <sstream>
#include <thread>

#include "cluster/fixture.h"

namespace orrery::test {
namespace {

using testing::HasSubstr;

TEST(ClusterCalls, WorldsAreSpreadAndEachHasAStandbyElsewhere) {
  TestCluster cluster({.flags = kLongLease});
  const Client client = cluster.Connect();
  std::map<std::string, int> owned = {{cluster.OwnerOf("default"), 1}};
  for (const char* name : {"v", "w", "x", "y", "z"}) {
    OrThrow(client.Create(name));
    const WorldInfo info = cluster.Settled(name);
    EXPECT_NE(info.node, info.standby);
    ++owned[info.node];
  }
  EXPECT_THAT(owned, testing::UnorderedElementsAre(std::pair("a", 2), std::pair("b", 2),
                                                   std::pair("c", 2)));
  const Finished shown = RunShell(
      "orrery -o csv cluster | cut -d, -f1,3,4; orrery move z c; orrery -o json worlds | tail -n "
      "1; orrery move z q",
      cluster.Addresses());
  EXPECT_THAT(shown.out, HasSubstr("name,state,worlds\na,up,2\nb,up,2\nc,up,2\nmoved z to c\n"));
  EXPECT_THAT(shown.out, HasSubstr(R"("node": "c")"));
  EXPECT_THAT(shown.err, HasSubstr("no node named q; there are a, b, c"));
  EXPECT_EQ(cluster.Metric("a", "orrery_cluster_nodes"), 3);
}

TEST(ClusterCalls, WorldsAreMadeForkedComparedRestoredAndDroppedThroughAnyNode) {
  TestCluster cluster({.flags = kLongLease});
  const Client a = cluster.Through("a");
  const Client b = cluster.Through("b");
  const Client c = cluster.Through("c");
  OrThrow(a.Create("one", 7));
  const RemoteWorld one = OrThrow(b.Open("one"));
  OrThrow(one.Execute("CREATE COMPONENT N (value f64); SPAWN 100000 OF N {value: random()}"));
  EXPECT_FAILS(c.Create("one"), kAlreadyExists, "already a world named one");
  EXPECT_FAILS(c.Open("onw"), kWorldNotFound, "did you mean one?");

  const RemoteWorld two = OrThrow(c.Fork("one", "two"));
  ASSERT_NE(cluster.OwnerOf("one"), cluster.OwnerOf("two"));
  EXPECT_EQ(OrThrow(two.Hash()), OrThrow(one.Hash()));
  OrThrow(two.Execute("SPAWN 3 OF N"));
  const WorldDiff diff = OrThrow(a.Diff("one", "two"));
  EXPECT_EQ(diff.right.revision, diff.left.revision + 1);

  std::stringstream backup;
  OrThrow(two.Save(backup));
  const RemoteWorld restored = OrThrow(
      cluster.Through(cluster.Other(cluster.OwnerOf("default"))).Restore("default", backup));
  EXPECT_EQ(OrThrow(restored.Hash()), OrThrow(two.Hash()));
  backup.clear();
  EXPECT_FAILS(b.Restore("default", backup.seekg(0)), kAlreadyExists, "default");

  Watcher watcher = OrThrow(one.Watch("SELECT count(*)"));
  OrThrow(c.Drop("one"));
  EXPECT_FAILS(one.Count(), kWorldNotFound, "one");
  absl::Status end;
  while (end.ok()) end = watcher.Next().status();
  EXPECT_FAILS(end, kWorldNotFound, "one");
  OrThrow(a.Create("one"));
  EXPECT_FAILS(one.Execute("SPAWN"), kEpochChanged, "made anew");
}

TEST(ClusterCalls, ARepeatOfACreateOrADropIsKnownOnEveryNode) {
  TestCluster cluster({.nodes = 2, .flags = kLongLease});
  v1::CreateWorldRequest create;
  create.set_world("once");
  create.mutable_retry()->set_request_id("make");
  v1::DropWorldRequest drop;
  drop.set_world("once");
  drop.mutable_retry()->set_request_id("unmake");
  const auto epoch_from = [&](const char* node, const char* method, const auto& request) {
    return OrThrow(CallOnce<v1::WorldResponse>(cluster.address(node), method, request))
        .header()
        .epoch();
  };
  const std::uint64_t epoch = epoch_from("a", "CreateWorld", create);
  EXPECT_EQ(epoch_from("b", "CreateWorld", create), epoch);
  EXPECT_EQ(epoch_from("a", "DropWorld", drop), epoch);
  EXPECT_EQ(epoch_from("b", "DropWorld", drop), epoch);
  EXPECT_EQ(epoch_from("b", "CreateWorld", create), epoch);
  EXPECT_FAILS(cluster.Connect().Open("once"), kWorldNotFound, "once");
}

TEST(ClusterCalls, TheClientGoesToTheOwnerAndFollowsAMoveInTheMiddleOfAPipeline) {
  TestCluster cluster({.flags = kLongLease});
  const std::string first = cluster.OwnerOf("default");
  const std::string given = cluster.Other(first);
  const RemoteWorld world = OrThrow(OrThrow(Connect(cluster.address(given))).Open("default"));
  OrThrow(world.Execute(kCounter));
  Pipeline pipeline = world.OpenPipeline();
  std::uint64_t revision = world.LastRevision();
  // It always has calls in flight.
  const auto goes_direct = [&] {
    const auto forwarded = [&] {
      return cluster.Metric(given, "orrery_cluster_forwarded_calls_total") +
             cluster.Metric(first, "orrery_cluster_forwarded_calls_total");
    };
    const double before = forwarded();
    for (int i = 0; i < 200; ++i) {
      Batch batch;
      batch.Execute("UPDATE N.value += 1");
      OrThrow(pipeline.Send(batch));
      if (pipeline.pending() <= 20) continue;
      EXPECT_EQ(OrThrow(pipeline.Receive()).revision, ++revision);
    }
    return forwarded() == before;
  };
  EXPECT_TRUE(Eventually(goes_direct));
  OrThrow(cluster.Connect().Move("default", cluster.Other(first, given)));
  EXPECT_TRUE(Eventually(goes_direct));
  EXPECT_GT(cluster.Metric(first, "orrery_cluster_forwarded_calls_total"), 0);
}

TEST(ClusterCalls, AReaderThatStallsCostsTheNodeBetweenLittleMemory) {
  TestCluster cluster({.nodes = 2, .flags = kLongLease});
  const std::string between = cluster.Other(cluster.OwnerOf("default"));
  const RemoteWorld world = OrThrow(cluster.Through(between).Open("default"));
  OrThrow(world.Execute("CREATE COMPONENT N (value i64); SPAWN 100000 OF N"));
  cluster.Settled("default");
  const double before = cluster.Metric(between, "orrery_memory_bytes");
  std::size_t rows = 0;
  const RowSink stall_once = [&](std::size_t /*statement*/, const Table& part) {
    if (std::exchange(rows, rows + part.size()) > 0) return absl::OkStatus();
    std::this_thread::sleep_for(std::chrono::seconds(1));
    EXPECT_LT(cluster.Metric(between, "orrery_memory_bytes"), before + 40e6);
    EXPECT_EQ(OrThrow(world.Count()), 100'000);
    return absl::OkStatus();
  };
  OrThrow(world.Query("SELECT repeat('x', 1500) WITH N", {}, stall_once));
  EXPECT_EQ(rows, 100'000);
}

TEST(ClusterCalls, LargeRepliesAndALargeWriteBehindThemAllGetThrough) {
  TestCluster cluster({.nodes = 2, .flags = kLongLease});
  const std::string between = cluster.Other(cluster.OwnerOf("default"));
  OrThrow(ExecuteOnce(cluster.address(between), "CREATE COMPONENT T (text string); SPAWN 40 OF T"));
  v1::SessionRequest calls;
  v1::QueryRequest& query = *calls.add_calls()->mutable_query();
  query.set_world("default");
  query.set_statements("SELECT repeat('x', 900000) WITH T");
  v1::ExecuteRequest& write = *calls.add_calls()->mutable_execute();
  write.set_world("default");
  write.set_statements("SPAWN T {text: $a}; SPAWN T {text: $b || $c}");
  for (const char* name : {"a", "b", "c"})
    (*write.mutable_parameters())[name].set_string_value(std::string(7'000'000, 'y'));
  EXPECT_EQ(CallRaw(cluster.address(between), "Session", {calls.SerializeAsString()}).status,
            absl::OkStatus());
  EXPECT_EQ(OrThrow(OrThrow(cluster.Connect().Open("default")).Count()), 42);
}

TEST(ClusterCalls, MovesAndARollingRestartFailNoCallAndReorderNone) {
  TestCluster cluster({.flags = kLongLease});
  const RemoteWorld world = OrThrow(cluster.Connect().Open("default"));
  OrThrow(world.Execute(
      "CREATE COMPONENT N (value i64, plain i64); SPAWN N; CREATE EVENT Step (n i64)"));
  cluster.Start("door");
  Watcher steps = OrThrow(OrThrow(cluster.Through("door").Open("default")).Watch("SELECT Step"));
  std::atomic<bool> done = false;
  std::int64_t sent = 0;
  std::int64_t plain = 0;
  std::jthread pipelined([&] {
    Pipeline pipeline = world.OpenPipeline();
    while (!done || pipeline.pending() > 0) {
      if (done || pipeline.pending() == 8) {
        ASSERT_EQ(pipeline.Receive().status(), absl::OkStatus());
        continue;
      }
      Batch batch;
      batch.Execute("REQUIRE (SELECT N.value) = $n; UPDATE N.value += 1; EMIT Step {n: $n}",
                    {{"n", sent++}});
      OrThrow(pipeline.Send(batch));
    }
  });
  // It has no request ids, and never tries again.
  std::jthread unary([&] {
    for (; !done; ++plain)
      ASSERT_EQ(ExecuteOnce(cluster.address("door"), "UPDATE N.plain += 1").status(),
                absl::OkStatus());
  });
  for (const char* node : {"b", "door", "c", "a", "b", "c"})
    EXPECT_EQ(cluster.Connect().Move("default", node), absl::OkStatus());
  for (const char* node : {"a", "b", "c"}) {
    EXPECT_EQ(cluster.Connect().Move("default", node), absl::OkStatus());
    EXPECT_EQ(cluster.Stop(node), 0);
    EXPECT_THAT(cluster.process(node).Log(), testing::Not(HasSubstr("warning")));
    cluster.Start(node);
  }
  done = true;
  pipelined.join();
  unary.join();
  EXPECT_EQ(Rows(world, "SELECT N"), absl::StrCat(sent, ", ", plain));
  for (std::int64_t next = 0; next < sent;) {
    const WatchUpdate update = OrThrow(steps.Next());
    ASSERT_FALSE(update.gap);
    for (const std::int64_t n : update.enter["Step.n"].Values<std::int64_t>()) ASSERT_EQ(n, next++);
  }
}

TEST(ClusterCalls, APlainWatchGoesOnThroughMovesToAndFromItsNode) {
  if (RunShell("command -v grpcurl", "").status != 0 && std::getenv("CI") == nullptr)
    GTEST_SKIP() << "grpcurl is not installed";
  TestCluster cluster({.nodes = 2, .flags = kLongLease});
  const Finished run = RunShell(R"sh(set -e
    orrery exec 'CREATE EVENT Step (n i64)' >/dev/null
    exec 3< <(exec grpcurl -plaintext -d '{"world": "default", "select": "SELECT Step.n", "readable": true}' $ORRERY_SERVER orrery.v1.Orrery/Watch)
    trap "kill $!" EXIT
    await() { while read -r -u 3 line; do [[ $line != *$1* ]] || return 0; done; return 1; }
    await reset
    n=7000
    for node in b a b a; do
      orrery move default $node >/dev/null
      orrery exec "EMIT Step {n: $((++n))}" >/dev/null
      await "\"$n\""
    done)sh",
                                cluster.address("a"));
  EXPECT_EQ(run.status, 0) << run.err;
}

}  // namespace
}  // namespace orrery::test

// Three nodes and three members of etcd, all on this machine, with default settings.

#include "support/cluster.h"

#include <atomic>

#include "writers.h"

namespace orrery::bench {
namespace {

using test::TestCluster;
using Seconds = std::chrono::duration<double>;

constexpr char kMoving[] =
    "DROP SYSTEM fill; CREATE SYSTEM move { UPDATE Position += Velocity * dt }";
constexpr double kTickRate = 30;

struct Three {
  explicit Three(std::size_t entities) { FillAtRandom(world, entities); }

  TestCluster cluster{{.etcd_members = 3}};
  const RemoteWorld world = OrThrow(cluster.Connect().Open("default"));
};

// The longest that one client, which writes without pause, waits while `disturb` and a moment pass.
double LongestWait(const RemoteWorld& world, const std::function<void()>& disturb) {
  std::atomic<bool> done = false;
  double longest = 0;
  std::jthread writer([&] {
    for (std::minstd_rand random; !done;)
      longest = std::max(longest, SecondsOf([&] {
                           OrThrow(world.Set(AnyEntity(random), Position{1, 2, 3}));
                         }));
  });
  std::this_thread::sleep_for(Seconds(0.2));
  disturb();
  std::this_thread::sleep_for(Seconds(0.5));
  done = true;
  writer.join();
  return longest;
}

// The worst of five, in a world whose million entities move at 30 Hz.
Times Pause(double target, const std::function<void(TestCluster&, const WorldInfo&)>& disturb) {
  Three three(kEntities);
  OrThrow(three.world.Execute(kMoving));
  OrThrow(three.world.Run(kTickRate));
  double worst = 0;
  for (int round = 0; round < 5; ++round) {
    const WorldInfo info = three.cluster.Settled("default");
    worst = std::max(worst, LongestWait(three.world, [&] { disturb(three.cluster, info); }));
    Check(three.cluster.OwnerOf("default") != info.node &&
          OrThrow(three.world.Count()) == kEntities);
    three.cluster.Kill(info.node);
    three.cluster.Start(info.node);
  }
  return {worst, target};
}

Times Failover() {
  return Pause(5, [](TestCluster& cluster, const WorldInfo& info) { cluster.Kill(info.node); });
}

// To the node that has nothing of the world yet.
Times Handover() {
  return Pause(0.5, [](TestCluster& cluster, const WorldInfo& info) {
    OrThrow(cluster.Connect().Move("default", cluster.Other(info.node, info.standby)));
  });
}

// The same work on a cluster and on one server with a data directory.
Times BesideOneServer(bool direct, const std::function<double(const Writers&)>& work) {
  Three three(kEntities);
  const WorldInfo info = three.cluster.Settled("default");
  const Writers of_cluster(three.cluster.address(three.cluster.Other(info.node, info.standby)),
                           {.direct = direct});
  const test::ScratchDirectory scratch;
  const test::ServerProcess server({"--data-dir", scratch.path()});
  const Writers of_server(server.address());
  FillAtRandom(of_server.world(), kEntities);
  const auto ours = [&] {
    const double seconds = work(of_cluster);
    // The standby must not take the other's time.
    Check(test::Eventually(
        [&] { return three.cluster.Settled("default").standby_lag_revisions == 0U; }));
    return seconds;
  };
  return Alternate(7, ours, [&] { return work(of_server); });
}

double Pipelined(const Writers& writers) {
  return writers.Checked(
      kCommits, [&] { return writers.SecondsToPipeline(kWindows, Writers::Sending::kTogether); });
}

constexpr std::size_t kTrips = 200;

double OneAtATime(const Writers& writers, bool writes) {
  return SecondsOf([&] {
    std::minstd_rand random;
    for (std::size_t i = 0; i < kTrips; ++i)
      OrThrow(writes ? writers.world().Set(AnyEntity(random), Position{1, 2, 3}).status()
                     : writers.world().Get<Position>(AnyEntity(random)).status());
  });
}

constexpr std::size_t kBulkBytes = 100'000;
constexpr std::size_t kBulkCommits = 5 * kClients;

double Bulk(const Writers& writers) {
  return writers.Checked(kBulkCommits, [&] {
    return SecondsOfClients([&](std::size_t /*client*/) {
      for (std::size_t i = 0; i < kBulkCommits / kClients; ++i)
        OrThrow(writers.world().Execute("UPDATE Position.x = length($t) WHERE id = @0v1",
                                        {{"t", std::string(kBulkBytes, 'x')}}));
    });
  });
}

std::vector<RemoteWorld> ManyWorlds(const TestCluster& cluster, std::size_t count) {
  const Client client = cluster.Connect();
  std::vector<RemoteWorld> worlds;
  while (worlds.size() < count) {
    const RemoteWorld& world =
        worlds.emplace_back(OrThrow(client.Create(std::to_string(worlds.size()))));
    FillAtRandom(world, 1000);
    OrThrow(world.Execute(kMoving));
  }
  cluster.Settled(worlds.back().name());
  return worlds;
}

// The period of the slowest. A watcher needs each tick durable before it hears of it.
Times ManyRunning(bool watched) {
  const TestCluster cluster({.etcd_members = 3});
  const std::vector<RemoteWorld> worlds = ManyWorlds(cluster, 200);
  std::vector<Replica> replicas;
  for (const RemoteWorld& world : worlds) {
    if (watched) replicas.push_back(OrThrow(world.Replicate("SELECT Position WHERE id = @0v1")));
    OrThrow(world.Run(kTickRate));
  }
  const auto ticks = [&] {
    std::vector<std::pair<std::uint64_t, Stop::Clock::time_point>> all;
    for (const RemoteWorld& world : worlds)
      all.emplace_back(OrThrow(world.Revision()), Stop::Clock::now());
    return all;
  };
  const auto before = ticks();
  std::this_thread::sleep_for(Seconds(30));
  const auto after = ticks();
  double longest = 0;
  for (std::size_t i = 0; i < worlds.size(); ++i)
    longest = std::max(longest, Seconds(after[i].second - before[i].second).count() /
                                    static_cast<double>(after[i].first - before[i].first));
  return {longest, 1 / kTickRate};
}

constexpr std::size_t kAppendsEach = 100;

// Each commit is a key of its own in etcd.
Times OneWriterEach() {
  const TestCluster cluster({.etcd_members = 3});
  const std::vector<RemoteWorld> worlds = ManyWorlds(cluster, kClients);
  const auto write = [&](bool to_many) {
    return SecondsOfClients([&](std::size_t client) {
      for (std::size_t i = 0; i < kAppendsEach; ++i)
        OrThrow(worlds[to_many ? client : 0].Set(Entity(0, 1), Position{1, 2, 3}));
    });
  };
  return Alternate(
      5, [&] { return write(true); }, [&] { return write(false); });
}

}  // namespace

std::vector<Benchmark> ClusterBenchmarks() {
  const auto beside = [](bool direct, const std::function<double(const Writers&)>& work) {
    return [=] { return BesideOneServer(direct, work); };
  };
  const Unit trip = {"us", 1e6 / kTrips};
  std::vector<Benchmark> rows = {
      {"cluster: wait after kill -9 of an owner", "5 s", 1, Failover},
      {"cluster: wait in a move", "0.5 s", 1, Handover},
      {"cluster: commits, 64 x 40 in flight", "one server", 2, beside(true, Pipelined),
       NanosecondsEach(kCommits)},
      {"cluster: the same, passed on", "one server", kNoTarget, beside(false, Pipelined),
       NanosecondsEach(kCommits)},
      {"cluster: a 30 Hz period in 200 worlds", "1/30 s", 30.0 / 29.5,
       [] { return ManyRunning(false); }},
      {"cluster: the same, each watched", "1/30 s", kNoTarget, [] { return ManyRunning(true); }},
      {"cluster: one Set", "one server", kNoTarget,
       beside(true, [](const Writers& writers) { return OneAtATime(writers, true); }), trip},
      {"cluster: one Get", "one server", kNoTarget,
       beside(true, [](const Writers& writers) { return OneAtATime(writers, false); }), trip},
      {"cluster: a Set in each of 64 worlds",
       "all in one",
       kNoTarget,
       OneWriterEach,
       {"us", 1e6 / kClients / kAppendsEach}},
      {"cluster: a byte in commits of 100 KB", "one server", kNoTarget, beside(true, Bulk),
       NanosecondsEach(kBulkCommits * kBulkBytes)},
  };
  for (Benchmark& row : rows) row.run = IfInstalled("etcd", row.run);
  return rows;
}

}  // namespace orrery::bench

// What a durable orreryd spends on thousands of clients that are mostly idle.

#include <sys/resource.h>

#include <algorithm>
#include <future>
#include <thread>

#include "bench.h"
#include "orrery/client.h"
#include "support/process.h"

namespace orrery::bench {
namespace {

struct IdleCost {
  double share_of_core;  // With only the watches.
  double threads;        // The most, once the worlds run too.
};

IdleCost MeasureIdleCost() {
  constexpr std::size_t kConnections = 4000;
  constexpr std::size_t kWorlds = 1000;
  // So long that it has a few pings and heartbeats of each connection.
  constexpr std::chrono::duration<double> kIdleFor = std::chrono::seconds(40);
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  const test::ScratchDirectory scratch;
  const test::ServerProcess server({"--data-dir", scratch.path()});
  const Client client = OrThrow(Connect(server.address()));
  const RemoteWorld watched = OrThrow(client.Open("default"));
  OrThrow(watched.SpawnMany(std::vector<Position>(100)));
  std::vector<Watcher> watchers;
  while (watchers.size() < kConnections) {
    const RemoteWorld world = OrThrow(OrThrow(Connect(server.address())).Open("default"));
    Check(OrThrow(watchers.emplace_back(OrThrow(world.Watch("SELECT Position"))).Next()).reset);
  }
  // gRPC reads the pings of all these connections only while some thread waits in it, as one would
  // in each of so many programs.
  const std::jthread listener([&watcher = watchers.front()](const std::stop_token& stop) {
    while (!stop.stop_requested()) OrThrow(watcher.Next());
  });
  const double before = server.ProcessorSeconds();
  std::this_thread::sleep_for(kIdleFor);
  IdleCost cost{(server.ProcessorSeconds() - before) / kIdleFor.count(), 0};

  for (std::size_t i = 0; i < kWorlds; ++i) {
    const RemoteWorld world = OrThrow(client.Create(std::to_string(i)));
    OrThrow(world.Execute(
        "CREATE COMPONENT C (n i64); SPAWN 100 OF C; CREATE SYSTEM s { UPDATE C.n = tick }"));
    OrThrow(world.Run(2));
  }
  for (int look = 0; look < 100; ++look) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    cost.threads = std::max(cost.threads, static_cast<double>(server.Status("Threads")));
  }
  Check(OrThrow(watched.Stats()).watches.watchers == kConnections);
  for (const WorldInfo& world : OrThrow(client.Worlds()))
    Check(world.name == "default" || world.tick >= 19);
  return cost;
}

}  // namespace

std::vector<Benchmark> CrowdBenchmarks() {
  const auto cost = std::async(std::launch::deferred, MeasureIdleCost).share();
  return {{"crowd: 4,000 idle watches",
           "one core",
           0.05,
           [=] {
             return Times{cost.get().share_of_core, 1};
           },
           {"%", 100}},
          {"crowd: threads, with 1,000 worlds at 2 Hz",
           "40",
           1,
           [=] {
             return Times{cost.get().threads, 40};
           },
           {"", 1}}};
}

}  // namespace orrery::bench

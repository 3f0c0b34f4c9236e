// An orreryd that keeps its worlds in the temporary directory.

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "bench.h"
#include "orrery/client.h"
#include "peers/redis.h"
#include "support/process.h"

namespace orrery::bench {
namespace {

using test::ScratchDirectory;
using test::ServerProcess;

RemoteWorld Open(const ServerProcess& server) {
  return OrThrow(OrThrow(Connect(server.address())).Open("default"));
}

// Leaves a world of so many entities, with random values, as a clean stop does.
void FillDirectory(const std::string& directory, std::size_t entities) {
  ServerProcess server({"--data-dir", directory});
  const RemoteWorld world = Open(server);
  OrThrow(world.Register<Position>());
  OrThrow(world.Register<Velocity>());
  OrThrow(world.Execute(
      "CREATE SYSTEM fill { SPAWN $n OF Position {x: random(), y: random(), z: random()},"
      "Velocity {x: random(), y: random(), z: random()} }",
      {{"n", entities}}));
  OrThrow(world.Tick(1));
  server.Signal(SIGTERM);
  Check(server.Wait() == 0);
}

Times Commits() {
  constexpr std::size_t kClients = 64;
  constexpr std::size_t kInFlight = 40;
  constexpr std::size_t kWindows = 50;
  const ScratchDirectory scratch;
  FillDirectory(scratch.path() + "/orrery", kEntities);
  const ServerProcess server({"--data-dir", scratch.path() + "/orrery"});
  std::vector<RemoteWorld> worlds;
  while (worlds.size() < kClients) worlds.push_back(Open(server));
  const auto send = [&](std::size_t client) {
    std::minstd_rand random(std::random_device{}());
    Pipeline pipeline = worlds[client].OpenPipeline();
    for (std::size_t window = 0; window < kWindows; ++window) {
      std::vector<Batch> batches(kInFlight);
      for (Batch& batch : batches) batch.Set(Entity(random() % kEntities, 1), Position{1, 2, 3});
      OrThrow(pipeline.Send(batches));
      while (pipeline.pending() > 0) OrThrow(pipeline.Receive());
    }
  };

  const Redis redis("--appendonly yes --appendfsync always");
  return Alternate(
      7,
      [&] {
        const std::uint64_t before = OrThrow(worlds[0].Revision());
        const double seconds = SecondsOf([&] {
          std::vector<std::jthread> clients;
          while (clients.size() < kClients) clients.emplace_back(send, clients.size());
        });
        Check(OrThrow(worlds[0].Revision()) == before + kClients * kInFlight * kWindows);
        return seconds;
      },
      [&] {
        return redis.SecondsToSet(kClients * kInFlight * kWindows, kEntities, kClients, kInFlight);
      });
}

// Until it has answered a count of the entities.
double SecondsToStart(const std::string& directory, std::size_t entities) {
  std::optional<ServerProcess> server;
  return SecondsOf([&] {
    Check(
        OrThrow(Open(server.emplace(std::vector<std::string>{"--data-dir", directory})).Count()) ==
        entities);
  });
}

Times StartWithOneMillion() {
  const ScratchDirectory scratch;
  FillDirectory(scratch.path(), kEntities);
  return Alternate(
      7, [&] { return SecondsToStart(scratch.path(), kEntities); }, [] { return 1.0; });
}

Times StartWithTenMillion() {
  const ScratchDirectory large;
  const ScratchDirectory small;
  FillDirectory(large.path(), 10 * kEntities);
  FillDirectory(small.path(), kEntities);
  return Alternate(
      7, [&] { return SecondsToStart(large.path(), 10 * kEntities); },
      [&] { return SecondsToStart(small.path(), kEntities); });
}

bool IsCheckpointing(const std::string& directory) {
  const std::filesystem::directory_iterator files(directory + "/worlds/default");
  return std::any_of(begin(files), end(files),
                     [](const auto& file) { return file.path().extension() == ".tmp"; });
}

// Eight clients, each with one write in flight. Their writes set off one checkpoint after each
// start.
Times WritersDuringACheckpoint() {
  constexpr std::size_t kWriters = 8;
  const ScratchDirectory scratch;
  FillDirectory(scratch.path(), 10 * kEntities);
  std::array<std::array<std::vector<double>, 2>, kWriters>
      latencies;  // Outside one, and during it.
  for (int round = 0; round < 3; ++round) {
    const ServerProcess server({"--data-dir", scratch.path(), "--checkpoint-replay", "200ms"});
    std::atomic<bool> during = false;
    std::vector<std::jthread> writers;
    while (writers.size() < kWriters) {
      writers.emplace_back([&, writer = writers.size()](const std::stop_token& stop) {
        const RemoteWorld world = Open(server);
        for (std::minstd_rand random(writer + 1); !stop.stop_requested();) {
          const bool at_first = during;
          const double seconds = SecondsOf([&] {
            OrThrow(world.Set(Entity(random() % (10 * kEntities), 1), Position{1, 2, 3}));
          });
          latencies[writer][at_first || during ? 1 : 0].push_back(seconds);
        }
      });
    }
    for (int polls_during = 0; polls_during < 20 || during; polls_during += during ? 1 : 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      during = IsCheckpointing(scratch.path());
    }
  }
  const auto p99 = [&](std::size_t phase) {
    std::vector<double> all;
    for (const auto& writer : latencies)
      all.insert(all.end(), writer[phase].begin(), writer[phase].end());
    return Percentile(all, 99);
  };
  return {p99(1), p99(0)};
}

}  // namespace

std::vector<Benchmark> DurableBenchmarks() {
  return {{"durable: 128K commits, 64 x 40 in flight", "Redis, fsync always", 1,
           IfInstalled("redis-server", Commits)},
          {"durable: start", "one second", 1, StartWithOneMillion},
          {"durable: start with 10M", "1M", 10, StartWithTenMillion},
          {"durable: p99 in a checkpoint of 10M", "outside one", 2, WritersDuringACheckpoint}};
}

}  // namespace orrery::bench

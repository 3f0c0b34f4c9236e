// An orreryd that keeps its worlds in the temporary directory.

#include <algorithm>
#include <atomic>
#include <csignal>
#include <deque>
#include <filesystem>
#include <random>
#include <thread>

#include "bench.h"
#include "orrery/client.h"
#include "peers/bare_service.h"
#include "peers/redis.h"
#include "support/process.h"
#include "writers.h"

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
  FillAtRandom(Open(server), entities);
  server.Signal(SIGTERM);
  Check(server.Wait() == 0);
}

// A server with a world of a million, and its writers.
struct ServerWithWriters {
  static std::vector<std::string> FlagsFor(const std::string& directory) {
    FillDirectory(directory, kEntities);
    return {"--data-dir", directory};
  }

  const ScratchDirectory scratch;
  const ServerProcess server{FlagsFor(scratch.path())};
  const Writers writers{server.address()};
};

void FillWithTransfer(Batch& batch, std::minstd_rand& random) {
  batch.Call("pay", AnyEntity(random), AnyEntity(random), 1);
}

Times Commits(Writers::Sending sending) {
  const ServerWithWriters served;
  const Writers& writers = served.writers;
  const Redis redis("--appendonly yes --appendfsync always");
  return Alternate(
      7,
      [&] {
        return writers.Checked(kCommits,
                               [&] { return writers.SecondsToPipeline(kWindows, sending); });
      },
      [&] { return redis.SecondsToSet(kCommits, kEntities, kClients, kInFlight); });
}

constexpr std::size_t kSingleCommitsEach = 200;

Times SingleCommits() {
  const ServerWithWriters served;
  const Writers& writers = served.writers;
  const auto server = std::make_shared<BareServer>();
  std::deque<BareStream> streams;
  while (streams.size() < kClients) streams.emplace_back(server);
  const auto trade = [&](std::size_t client) {
    for (std::size_t i = 0; i < kSingleCommitsEach; ++i)
      streams[client].Trade(sizeof(Entity) + sizeof(Position), sizeof(std::uint64_t));
  };
  return Alternate(
      7,
      [&] {
        return writers.Checked(kClients * kSingleCommitsEach,
                               [&] { return writers.SecondsToSet(kSingleCommitsEach); });
      },
      [&] { return SecondsOfClients(trade); });
}

Times Transfers(bool pipelined) {
  const ServerWithWriters served;
  const Writers& writers = served.writers;
  OrThrow(writers.world().Execute(R"(
    CREATE COMPONENT Account (gold i64 = 1000000); ADD Account WITH Position;
    CREATE PROCEDURE pay($from entity, $to entity, $gold i64) {
      REQUIRE $gold > 0 AND $from->Account.gold >= $gold ELSE 'too poor';
      UPDATE $from->Account.gold -= $gold, $to->Account.gold += $gold;
      SELECT $from->Account.gold AS rest;
    })"));
  const auto seconds = [&](bool transfers) {
    return writers.Checked(pipelined ? kCommits : kClients * kSingleCommitsEach, [&] {
      if (pipelined)
        return writers.SecondsToPipeline(kWindows, Writers::Sending::kOneByOne,
                                         transfers ? FillWithTransfer : FillWithSet);
      return transfers ? writers.SecondsToTransfer(kSingleCommitsEach)
                       : writers.SecondsToSet(kSingleCommitsEach);
    });
  };
  return Alternate(
      7, [&] { return seconds(true); }, [&] { return seconds(false); });
}

// The world that they write to moves 10,000 other entities at each tick.
Times TicksBesideWriters() {
  constexpr double kRate = 60;
  const ServerWithWriters served;
  const Writers& writers = served.writers;
  const RemoteWorld& world = writers.world();
  OrThrow(
      world.Execute("DROP SYSTEM fill; CREATE COMPONENT Drift (x f32); SPAWN 10000 OF Drift;"
                    "CREATE SYSTEM drift { UPDATE Drift.x = Drift.x + dt }"));
  OrThrow(world.Run(kRate));
  std::uint64_t ticks = 0;
  const double seconds = SecondsOf([&] {
    const std::uint64_t before = OrThrow(world.Stats()).tick;
    for (double written = 0; written < 5;)
      written += writers.SecondsToPipeline(4 * kWindows, Writers::Sending::kTogether);
    ticks = OrThrow(world.Stats()).tick - before;
  });
  return {seconds / static_cast<double>(ticks), 1 / kRate};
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
  using enum Writers::Sending;
  const Unit each = {"us", 1e6 / kCommits};
  return {{"durable: commits, 64 x 40 in flight", "Redis, fsync always", 1,
           IfInstalled("redis-server", [] { return Commits(kTogether); }), each},
          {"durable: commits, a Send for each", "Redis, fsync always", 1 / 0.6,
           IfInstalled("redis-server", [] { return Commits(kOneByOne); }), each},
          {"durable: commits, 64 x 1 in flight",
           "bare round trips",
           1 / 0.8,
           SingleCommits,
           {"us", 1e6 / (kClients * kSingleCommitsEach)}},
          {"durable: transfers, 64 x 1 in flight",
           "single Sets",
           2,
           [] { return Transfers(false); },
           {"us", 1e6 / (kClients * kSingleCommitsEach)}},
          {"durable: transfers, a Send for each", "single Sets", 2, [] { return Transfers(true); },
           each},
          {"durable: a 60 Hz period beside 64 writers", "1/60 s", 60.0 / 59, TicksBesideWriters},
          {"durable: start", "one second", 1, StartWithOneMillion},
          {"durable: start with 10M", "1M", 10, StartWithTenMillion},
          {"durable: p99 in a checkpoint of 10M", "outside one", 2, WritersDuringACheckpoint}};
}

}  // namespace orrery::bench

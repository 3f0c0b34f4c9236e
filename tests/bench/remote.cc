// An orreryd in memory, on loopback.

#include <iostream>
#include <random>

#include "contender.h"
#include "orrery/client.h"
#include "peers/bare_service.h"
#include "peers/redis.h"

namespace orrery::bench {
namespace {

constexpr std::size_t kValueBytes = sizeof(Position) + sizeof(Velocity);
constexpr std::size_t kRoundTrips = 500;
constexpr std::size_t kSets = 200'000;

struct Served {
  explicit Served(std::size_t count)
      : arrays(count), entities(OrThrow(world.SpawnMany(arrays.positions, arrays.velocities))) {}

  RemoteWorld Open() const { return OrThrow(OrThrow(Connect(server.address())).Open("default")); }
  std::size_t Any() { return random() % entities.size(); }

  void GetOne() {
    const std::size_t i = Any();
    Check(OrThrow(world.Get<Position>(entities[i])) == arrays.positions[i]);
  }

  const test::ServerProcess server;
  const RemoteWorld world = Open();
  const Arrays arrays;
  const std::vector<Entity> entities;
  std::minstd_rand random;
};

Times RoundTrips(std::size_t entities, const std::function<void(Served&)>& call) {
  Served served(entities);
  BareStream bare;
  return Race(
      [&] {
        for (std::size_t i = 0; i < kRoundTrips; ++i) call(served);
      },
      [&] {
        for (std::size_t i = 0; i < kRoundTrips; ++i) bare.Trade(sizeof(Entity), sizeof(Position));
      });
}

void SetOne(Served& served) {
  Check(OrThrow(served.world.Set(served.entities[served.Any()], Position{1, 2, 3})) ==
        SetResult::kUpdated);
}

// One client on each side, which waits for each 1,000.
Times BatchesOfSets(std::size_t entities) {
  constexpr std::size_t kBatch = 1000;
  Served served(entities);
  const Redis redis;
  redis.SecondsToSet(2 * std::min(entities, kEntities), entities, 1, kBatch);
  std::vector<Entity> targets(kSets);
  for (Entity& target : targets) target = served.entities[served.Any()];
  const auto send = [&] {
    for (std::size_t sent = 0; sent < kSets; sent += kBatch) {
      Batch batch;
      for (const Entity e : std::span(targets).subspan(sent, kBatch))
        batch.Set(e, Position{1, 2, 3});
      Check(OrThrow(served.world.Apply(batch)).added == 0);
    }
    Check(OrThrow(served.world.Get<Position>(targets.back())) == Position{1, 2, 3});
  };
  return Alternate(
      7, [&] { return SecondsOf(send); },
      [&] { return redis.SecondsToSet(kSets, entities, 1, kBatch); });
}

// `read` gives the checksum of all positions, and must ask for the velocities too.
Times ReadAll(std::size_t entities, const std::function<std::uint32_t(const RemoteWorld&)>& read) {
  const Served served(entities);
  std::uint32_t expected = 0;
  for (const Position& p : served.arrays.positions) expected += Checksum(p);
  BareStream bare;
  return Race([&] { Check(read(served.world) == expected); },
              [&] { bare.Trade(1, entities * (sizeof(Entity) + kValueBytes)); });
}

std::uint32_t ReadByEach(const RemoteWorld& world) {
  std::uint32_t sum = 0;
  OrThrow(world.Each([&](const Position& p, const Velocity& /*v*/) { sum += Checksum(p); }));
  return sum;
}

std::uint32_t ReadBySelect(const RemoteWorld& world) {
  std::uint32_t sum = 0;
  OrThrow(world.Query("SELECT id, Position, Velocity", {}, [&](std::size_t, const Table& part) {
    const auto x = part["Position.x"].Values<float>();
    const auto z = part["Position.z"].Values<float>();
    for (std::size_t i = 0; i < x.size(); ++i) sum += Checksum(Position{x[i], 0, z[i]});
    return absl::OkStatus();
  }));
  return sum;
}

Times SpawnMany(std::size_t entities) {
  const Arrays arrays(entities);
  const test::ServerProcess server;
  const RemoteWorld remote = OrThrow(OrThrow(Connect(server.address())).Open("default"));
  BareStream bare;
  const auto spawn = [&](auto& world) {
    Check(OrThrow(world.SpawnMany(arrays.positions, arrays.velocities)).size() == entities);
  };
  return Alternate(
      entities > kEntities ? 5 : 11,
      [&] {
        OrThrow(remote.Reset());
        return SecondsOf([&] { spawn(remote); });
      },
      [&] {
        GiveBackMemory();
        World world;
        return SecondsOf([&] {
          bare.Trade(entities * kValueBytes, entities * sizeof(Entity));
          spawn(world);
        });
      });
}

Times ReadsBesideAScan(std::size_t entities) {
  Served served(entities);
  const auto p99 = [&] {
    std::vector<double> seconds(2000);
    for (double& one : seconds) one = SecondsOf([&] { served.GetOne(); });
    return Percentile(seconds, 99);
  };
  return Alternate(
      7,
      [&] {
        const test::ServerProcess scanner(
            test::ServerProcess::Command{{"/proc/self/exe", "--scan", served.server.address()}});
        return p99();
      },
      p99);
}

}  // namespace

void ScanWithoutPause(const std::string& address) {
  const RemoteWorld world = OrThrow(OrThrow(Connect(address)).Open("default"));
  std::cout << "listening on " << address << std::endl;  // That is how it is known to have started.
  while (true) ReadByEach(world);
}

std::vector<Benchmark> RemoteBenchmarks(std::size_t n) {
  const Unit trip = {"us", 1e6 / kRoundTrips};
  return {
      {"remote: one Get", "a bare round trip", 1.2, [=] { return RoundTrips(n, &Served::GetOne); },
       trip},
      {"remote: one Set", "a bare round trip", 1.2, [=] { return RoundTrips(n, SetOne); }, trip},
      {"remote: batches of 1,000 Sets", "Redis, pipelined", 0.125,
       IfInstalled("redis-server", [=] { return BatchesOfSets(n); }), NanosecondsEach(kSets)},
      {"remote: read all rows by Each", "a bare stream", 1.3,
       [=] { return ReadAll(n, ReadByEach); }},
      {"remote: read all rows by SELECT", "a bare stream", 1.3,
       [=] { return ReadAll(n, ReadBySelect); }},
      {"remote: SpawnMany", "bare stream + embedded", 2, [=] { return SpawnMany(n); }},
      {"remote: p99 of a Get beside a scan", "idle", 3, [=] { return ReadsBesideAScan(n); },
       kMicroseconds},
  };
}

}  // namespace orrery::bench

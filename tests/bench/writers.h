#pragma once

#include <random>
#include <thread>

#include "bench.h"
#include "orrery/client.h"

namespace orrery::bench {

// With random positions and velocities.
inline void FillAtRandom(const RemoteWorld& world, std::size_t entities) {
  OrThrow(world.Register<Position>());
  OrThrow(world.Register<Velocity>());
  OrThrow(world.Execute(
      "CREATE SYSTEM fill { SPAWN $n OF Position {x: random(), y: random(), z: random()},"
      "Velocity {x: random(), y: random(), z: random()} }",
      {{"n", entities}}));
  OrThrow(world.Tick(1));
}

inline constexpr std::size_t kClients = 64;
inline constexpr std::size_t kInFlight = 40;
inline constexpr std::size_t kWindows = 100;
inline constexpr std::size_t kCommits = kClients * kInFlight * kWindows;

inline double SecondsOfClients(const std::function<void(std::size_t)>& client) {
  return SecondsOf([&] {
    std::vector<std::jthread> clients;
    while (clients.size() < kClients) clients.emplace_back(client, clients.size());
  });
}

inline Entity AnyEntity(std::minstd_rand& random) { return Entity(random() % kEntities, 1); }

using BatchFiller = void (*)(Batch& batch, std::minstd_rand& random);
inline void FillWithSet(Batch& batch, std::minstd_rand& random) {
  batch.Set(AnyEntity(random), Position{1, 2, 3});
}

// Clients of one world, each with a connection of its own.
class Writers {
 public:
  enum class Sending { kTogether, kOneByOne };

  explicit Writers(const std::string& address, const ClientOptions& options = {}) {
    while (worlds_.size() < kClients)
      worlds_.push_back(OrThrow(OrThrow(Connect(address, options)).Open("default")));
  }

  const RemoteWorld& world() const { return worlds_[0]; }

  // Each sends so many windows of commits, and waits for each window, as redis-benchmark does.
  double SecondsToPipeline(std::size_t windows, Sending sending,
                           BatchFiller fill = FillWithSet) const {
    return SecondsOfClients([&](std::size_t client) {
      std::minstd_rand random(std::random_device{}());
      Pipeline pipeline = worlds_[client].OpenPipeline();
      for (std::size_t window = 0; window < windows; ++window) {
        if (sending == Sending::kTogether) {
          std::vector<Batch> batches(kInFlight);
          for (Batch& batch : batches) fill(batch, random);
          OrThrow(pipeline.Send(batches));
        }
        while (pipeline.pending() < kInFlight) {
          Batch batch;
          fill(batch, random);
          OrThrow(pipeline.Send(batch));
        }
        while (pipeline.pending() > 0) Check(OrThrow(pipeline.Receive()).added == 0);
      }
    });
  }

  double SecondsToSet(std::size_t each) const {
    return SecondsOfClients([&](std::size_t client) {
      std::minstd_rand random(std::random_device{}());
      for (std::size_t i = 0; i < each; ++i)
        OrThrow(worlds_[client].Set(AnyEntity(random), Position{1, 2, 3}));
    });
  }

  double SecondsToTransfer(std::size_t each) const {
    return SecondsOfClients([&](std::size_t client) {
      std::minstd_rand random(std::random_device{}());
      for (std::size_t i = 0; i < each; ++i)
        OrThrow(worlds_[client].Call("pay", AnyEntity(random), AnyEntity(random), 1));
    });
  }

  double Checked(std::size_t commits, const std::function<double()>& work) const {
    const std::uint64_t before = OrThrow(world().Revision());
    const double seconds = work();
    Check(OrThrow(world().Revision()) == before + commits);
    return seconds;
  }

 private:
  std::vector<RemoteWorld> worlds_;
};

}  // namespace orrery::bench

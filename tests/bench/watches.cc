// Watches of an orreryd that keeps its worlds in memory, and a world that its program hosts.

#include <algorithm>
#include <thread>

#include "bench.h"
#include "orrery/client.h"
#include "orrery/server.h"
#include "support/process.h"

namespace orrery::bench {
namespace {

using namespace std::chrono_literals;
using test::ServerProcess;
using Clock = Stop::Clock;

constexpr auto kTickPeriod = std::chrono::nanoseconds(1s) / 60;

RemoteWorld Open(const ServerProcess& server) {
  return OrThrow(OrThrow(Connect(server.address())).Open("default"));
}

RemoteWorld Fill(const ServerProcess& server, std::size_t entities) {
  RemoteWorld world = Open(server);
  OrThrow(world.Register<Position>());
  OrThrow(world.Register<Velocity>());
  OrThrow(
      world.Execute("SPAWN $n OF Position {x: random() * 4000, y: random() * 4000}, Velocity {x: "
                    "1, y: 1, z: index % 100}",
                    {{"n", entities}}));
  return world;
}

double Percentile(std::vector<double> values, std::size_t percent) {
  std::sort(values.begin(), values.end());
  return values.at(values.size() * percent / 100);
}

class OneRow {
 public:
  explicit OneRow(std::size_t entities)
      : entities_(entities),
        world_(Fill(server_, entities)),
        watcher_(OrThrow(world_.Watch("SELECT Position"))) {
    Check(OrThrow(watcher_.Next()).enter.size() == entities);
  }

  // From before the write is sent until the watcher has it.
  double Seconds() {
    std::this_thread::sleep_for(3ms);
    const Entity entity(++writes_ * 7919 % entities_, 1);
    return SecondsOf([&] {
      OrThrow(world_.Set(entity, Position{-1, -1, static_cast<float>(writes_)}));
      WatchUpdate update;
      while (update.empty()) update = OrThrow(watcher_.Next());
      Check(update.change.size() == 1);
    });
  }

 private:
  ServerProcess server_;
  std::size_t entities_;
  RemoteWorld world_;
  Watcher watcher_;
  std::size_t writes_ = 0;
};

Times OneChangedRow() {
  OneRow large(kEntities);
  OneRow small(10'000);
  return Alternate(
      201, [&] { return large.Seconds(); }, [&] { return small.Seconds(); });
}

struct Crowd {
  double p99_lag;  // From when a tick is sent until a watcher has it or a later one.
  double tick;     // The median, as its caller sees it.
};

// Each tick moves 1,000 of 100,000 entities, on every page, and the 200 centres.
Crowd Follow(std::size_t watchers, bool own_centres) {
  constexpr std::size_t kTicks = 300;
  const ServerProcess server;
  const RemoteWorld world = Fill(server, 100'000);
  const std::vector<Entity> centres = OrThrow(world.Execute(R"(
      CREATE COMPONENT Player;
      CREATE SYSTEM move { UPDATE Position.x = Position.x + Velocity.x WHERE Velocity.z = tick % 100 };
      CREATE SYSTEM walk { UPDATE Position.y = Position.y + 1 WITH Player };
      SPAWN $n OF Player, Position {x: 200 + random() * 3000, y: 200 + random() * 3000})",
                                                            {{"n", own_centres ? 200 : 0}}))
                                          .back()
                                          .spawned;
  const std::uint64_t first = OrThrow(world.Revision());

  std::vector<std::vector<Clock::time_point>> arrived(watchers);
  std::vector<std::jthread> threads;
  for (std::size_t i = 0; i < watchers; ++i) {
    Watcher watcher =
        OrThrow(own_centres ? Open(server).Watch(
                                  "SELECT Position WHERE distance(Position, $me->Position) < 100",
                                  {{"me", centres[i]}})
                            : Open(server).Watch("SELECT Position"));
    threads.emplace_back([&times = arrived[i], first, watcher = std::move(watcher)]() mutable {
      while (times.size() < kTicks) {
        const std::uint64_t revision = OrThrow(watcher.Next()).revision;
        times.resize(revision - first, Clock::now());
      }
    });
  }
  std::vector<Clock::time_point> sent;
  std::vector<double> ticks;
  for (Clock::time_point due = Clock::now(); sent.size() < kTicks;) {
    std::this_thread::sleep_until(due += kTickPeriod);
    sent.push_back(Clock::now());
    ticks.push_back(SecondsOf([&] { OrThrow(world.Tick(1)); }));
  }
  threads.clear();

  std::vector<double> lags = {0};
  for (const auto& times : arrived) {
    for (std::size_t tick = 0; tick < kTicks; ++tick)
      lags.push_back(std::chrono::duration<double>(times[tick] - sent[tick]).count());
  }
  return {Percentile(lags, 99), Percentile(ticks, 50)};
}

Times Lag(bool own_centres) {
  return {Follow(200, own_centres).p99_lag, std::chrono::duration<double>(kTickPeriod).count()};
}

Times SlowDown(bool own_centres) {
  return {Follow(200, own_centres).tick, Follow(0, own_centres).tick};
}

// The growth of the server's resident memory, while every page of the world changes at each tick.
Times StalledWatcher(const std::string& history) {
  const ServerProcess server({"--watch-history", history});
  const RemoteWorld world = Fill(server, kEntities);
  OrThrow(
      world.Execute("CREATE SYSTEM move { UPDATE Position = Position + Velocity, Velocity.x = "
                    "-Velocity.x; UPDATE Velocity.y = -Velocity.y }"));
  const auto resident_after = [&](int ticks) {
    for (int tick = 0; tick < ticks; ++tick) {
      OrThrow(world.Tick(1));
      std::this_thread::sleep_for(kTickPeriod);
    }
    return static_cast<double>(server.Status("VmRSS")) * 1024;
  };
  const double before = resident_after(30);
  const Watcher watcher = OrThrow(world.Watch("SELECT Position"));
  return {resident_after(240) - before, static_cast<double>(OrThrow(world.Stats()).bytes)};
}

// A small world, so that any cost of Poll shows.
Times HostedTicks() {
  World world;
  OrThrow(world.SpawnMany(std::vector<Position>(1000), std::vector<Velocity>(1000)));
  OrThrow(world.AddSystem("move", [](World& w, double) {
    return w.Each([](Position& p, const Velocity& v) { p.x += v.x; });
  }));
  Server server = OrThrow(Server::Host(world, {.listen = "127.0.0.1:0"}));
  const auto ticks = [&](bool poll) {
    for (int tick = 0; tick < 1000; ++tick) {
      OrThrow(world.Tick(1));
      if (poll) OrThrow(server.Poll());
    }
  };
  return Race([&] { ticks(true); }, [&] { ticks(false); });
}

}  // namespace

std::vector<Benchmark> WatchBenchmarks() {
  return {
      {"watch: one changed row", "in 10K", 2, OneChangedRow},
      {"watch: p99 lag, 200 of one query", "a 60 Hz period", kNoTarget, [] { return Lag(false); }},
      {"watch: a tick, 200 of one query", "unwatched", kNoTarget, [] { return SlowDown(false); }},
      {"watch: p99 lag, 200 moving centres", "a 60 Hz period", kNoTarget, [] { return Lag(true); }},
      {"watch: a tick, 200 moving centres", "unwatched", kNoTarget, [] { return SlowDown(true); }},
      {"watch: stalled, without history", "the world", 1, [] { return StalledWatcher("0"); },
       kMegabytes},
      {"watch: stalled, with 64 MiB of history", "the world", kNoTarget,
       [] { return StalledWatcher("64MiB"); }, kMegabytes},
      {"hosted: 1K ticks of 1K, with Poll", "without", 1.05, HostedTicks}};
}

}  // namespace orrery::bench

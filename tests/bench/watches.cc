// Watches of an orreryd that keeps its worlds in memory, and a world that its program hosts.

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <thread>

#include "bench.h"
#include "orrery/client.h"
#include "orrery/limits.h"
#include "orrery/server.h"
#include "support/process.h"

namespace orrery::bench {
namespace {

using namespace std::chrono_literals;
using test::ServerProcess;
using Clock = Stop::Clock;
using Seconds = std::chrono::duration<double>;

constexpr auto kTickPeriod = std::chrono::nanoseconds(1s) / 60;

RemoteWorld Open(const std::string& address) {
  return OrThrow(OrThrow(Connect(address)).Open("default"));
}

RemoteWorld Fill(const std::string& address, std::size_t entities) {
  RemoteWorld world = Open(address);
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
        world_(Fill(server_.address(), entities)),
        watcher_(OrThrow(world_.Watch("SELECT Position"))) {
    Check(OrThrow(watcher_.Next()).enter.size() == entities);
  }

  // From before the write is sent until the watcher has it.
  double Time() {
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
      201, [&] { return large.Time(); }, [&] { return small.Time(); });
}

struct Watchers {
  double p99_lag;  // From when a tick was due, had none been late, until a watcher has it or a
                   // later one.
  double tick;     // The mean time of its systems.
  double period;   // The mean time from one tick to the next.
};

// Each tick moves 1,000 of 100,000 entities, on every page, and the 200 centres.
Watchers Follow(std::size_t watchers, bool own_centres) {
  constexpr int kTicks = 300;
  const ServerProcess server;
  const RemoteWorld world = Fill(server.address(), 100'000);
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
    Watcher watcher = OrThrow(
        own_centres ? Open(server.address())
                          .Watch("SELECT Position WHERE distance(Position, $me->Position) < 100",
                                 {{"me", centres[i]}})
                    : Open(server.address()).Watch("SELECT Position"));
    threads.emplace_back([&times = arrived[i], first, watcher = std::move(watcher)]() mutable {
      // They stand for other machines, and shouldn't take the cores from the server.
      Check(setpriority(PRIO_PROCESS, gettid(), 19) == 0);
      while (times.size() < kTicks) {
        const std::uint64_t revision = OrThrow(watcher.Next()).revision;
        times.resize(revision - first, Clock::now());
      }
    });
  }
  const Clock::time_point start = Clock::now();
  OrThrow(world.Run(60));
  std::this_thread::sleep_for(kTicks * kTickPeriod);
  threads.clear();
  OrThrow(world.Pause());
  const double elapsed = Seconds(Clock::now() - start).count();

  std::vector<double> lags = {0};
  for (const auto& times : arrived) {
    for (int tick = 0; tick < kTicks; ++tick)
      lags.push_back(Seconds(times[tick] - start - tick * kTickPeriod).count());
  }
  const WorldStats stats = OrThrow(world.Stats());
  const auto ticks = static_cast<double>(stats.tick);
  return {Percentile(lags, 99),
          (stats.systems[0].total_seconds + stats.systems[1].total_seconds) / ticks,
          elapsed / ticks};
}

// Three rows, from one run with watchers and one without.
void AddCrowd(const std::string& name, bool own_centres, std::vector<Benchmark>& rows) {
  const auto runs = std::async(std::launch::deferred, [=] {
                      return std::pair(Follow(200, own_centres), Follow(0, own_centres));
                    }).share();
  rows.push_back({"watch: p99 lag, " + name, "the period", 3, [=] {
                    return Times{runs.get().first.p99_lag, Seconds(kTickPeriod).count()};
                  }});
  rows.push_back({"watch: a tick, " + name, "unwatched", kNoTarget, [=] {
                    return Times{runs.get().first.tick, runs.get().second.tick};
                  }});
  rows.push_back({"watch: the period, " + name, "unwatched", kNoTarget, [=] {
                    return Times{runs.get().first.period, runs.get().second.period};
                  }});
}

// Every page of the world changes at each tick. Gives what `memory` grows by, and the world's size.
Times StalledWatcher(const std::string& address, const std::function<std::size_t()>& memory) {
  const RemoteWorld world = Fill(address, kEntities);
  OrThrow(
      world.Execute("CREATE SYSTEM move { UPDATE Position = Position + Velocity; UPDATE Velocity.y "
                    "= -Velocity.y }"));
  const auto memory_after = [&](int ticks) {
    for (int tick = 0; tick < ticks; ++tick) {
      OrThrow(world.Tick(1));
      std::this_thread::sleep_for(kTickPeriod);
    }
    return static_cast<double>(memory());
  };
  const double before = memory_after(30);
  const Watcher watcher = OrThrow(world.Watch("SELECT Position"));
  return {memory_after(200) - before, static_cast<double>(OrThrow(world.Stats()).bytes)};
}

// The pages and results that count against the memory limit.
Times HeldForAStalledWatcher() {
  const Server server = OrThrow(Server::Start({.listen = "127.0.0.1:0", .watch_history_bytes = 0}));
  return StalledWatcher(server.address(), MemoryInUse);
}

// This also has gRPC's buffers, and what the allocator keeps.
Times ResidentForAStalledWatcher() {
  const ServerProcess server({"--watch-history", "0"});
  return StalledWatcher(server.address(), [&] { return server.Status("VmRSS") * 1024; });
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
  std::vector<Benchmark> rows = {
      {"watch: one changed row", "in 10K", 2, OneChangedRow},
      {"watch: held for a stalled one", "the world", 1, HeldForAStalledWatcher, kMegabytes},
      {"watch: resident for a stalled one", "the world", 1, ResidentForAStalledWatcher, kMegabytes},
      {"hosted: 1K ticks of 1K, with Poll", "without", 1.05, HostedTicks}};
  AddCrowd("200 of one query", false, rows);
  AddCrowd("200 moving centres", true, rows);
  return rows;
}

}  // namespace orrery::bench

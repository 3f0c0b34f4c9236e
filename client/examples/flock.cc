// usage: flock [HOST:PORT]
// Simulates a flock in its own World, and serves it. Look at it with flock_viewer, or scatter it:
//
//   orrery exec 'UPDATE Velocity.x = normal(), Velocity.y = normal()'

#include "flock.h"

#include <cmath>
#include <iostream>

#include "orrery/server.h"

namespace flock {
namespace {

using orrery::OrThrow;

// Vicsek's rule: each bird takes the mean heading of those near it.
absl::Status Align(orrery::World& world, double /*dt*/) {
  constexpr float kSight = 4;
  constexpr float kSpeed = 15;
  std::vector<std::pair<Position, Velocity>> birds;
  OrThrow(world.Each([&](const Position& p, const Velocity& v) { birds.emplace_back(p, v); }));
  return world.Each([&](const Position& p, Velocity& v) {
    for (const auto& [at, heading] : birds) {
      const float dx = at.x - p.x;
      const float dy = at.y - p.y;
      if (dx * dx + dy * dy < kSight * kSight) v = {v.x + heading.x, v.y + heading.y};
    }
    const float length = std::sqrt(v.x * v.x + v.y * v.y);
    if (length > 0) v = {v.x * kSpeed / length, v.y * kSpeed / length};
  });
}

void Run(const char* address) {
  orrery::World world;
  OrThrow(world.Register<Position>());
  OrThrow(world.Register<Velocity>());
  OrThrow(world.AddSystem("align", Align));
  OrThrow(world.Execute(R"(
      SPAWN 300 OF Position {x: random() * $w, y: random() * $h}, Velocity {x: normal(), y: normal()};
      CREATE SYSTEM gusts { UPDATE Velocity.x = Velocity.x + normal(), Velocity.y = Velocity.y + normal() };
      CREATE SYSTEM fly { UPDATE Position.x = (Position.x + Velocity.x * dt + $w) % $w,
                                 Position.y = (Position.y + Velocity.y * dt + $h) % $h })",
                        {{"w", kWidth}, {"h", kHeight}}));

  orrery::Server server =
      OrThrow(orrery::Server::Host(world, {.listen = address}, {.allow_writes = true}));
  std::cout << "listening on " << server.address() << std::endl;

  for (auto next = std::chrono::steady_clock::now();;) {
    OrThrow(world.Tick(0.02));
    OrThrow(server.PollUntil(next += std::chrono::milliseconds(20)));
  }
}

}  // namespace
}  // namespace flock

int main(int argc, char** argv) {
  try {
    flock::Run(argc > 1 ? argv[1] : "127.0.0.1:7411");
  } catch (const orrery::Error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}

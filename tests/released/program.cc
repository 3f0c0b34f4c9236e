// A program that was written against the first release, and makes each of its client's calls. It
// prints what it is told, which no later client or server may change.

#include <cstdlib>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "orrery/client.h"

namespace {

using orrery::Batch;
using orrery::Client;
using orrery::Entity;
using orrery::OrThrow;
using orrery::RemoteWorld;

struct Position {
  float x, y;
};
struct Label {
  std::string text;
};
struct Target {
  Entity entity;
};
struct Frozen {};
struct Gravity {
  double pull = 9.8;
};
ORRERY_COMPONENT(Position, x, y);
ORRERY_COMPONENT(Label, text);
ORRERY_COMPONENT(Target, entity);
ORRERY_COMPONENT(Frozen);
ORRERY_COMPONENT(Gravity, pull);

void Say(const char* what, const auto& value) { std::cout << what << ": " << value << '\n'; }

void UseEntities(const RemoteWorld& world) {
  const Entity ship = OrThrow(world.Spawn(Position{1, 2}, Label{"Å ship"}));
  OrThrow(world.SetName(ship, "ship"));
  OrThrow(world.Add(ship, Frozen{}));
  OrThrow(world.Set(ship, Position{3, 4}));
  Say("named", OrThrow(world.Named("ship")).ToString());
  Say("label", OrThrow(world.Get<Label>(ship)).text);
  Say("frozen", OrThrow(world.Has<Frozen>(ship)));
  Say("components", OrThrow(world.Components(ship)).size());
  OrThrow(world.Remove<Frozen>(ship));
  Say("removed twice", world.Remove<Frozen>(ship).code());

  const Entity rock = OrThrow(world.Spawn(Position{}));
  OrThrow(world.Destroy(rock));
  Say("alive", OrThrow(world.IsAlive(rock)));
  Say("of the dead", world.Get<Position>(rock).status().code());

  OrThrow(world.SetResource(Gravity{1.6}));
  Say("gravity", OrThrow(world.GetResource<Gravity>()).pull);
}

void UseMany(const RemoteWorld& world) {
  const std::vector<Entity> many = OrThrow(world.SpawnMany(std::vector<Position>(20, {5, 6})));
  OrThrow(world.Each([](Position& p) { p.x += 1; }));
  float sum = 0;
  OrThrow(world.Each([&](const Position& p) { sum += p.x; }));
  Say("sum", sum);
  Say("count", OrThrow(world.Count(orrery::With<Position>() && orrery::Without<Label>())));
  OrThrow(world.Rearrange(std::vector<Entity>(many.rbegin(), many.rend())));
  Say("last", OrThrow(world.Entities()).back().ToString());

  const std::uint64_t since =
      OrThrow(world.Execute("CREATE COMPONENT Hp (n i32) TRACKED")).at(0).revision;
  OrThrow(world.Execute("SPAWN 3 OF Hp"));
  Say("added", OrThrow(world.Changes(OrThrow(world.Describe("Hp")).id, since)).added.size());
}

void UseBatches(const RemoteWorld& world) {
  Batch linked;
  linked.Spawn(Target{linked.Spawn(Position{7, 8})});
  linked.SetRequestId("linked");
  Say("spawned", OrThrow(world.Apply(linked)).spawned.at(1).ToString());
  Say("repeated", OrThrow(world.Apply(linked)).spawned.at(1).ToString());

  std::vector<Batch> batches(5);
  for (Batch& batch : batches) batch.Spawn(Position{9, 9});
  batches[2].RequireRevision(1);
  orrery::Pipeline pipeline = world.OpenPipeline();
  OrThrow(pipeline.Send(batches));
  while (pipeline.pending() > 0) Say("pipelined", pipeline.Receive().status().code());
}

void UseWatches(const RemoteWorld& world) {
  orrery::Watcher watcher =
      OrThrow(world.Watch("SELECT Position WHERE Position.x > $x", {{"x", 8}}));
  Say("entered", OrThrow(watcher.Next()).enter.size());
  OrThrow(
      world.Execute("CREATE SYSTEM fall { UPDATE Position.y = Position.y - Gravity.pull * dt }"));
  Say("ticked", OrThrow(world.TickAndSelect(0.5, "SELECT sum(Position.y)"))
                    .at(0)
                    .rows.columns.at(0)[0]
                    .ToString());
  orrery::WatchUpdate update;
  while (update.empty()) update = OrThrow(watcher.Next());
  Say("changed", update.change.size());
}

void UseWorlds(const Client& client, const RemoteWorld& world) {
  std::stringstream backup;
  OrThrow(world.Save(backup));
  Say("restored", OrThrow(OrThrow(client.Restore("restored", backup)).Hash()));
  const RemoteWorld fork = OrThrow(client.Fork("program", "fork", 9));
  OrThrow(fork.Tick(1));
  Say("fork", OrThrow(fork.Stats()).tick);
  OrThrow(client.Drop("fork"));
  Say("dropped", fork.Count().status().code());
  Say("taken", client.Create("program").status().code());
}

}  // namespace

int main(int argc, char** argv) try {
  const Client client = OrThrow(orrery::Connect(argc > 1 ? argv[1] : "127.0.0.1:7411"));
  const RemoteWorld world = OrThrow(client.Create("program", 7));
  UseEntities(world);
  UseMany(world);
  UseBatches(world);
  UseWatches(world);
  UseWorlds(client, world);
  Say("hash", OrThrow(world.Hash()));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}

// A program that serves its own World, and clients on a loopback port.

#include <filesystem>
#include <future>

#include "orrery/client.h"
#include "orrery/server.h"
#include "orrery/v1/worlds.pb.h"
#include "support/components.h"
#include "support/process.h"
#include "support/raw_client.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

using namespace std::chrono_literals;

class Host : public testing::Test {
 protected:
  void Start(const HostOptions& options, const std::string& data_dir = "") {
    server.emplace(
        OrThrow(Server::Host(world, {.listen = "127.0.0.1:0", .data_dir = data_dir}, options)));
    OrThrow(world.AddSystem(
        "move", [](World& w, double) { return w.Each([](Position& p) { p.x += 1; }); }));
  }

  // Runs `client` on another thread, while this one polls.
  void Serve(const std::function<void(const RemoteWorld&)>& client, bool tick = false) {
    auto done = std::async(std::launch::async, [&] {
      client(OrThrow(OrThrow(Connect(server->address())).Open("default")));
    });
    while (done.wait_for(1ms) != std::future_status::ready) {
      if (tick) OrThrow(world.Tick(1));
      OrThrow(server->Poll());
    }
    done.get();
  }

  World world;
  std::optional<Server> server;
};

TEST_F(Host, ClientsReadAndWatchButDoNotWriteOrTickUnlessAllowed) {
  OrThrow(world.Spawn(Position{}));
  Start({});
  Serve(
      [&](const RemoteWorld& remote) {
        const Replica replica = OrThrow(remote.Replicate("SELECT Position.x = tick AS whole"));
        OrThrow(replica.WaitFor(20));
        EXPECT_EQ(Spell(*replica.Rows().rows), "@0v1, true");
        EXPECT_FAILS(remote.Spawn(Position{}), kReadOnly, "allow_writes");
        EXPECT_FAILS(remote.Tick(1), kReadOnly, "allow_ticks");
        EXPECT_FAILS(remote.Run(60), kReadOnly, "allow_ticks");
        const Client client = OrThrow(Connect(server->address()));
        EXPECT_FAILS(client.Drop("default"), kInUse, "belongs to the program");
        OrThrow(OrThrow(client.Fork("default", "trial")).Spawn(Position{}));
        EXPECT_THAT(RunShell("orrery stats", server->address()).out, testing::HasSubstr("move"));
      },
      /*tick=*/true);
  EXPECT_EQ(OrThrow(world.Count()), 1);
}

TEST_F(Host, RemoteWritesAndTicksRunOnTheProgramsThread) {
  Start({.allow_writes = true, .allow_ticks = true});
  std::vector<bool> on_this_thread;
  const std::thread::id self = std::this_thread::get_id();
  world.AddListener([&](const Event& event) {
    if (event.kind == Event::Kind::kSpawn)
      on_this_thread.push_back(std::this_thread::get_id() == self);
  });
  Serve([](const RemoteWorld& remote) {
    OrThrow(remote.Spawn(Position{}));
    OrThrow(remote.Tick(1));
  });
  EXPECT_EQ(Rows(world, "SELECT Position.x"), "1.0");
  EXPECT_THAT(on_this_thread, testing::ElementsAre(true));
}

TEST_F(Host, TheListSaysWhatTheProgramRefuses) {
  Start({.allow_ticks = true});
  v1::ListWorldsResponse list;
  Serve([&](const RemoteWorld& /*remote*/) {
    EXPECT_TRUE(
        list.ParseFromString(CallRaw(server->address(), "ListWorlds", {""}).responses.at(0)));
  });
  EXPECT_TRUE(list.worlds(0).refuses_writes());
  EXPECT_FALSE(list.worlds(0).refuses_ticks());
}

TEST_F(Host, AWriteThatGetsNoTurnInTimeChangesNothing) {
  Start({.allow_writes = true});
  std::optional<RemoteWorld> remote;
  Serve([&](const RemoteWorld& opened) { remote = opened; });
  EXPECT_FALSE(remote->Execute("SPAWN NAMED 'late'", {}, Stop::After(50ms)).ok());
  std::this_thread::sleep_for(300ms);
  OrThrow(server->Poll());
  EXPECT_EQ(OrThrow(world.Count()), 0);
}

TEST_F(Host, MisuseIsRefused) {
  Server idle = OrThrow(Server::Start({.listen = "127.0.0.1:0"}));
  EXPECT_FAILS(idle.Poll(), kInvalidRequest, "not made by Server::Host");
  Start({});
  OrThrow(world.AddSystem("poll", [&](World&, double) { return server->Poll(); }));
  EXPECT_FAILS(world.Tick(1), kLocked, "during a tick");
}

TEST_F(Host, ACleanStopKeepsAllAndACrashGoesBackToACheckpointWithANewEpoch) {
  const ScratchDirectory scratch;
  const std::string data = scratch.path() + "/data";
  Start({}, data);
  const Entity ship = OrThrow(world.Spawn(Position{}));
  OrThrow(world.Tick(1));
  server.reset();

  World used;
  OrThrow(used.Spawn());
  EXPECT_FAILS(Server::Host(used, {.listen = "127.0.0.1:0", .data_dir = data}), kAlreadyExists,
               "host a new World");

  world = World();
  Start({.checkpoint_interval = std::chrono::milliseconds::max()}, data);
  EXPECT_EQ(OrThrow(world.Get<Position>(ship)).x, 1);
  OrThrow(world.Tick(1));
  OrThrow(server->Poll());
  std::optional<RemoteWorld> remote;
  Serve([&](const RemoteWorld& opened) { remote = opened; });
  const std::string address = server->address();
  std::filesystem::copy(data, scratch.path() + "/crashed",
                        std::filesystem::copy_options::recursive);
  server.reset();

  const ServerProcess after({"--data-dir", scratch.path() + "/crashed"}, address);
  EXPECT_FAILS(remote->Get<Position>(ship), kEpochChanged, "default");
  EXPECT_EQ(RunShell("orrery -o csv query 'SELECT Position.x'", address).out, "Position.x\n1\n");
}

TEST_F(Host, AWorldThatWasReplacedIsNeitherServedNorSaved) {
  const ScratchDirectory scratch;
  OrThrow(world.Spawn(Position{}));
  Start({}, scratch.path());
  world = World();
  EXPECT_FAILS(server->Poll(), kEpochChanged, "replaced");
  server.reset();
  Start({}, scratch.path());
  EXPECT_EQ(OrThrow(world.Count()), 1);
}

TEST(Examples, TheViewerDrawsTheHostedFlock) {
  const ServerProcess flock(ServerProcess::Command{{ORRERY_BIN_DIR "/flock", "127.0.0.1:0"}});
  const Finished viewer = RunShell("flock_viewer $ORRERY_SERVER 3", flock.address());
  EXPECT_EQ(viewer.status, 0) << viewer.err;
  EXPECT_THAT(viewer.out, testing::HasSubstr("300 birds at revision"));
}

}  // namespace
}  // namespace orrery::test

// Many clients at once, through every queue of the server and the client. It is meant for
// ThreadSanitizer. The seed decides what each does, but not how they interleave.

#include <gmock/gmock.h>

#include <future>
#include <numeric>
#include <random>
#include <thread>

#include "orrery/internal/result_copy.h"
#include "support/fake_disk.h"
#include "support/local_server.h"
#include "support/rows.h"

namespace orrery::server {
namespace {

using namespace std::chrono_literals;

constexpr char kBank[] =
    "CREATE COMPONENT Account (number i32, coins i64); CREATE RESOURCE Ledger (transfers i64);"
    "SPAWN 20 OF Account {number: index, coins: 10}";

Batch Transfer(std::mt19937& random) {
  Batch batch;
  batch.Execute(
      "REQUIRE (SELECT Account.coins WHERE Account.number = $payer) >= $coins;"
      "UPDATE Account.coins = Account.coins - $coins WHERE Account.number = $payer;"
      "UPDATE Account.coins = Account.coins + $coins WHERE Account.number = $payee;"
      "UPDATE Ledger.transfers = Ledger.transfers + 1",
      {{"payer", random() % 20}, {"payee", random() % 20}, {"coins", 1 + random() % 9}});
  return batch;
}

std::int64_t CoinsIn(const Table& rows) {
  const auto coins = rows["Account.coins"].Values<std::int64_t>();
  return std::accumulate(coins.begin(), coins.end(), std::int64_t{0});
}

// A world can't vouch for a repeat that may be older than itself, and a pause while a stream opens
// adds to a repeat's age. ThreadSanitizer pauses for seconds, so the world has to be older.
std::future<absl::StatusOr<bool>> Backdate(test::LocalServer& server) {
  return server.world()->queue().Ask([](Committer& committer) {
    auto& machine = const_cast<StateMachine&>(committer.machine());
    machine.sequences().horizon().set_time(Clock::now() - kRepeatWindow);
    return true;
  });
}

class GroupSizer : public testing::Test {
 protected:
  // A new data directory has the same doubt about forks and drops.
  GroupSizer() { const test::LocalServer first({.data_dir = "/data"}, disk); }

  void Count(const absl::StatusOr<BatchResult>& result, std::uint64_t& last_revision) {
    if (ReasonOf(result.status()) == Reason::kRequireFailed) return;
    EXPECT_GT(OrThrow(result).revision, std::exchange(last_revision, result->revision));
    ++transfers;
  }

  void Trade(const Client& client, unsigned seed) {
    std::mt19937 random(seed);
    const RemoteWorld world = OrThrow(client.Open("default"));
    std::uint64_t revision = 0;
    for (int round = 0; round < 30; ++round) {
      const unsigned choice = random() % 8;
      if (choice < 3) {
        Count(world.Apply(Transfer(random)), revision);
      } else if (choice < 5) {
        Pipeline pipeline = world.OpenPipeline();
        for (unsigned left = 1 + random() % 8; left > 0; --left)
          OrThrow(pipeline.Send(Transfer(random)));
        while (pipeline.pending() > 0) Count(pipeline.Receive(), revision);
      } else if (choice == 5) {
        EXPECT_EQ(test::Rows(world, "SELECT sum(Account.coins), min(Account.coins) >= 0"),
                  "200, true");
      } else if (choice == 6) {
        EXPECT_EQ(OrThrow(world.Stats()).entities.alive, 20U);
        EXPECT_FALSE(OrThrow(client.Worlds()).empty());
      } else {
        const std::string name = internal::Cat("fork", seed);
        const RemoteWorld fork = OrThrow(client.Fork("default", name));
        EXPECT_EQ(test::Rows(fork, "SELECT sum(Account.coins)"), "200");
        OrThrow(client.Drop(name));
      }
    }
  }

  static void Audit(const Client& client, const std::stop_token& over) {
    const RemoteWorld world = OrThrow(client.Open("default"));
    const Replica replica = OrThrow(world.Replicate("SELECT Account.coins"));
    Watcher watcher = OrThrow(world.Watch("SELECT Account.coins"));
    for (internal::ResultCopy copy; !over.stop_requested();) {
      copy.Apply(OrThrow(watcher.Next()));
      ASSERT_EQ(CoinsIn(*copy.rows()), 200) << copy.revision();
      ASSERT_EQ(CoinsIn(*replica.Rows().rows), 200);
    }
    OrThrow(replica.WaitFor(OrThrow(world.Revision())));
  }

  // Twelve traders and three auditors share four connections, which keep breaking.
  void Run(test::LocalServer& server) {
    std::vector<Client> clients;
    while (clients.size() < 4) clients.push_back(server.Connect());
    const std::jthread breaker([&](const std::stop_token& over) {
      for (std::mt19937 random(1); !over.stop_requested(); server.CutStreams())
        std::this_thread::sleep_for(std::chrono::milliseconds(20 + random() % 200));
    });
    std::vector<std::jthread> auditors;
    for (unsigned i = 0; i < 3; ++i)
      auditors.emplace_back([&, i](const std::stop_token& over) { Audit(clients[i], over); });
    std::vector<std::jthread> traders;
    for (unsigned seed = 0; seed < 12; ++seed)
      traders.emplace_back([&, seed] { Trade(clients[seed % clients.size()], seed); });
  }

  test::FakeDisk disk;
  std::atomic<int> transfers = 0;
};

TEST_F(GroupSizer, EachTransferHappensOnceAndEveryReadAndUpdateHasTheTotal) {
  const ServerOptions options{.data_dir = "/data", .checkpoint_log_bytes = 1000};
  test::LocalServer server(options, disk);
  server.StartUpkeep();
  const RemoteWorld world = OrThrow(server.Connect().Open("default"));
  OrThrow(Backdate(server).get());
  OrThrow(world.Execute(kBank));
  OrThrow(world.Run(200));
  Run(server);
  OrThrow(world.Pause());
  EXPECT_GT(transfers, 200);
  EXPECT_EQ(test::Rows(world, "SELECT Ledger.transfers"), std::to_string(transfers));

  const std::unique_ptr<test::FakeDisk> survivor = disk.AfterPowerCut(1);
  EXPECT_EQ(test::LocalServer(options, *survivor).ViewOf().Hash(), OrThrow(world.Hash()));
}

TEST_F(GroupSizer, SoItIsInAWorldThatAProgramOwnsAndTicks) {
  World own;
  OrThrow(own.Execute(kBank));
  test::LocalServer server({.data_dir = "/data"}, disk);
  const auto loan = server.registry().Host(own, {.allow_writes = true, .checkpoint_interval = 1ms});
  server.StartUpkeep();
  // Nobody may see the coins while they are away.
  OrThrow(own.AddSystem("count", [](World& w, double) {
    OrThrow(w.Execute("UPDATE Account.coins = Account.coins - 1000"));
    return w.Execute("UPDATE Account.coins = Account.coins + 1000").status();
  }));
  std::atomic<bool> done = false;
  const std::jthread clients([&] {
    OrThrow(Backdate(server).get());
    Run(server);
    done = true;
  });
  while (!done) {
    OrThrow(own.Tick(1));
    loan->Poll(Clock::now() + 1ms);
  }
  EXPECT_EQ(test::Rows(own, "SELECT Ledger.transfers"), std::to_string(transfers));
}

}  // namespace
}  // namespace orrery::server

// The hosting logic without gRPC, so that it also runs under ThreadSanitizer.

#include <numeric>
#include <thread>

#include "hosting/registry.h"
#include "hosting/subscription.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/result_copy.h"
#include "support/fake_disk.h"
#include "support/rows.h"

namespace orrery::server {
namespace {

using namespace std::chrono_literals;
using internal::Catch;
using test::Rows;
using test::Spell;

absl::Status Execute(HostedWorld& world, const std::string& statements,
                     const Parameters& parameters = {},
                     std::optional<std::uint64_t> if_revision = {}) {
  Batch batch;
  batch.Execute(statements, parameters);
  if (if_revision.has_value()) batch.RequireRevision(*if_revision);
  return Catch([&] { world.Apply(batch, true, {}, {}); });
}

constexpr const char* kBank =
    "CREATE COMPONENT Account (number i32, coins i64); SPAWN 20 OF Account {number: index, coins: "
    "10}";

// Half the writers check the balance in the script, and half by the revision at which they read it.
void Transfer(HostedWorld& world, unsigned seed) {
  std::mt19937 random(seed);
  for (int done = 0; done < 40;) {
    const Parameters order = {
        {"payer", random() % 20}, {"payee", random() % 20}, {"coins", 1 + random() % 9}};
    const std::string covered = "(SELECT Account.coins WHERE Account.number = $payer) >= $coins";
    const std::string move =
        "UPDATE Account.coins = Account.coins - $coins WHERE Account.number = $payer;"
        "UPDATE Account.coins = Account.coins + $coins WHERE Account.number = $payee";
    const View view = world.TakeView({});
    ASSERT_EQ(Rows(view, "SELECT sum(Account.coins), min(Account.coins) >= 0"), "200, true");
    if (seed % 2 == 0) {
      done += Execute(world, "REQUIRE " + covered + ";" + move, order).ok() ? 1 : 0;
    } else if (Rows(view, "SELECT " + covered + ", $payee", order).starts_with("true")) {
      done += Execute(world, move, order, view.Revision()).ok() ? 1 : 0;
    }
  }
}

void Audit(const std::shared_ptr<HostedWorld>& world, const std::atomic<bool>& over) {
  Subscription subscription(world, {"SELECT Account.coins"});
  for (internal::ResultCopy copy; !over || copy.revision() < world->history()->head();) {
    copy.Apply(*subscription.Next({}).update);
    const auto coins = (*copy.rows())["Account.coins"].Values<std::int64_t>();
    ASSERT_EQ(std::accumulate(coins.begin(), coins.end(), std::int64_t{0}), 200) << copy.revision();
    ASSERT_LE(world->Stats({}).watches.queries, 1);
  }
}

void RunBank(const std::shared_ptr<HostedWorld>& world) {
  std::atomic<bool> over = false;
  std::vector<std::jthread> auditors;
  while (auditors.size() < 3) auditors.emplace_back([&] { Audit(world, over); });
  {
    std::vector<std::jthread> writers;
    for (unsigned seed = 0; seed < 4; ++seed)
      writers.emplace_back([&, seed] { Transfer(*world, seed); });
  }
  over = true;
}

TEST(Hosting, ConcurrentTransfersKeepTheTotalInEveryReadAndUpdate) {
  test::FakeDisk disk;
  Registry registry({.data_dir = "/data", .checkpoint_log_bytes = 1000}, disk);
  registry.Resume();
  const auto world = registry.Find("default", 0);
  OrThrow(Execute(*world, kBank));
  world->Run(50, {}, {});
  std::jthread pauser([&] {
    std::this_thread::sleep_for(200ms);
    world->Pause({});
  });
  RunBank(world);
  pauser.join();
  EXPECT_GT(world->TakeView({}).Revision(), 160);
  registry.BeginShutdown();
  registry.Shutdown();
}

TEST(Hosting, SoTheyDoInAWorldThatAProgramOwnsAndTicks) {
  World own;
  OrThrow(own.Execute(kBank));
  test::FakeDisk disk;
  Registry registry({.data_dir = "/data"}, disk);
  registry.Resume();
  const auto world = registry.Host(own, {.allow_writes = true, .checkpoint_interval = 1ms});
  // Nobody may see the coins while they are away.
  OrThrow(own.AddSystem("count", [](World& w, double) {
    OrThrow(w.Execute("UPDATE Account.coins = Account.coins - 1000"));
    return w.Execute("UPDATE Account.coins = Account.coins + 1000").status();
  }));
  std::atomic<bool> done = false;
  std::jthread clients([&] {
    RunBank(world);
    done = true;
  });
  for (int tick = 0; !done; ++tick) {
    if (tick < 100) OrThrow(own.Tick(1));
    world->Poll(Stop::Clock::now() + 1ms);
  }
  EXPECT_GT(own.Revision(), 160);
  registry.BeginShutdown();
  registry.Shutdown();
}

class Watching : public testing::Test {
 protected:
  void Start(std::size_t history_bytes) {
    registry.emplace(ServerOptions{.data_dir = "/data", .watch_history_bytes = history_bytes},
                     disk);
    world = registry->Find("default", 0);
    OrThrow(Execute(*world, "CREATE COMPONENT P (x i64); SPAWN 4000 OF P {x: index}"));
  }

  void Write() { OrThrow(Execute(*world, "UPDATE P.x = P.x - 1 WHERE P.x <= 0")); }

  static constexpr const char* kQuery = "SELECT P.x";
  test::FakeDisk disk;
  std::optional<Registry> registry;
  std::shared_ptr<HostedWorld> world;
};

TEST_F(Watching, AResumeFromTheOldestKeptRevisionGetsChangesAndOneFromBeforeItAReset) {
  Start(200'000);
  Subscription subscription(world, {kQuery});
  for (int i = 0; i < 20; ++i) {
    Write();
    subscription.Next({});
  }
  const WorldStats stats = world->Stats({});
  ASSERT_GT(stats.watches.history_revisions, 1);
  ASSERT_LT(stats.watches.history_revisions, 20);
  EXPECT_LE(stats.watches.history_bytes, stats.watches.history_budget);
  const std::uint64_t oldest = stats.revision + 1 - stats.watches.history_revisions;
  const auto resume = [&](std::uint64_t revision) {
    return *Subscription(world, {.select = kQuery, .resume = revision}).Next({}).update;
  };
  const WatchUpdate step = resume(oldest);
  EXPECT_GT(step.revision, oldest);
  EXPECT_EQ(Spell(step.change), "@0v1, -" + std::to_string(step.revision - 1));
  EXPECT_TRUE(resume(oldest - 1).reset);
  EXPECT_TRUE(resume(stats.revision).empty());
  EXPECT_TRUE(resume(stats.revision + 1).reset);
}

TEST_F(Watching, WatchersOfOneQueryShareAFeedAndASlowOneTakesOneLargeStep) {
  Start(0);
  Subscription one(world, {kQuery});
  Subscription slow(world, {kQuery});
  one.Next({});
  slow.Next({});
  EXPECT_EQ(world->Stats({}).watches.queries, 1);
  for (int i = 0; i < 5; ++i) {
    Write();
    one.Next({});
  }
  const auto update = slow.Next({}).update;
  EXPECT_EQ(update->revision, 6);
  EXPECT_EQ(Spell(update->change), "@0v1, -5");
}

TEST_F(Watching, ARevisionThatTheDiskTookBackIsNeverTheStartOfAStep) {
  Start(1 << 20);
  world->receipt().Redeem();
  Subscription subscription(world, {kQuery});
  subscription.Next({});
  disk.FailFrom(0, 1);
  Write();
  const Subscription::Delivery lost = subscription.Next({});
  EXPECT_FALSE(Catch([&] { lost.receipt.Redeem(); }).ok());
  while (!Execute(*world, "UPDATE P.x = 77 WHERE P.x = 1").ok()) std::this_thread::sleep_for(10ms);
  EXPECT_EQ(Spell(Subscription(world, {.select = kQuery, .resume = 1}).Next({}).update->enter)
                .substr(0, 18),
            "@0v1, 0 | @1v1, 77");
}

TEST_F(Watching, TheBudgetCountsText) {
  Start(1 << 20);
  OrThrow(Execute(*world, "CREATE COMPONENT T (s string, n i32); SPAWN 10 OF T {s: $s}",
                  {{"s", std::string(40'000, 'x')}}));
  Subscription subscription(world, {"SELECT T.n"});
  for (int i = 0; i < 10; ++i) {
    OrThrow(Execute(*world, "UPDATE T.n = T.n + 1"));
    subscription.Next({});
  }
  EXPECT_EQ(world->Stats({}).watches.history_revisions, 3);
}

TEST_F(Watching, AResumeStepsOverARevisionAtWhichTheQueryFailed) {
  Start(1 << 20);
  const std::string query = "SELECT 1 / (P.x + 1)";
  Subscription failing(world, {query});
  failing.Next({});
  Write();
  EXPECT_THAT(Catch([&] { failing.Next({}); }).message(), testing::HasSubstr("division by zero"));
  Write();
  EXPECT_EQ(Spell(Subscription(world, {.select = query, .resume = 1}).Next({}).update->change),
            "@0v1, -1");
}

TEST_F(Watching, AProgramsWorldCannotBeDroppedEvenWhileItsServerStops) {
  World own;
  registry.emplace(ServerOptions{.data_dir = "/data"}, disk);
  registry->Host(own, {});
  const std::jthread dropper([&] {
    EXPECT_FAILS(Catch([&] { registry->Drop("default", 0, {}, {}); }), kInUse, "belongs to");
  });
  registry->BeginShutdown();
}

TEST_F(Watching, DroppingTheWorldWakesItsWatchersWithTheReason) {
  Start(0);
  Subscription subscription(world, {kQuery});
  subscription.Next({});
  world.reset();
  const std::jthread dropper([&] { registry->Drop("default", 0, {}, {}); });
  absl::Status end;
  while (end.ok()) end = Catch([&] { subscription.Next({}); });
  EXPECT_FAILS(end, kWorldNotFound, "world default was dropped");
}

}  // namespace
}  // namespace orrery::server

// One player can't starve the rest.

#include <future>

#include "support/players.h"

namespace orrery::test {
namespace {

class PlayerLimits : public PlayersTest {
 protected:
  void Begin(const std::vector<std::string>& flags) {
    Start(flags);
    Define(R"(CREATE RESOURCE Sum (n i64); CREATE COMPONENT P (x f64);
      CREATE PROCEDURE add($text string) { UPDATE Sum.n += 1 };
      CREATE PROCEDURE spin($rounds i64) { REPEAT $rounds { REPEAT 1000000 { UPDATE Sum.n += 1 } } };
      CREATE QUERY total() AS SELECT Sum.n;
      CREATE QUERY pairs() AS SELECT sum((SELECT count(*) WHERE sin(P.x * outer.P.x) > 0));
      GRANT add, spin, total, pairs TO PLAYERS)");
  }
};

TEST_F(PlayerLimits, CallsPastTheRateAreRefusedOverAllConnections) {
  Begin({"--player-rate", "5"});
  const RemoteWorld bob = Join("bob");
  Batch batch;
  batch.Call("add", "");
  int applied = 0;
  const auto began = Stop::Clock::now();
  for (int connection = 0; connection < 3; ++connection) {
    const absl::StatusOr<RemoteWorld> ann = As(Mint("ann")).Open("default");
    if (!ann.ok()) continue;
    Pipeline pipeline = ann->OpenPipeline();
    OrThrow(pipeline.Send(std::vector<Batch>(300, batch)));
    while (pipeline.pending() > 0) {
      const absl::StatusOr<BatchResult> result = pipeline.Receive();
      applied += result.ok() ? 1 : 0;
      if (!result.ok()) {
        EXPECT_FAILS(result, kLimitExceeded, "--player-rate");
      }
    }
  }
  EXPECT_GE(applied, 5);
  EXPECT_LE(applied, 11 + 5 * std::chrono::duration<double>(Stop::Clock::now() - began).count());
  EXPECT_EQ(Spell(OrThrow(bob.Call("total")).rows), std::to_string(applied));
}

TEST_F(PlayerLimits, WatchesAndConnectionsAreCountedAndGivenBack) {
  Begin({"--player-watches", "2", "--player-streams", "2"});
  const RemoteWorld first = Join("ann");
  std::optional<RemoteWorld> second = Join("ann");
  const std::string token = Mint("ann");
  EXPECT_FAILS(As(token).Open("default"), kLimitExceeded, "--player-streams");
  const Watcher one = OrThrow(first.Watch("CALL total()"));
  std::optional<Watcher> two = OrThrow(second->Watch("CALL total()"));
  EXPECT_FAILS(first.Watch("CALL total()"), kLimitExceeded, "--player-watches");
  EXPECT_TRUE(Join("bob").Watch("CALL total()").ok());
  two.reset();
  second.reset();
  EXPECT_TRUE(Eventually([&] { return first.Watch("CALL total()").ok(); }));
  EXPECT_TRUE(Eventually([&] { return As(token).Open("default").ok(); }));
}

TEST_F(PlayerLimits, LargeArgumentsAreRefusedHoweverTheyCome) {
  Begin({"--player-argument-size", "1KiB"});
  const RemoteWorld ann = Join("ann");
  EXPECT_TRUE(ann.Call("add", std::string(1000, 'x')).ok());
  for (const std::size_t bytes : {2000, 200'000, 5'000'000}) {
    const Parameters large = {{"s", std::string(bytes, 'x')}};
    EXPECT_FAILS(ann.Call("add", large.at("s")), kLimitExceeded, "player") << bytes;
    EXPECT_FAILS(ann.Watch("CALL total($s)", large), kLimitExceeded, "player") << bytes;
  }
  std::string repeated = "CALL add([$s";
  for (int i = 0; i < 100; ++i) repeated += ",$s";
  EXPECT_FAILS(ann.Execute(repeated + "])", {{"s", std::string(500, 'x')}}), kLimitExceeded,
               "larger");
  EXPECT_EQ(Ask("SELECT Sum.n"), "1");
}

TEST_F(PlayerLimits, AWatchThatFailsIsPaidForAndHoldsUpTheNext) {
  Begin({"--player-timeout", "50ms"});
  Define("SPAWN 100000 OF P {x: index}");
  const std::string token = Mint("ann");
  const RemoteWorld ann = Join("ann");
  const RemoteWorld hasty =
      OrThrow(OrThrow(Connect(address, {.timeout = std::chrono::seconds(1), .token = token}))
                  .Open("default"));
  // On a busy machine, a step that is stopped has had little processor time.
  EXPECT_TRUE(Eventually([&] {
    EXPECT_FAILS(ann.Watch("CALL pairs()"), kLimitExceeded, "--player-timeout");
    return ReasonOf(hasty.Watch("CALL total()").status()) == Reason::kDeadlineExceeded;
  }));
  EXPECT_TRUE(Join("bob").Watch("CALL total()").ok());
  EXPECT_TRUE(ann.Watch("CALL total()").ok());
}

TEST_F(PlayerLimits, LongQueriesThatComeTogetherAreMostlyRefused) {
  Begin({});
  Define("SPAWN 100000 OF P {x: index}");
  const RemoteWorld ann = Join("ann");
  std::vector<std::future<absl::Status>> queries(40);
  for (auto& query : queries)
    query = std::async(std::launch::async, [&] {
      return ann.Query("CALL pairs()", {}, [](const auto&...) { return absl::OkStatus(); })
          .status();
    });
  int ran = 0;
  for (auto& query : queries)
    ran += Failed(query.get(), Reason::kLimitExceeded, "--player-timeout") ? 1 : 0;
  EXPECT_GE(ran, 1);
  EXPECT_LE(ran, 20);
}

TEST_F(PlayerLimits, LeavingIsPaidFor) {
  Begin({"--player-timeout", "20ms", "--player-rate", "100000"});
  Define("CREATE PROCEDURE leave() ON DISCONNECT { CALL spin(5) }");
  const std::string token = Mint("ann");
  int visits = 0;
  while (visits < 20 && As(token).Open("default").ok())
    EXPECT_TRUE(Becomes("SELECT Sum.n", std::to_string(++visits * 5'000'000)));
  EXPECT_LT(visits, 20);
}

TEST_F(PlayerLimits, ALongCallIsStoppedAndUsesUpItsPlayersTime) {
  Begin({"--player-timeout", "50ms"});
  const RemoteWorld ann = Join("ann");
  EXPECT_FAILS(ann.Call("spin", 1'000'000), kLimitExceeded, "50 ms that --player-timeout");
  EXPECT_TRUE(Eventually([&] {
    return Failed(ann.Call("spin", 1'000'000).status(), Reason::kLimitExceeded, "--player-rate");
  }));
  EXPECT_EQ(Ask("SELECT Sum.n"), "0");
  Define("SPAWN 100000 OF P {x: index}");
  const RemoteWorld bob = Join("bob");
  EXPECT_FAILS(bob.Call("pairs"), kLimitExceeded, "--player-timeout");
  EXPECT_FAILS(bob.Watch("CALL pairs()"), kLimitExceeded, "--player-timeout");
}

}  // namespace
}  // namespace orrery::test

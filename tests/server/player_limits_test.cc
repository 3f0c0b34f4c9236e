// One player can't starve the rest.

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
  Begin({"--player-watches", "2", "--player-connections", "2"});
  const RemoteWorld first = Join("ann");
  std::optional<RemoteWorld> second = Join("ann");
  const std::string token = Mint("ann");
  EXPECT_FAILS(As(token).Open("default"), kLimitExceeded, "--player-connections");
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

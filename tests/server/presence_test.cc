// ON CONNECT and ON DISCONNECT, and what of a player outlasts a restart.

#include <csignal>
#include <filesystem>
#include <thread>

#include "orrery/v1/service.pb.h"
#include "support/players.h"
#include "support/raw_client.h"

namespace orrery::test {
namespace {

class Presence : public PlayersTest {
 protected:
  void Begin(const std::vector<std::string>& flags = {}) {
    Start(flags);
    Define(R"(CREATE RESOURCE Door (log string, at i64); CREATE EVENT Said (by string, n i32);
      CREATE PROCEDURE arrive() ON CONNECT { UPDATE Door.log ||= '+' || caller(); REQUIRE caller() != 'eve' ELSE 'banned' };
      CREATE PROCEDURE leave() ON DISCONNECT { UPDATE Door.log ||= '-' || caller(); UPDATE Door.at = 1 / (caller() != 'odd')::i32 };
      CREATE PROCEDURE say($n i32) { EMIT Said {by: coalesce(caller(), ''), n: $n}; UPDATE Door.at = now(); SELECT now() };
      CREATE QUERY said() AS SELECT Said;
      GRANT say, said TO PLAYERS)");
  }

  bool LogBecomes(const std::string& log) { return Becomes("SELECT Door.log", "'" + log + "'"); }
};

TEST_F(Presence, EachRunsOnceHoweverManyConnectionsThereAre) {
  Begin();
  std::optional<RemoteWorld> first = Join("ann");
  std::optional<RemoteWorld> second = Join("ann");
  first.reset();
  Join("bob");
  EXPECT_TRUE(LogBecomes("+ann+bob-bob"));
  second.reset();
  EXPECT_TRUE(LogBecomes("+ann+bob-bob-ann"));
}

TEST_F(Presence, IdlePlayersOfOneProcessStay) {
  Begin({"--keepalive", "1s"});
  std::vector<RemoteWorld> players;
  for (const char* name : {"a", "b", "c", "d", "e"}) players.push_back(Join(name));
  std::this_thread::sleep_for(std::chrono::seconds(3));
  EXPECT_EQ(Ask("SELECT Door.log"), "'+a+b+c+d+e'");
}

TEST_F(Presence, APlayerWhoIsKilledLeaves) {
  Begin();
  RunShell("orrery --token " + Mint("ann") +
               " watch 'CALL said()' & until orrery --token root query 'SELECT Door.log' | grep -q "
               "ann; do sleep 0.02; done; kill -9 $!",
           address);
  EXPECT_TRUE(LogBecomes("+ann-ann"));
}

TEST_F(Presence, OnConnectMayRefuseOnEveryRoute) {
  Begin();
  const std::string token = Mint("eve");
  EXPECT_EQ(As(token).Open("default").status().message(), "banned");
  v1::ExecuteRequest execute;
  execute.set_world("default");
  execute.set_statements("CALL said()");
  v1::QueryRequest query;
  query.set_world("default");
  query.set_statements("CALL said()");
  v1::WatchRequest watch;
  watch.set_world("default");
  watch.set_select("CALL said()");
  for (const auto& [method, request] : {std::pair("Execute", execute.SerializeAsString()),
                                        {"Query", query.SerializeAsString()},
                                        {"Watch", watch.SerializeAsString()}})
    EXPECT_FAILS(CallRaw(address, method, {request}, token).status, kRequireFailed, "banned")
        << method;
  Join("ann");
  EXPECT_TRUE(LogBecomes("+ann-ann"));
}

TEST_F(Presence, APlainCallKeepsItsPlayerForTheGracePeriod) {
  Begin({"--player-grace", "2s"});
  v1::ExecuteRequest request;
  request.set_world("default");
  request.set_statements("CALL say(1)");
  const std::string token = Mint("ann");
  for (int i = 0; i < 3; ++i)
    OrThrow(CallRaw(address, "Execute", {request.SerializeAsString()}, token).status);
  EXPECT_TRUE(LogBecomes("+ann-ann"));
}

TEST_F(Presence, AnOnDisconnectThatFailsIsLoggedAndThePlayerLeavesAnyway) {
  Begin();
  Join("odd");
  server->AwaitLog("ON DISCONNECT failed for player odd");
  const RemoteWorld again = Join("odd");
  EXPECT_TRUE(LogBecomes("+odd+odd"));
}

TEST_F(Presence, AfterARestartThoseWhoComeBackStayAndTheOthersLeaveOnce) {
  for (const int signal : {SIGKILL, SIGTERM}) {
    std::filesystem::remove_all(scratch.path() + "/data");
    Begin();
    std::optional<RemoteWorld> ann = Join("ann");
    std::optional<RemoteWorld> bob = Join("bob");
    server->Signal(signal);
    server->Wait();
    bob.reset();
    Start({"--player-grace", "3s"});
    OrThrow(ann->Call("say", 1));
    EXPECT_EQ(Ask("SELECT Door.log"), "'+ann+bob'");
    EXPECT_TRUE(LogBecomes("+ann+bob-bob"));
    ann.reset();
    EXPECT_TRUE(LogBecomes("+ann+bob-bob-ann"));
    Start({"--player-grace", "0"});
    Join("cy");
    EXPECT_TRUE(LogBecomes("+ann+bob-bob-ann+cy-cy"));
    server.reset();
  }
}

TEST_F(Presence, NobodyIsPresentInAFork) {
  Begin({"--player-grace", "0"});
  const RemoteWorld ann = Join("ann");
  RemoteWorld copy = OrThrow(As("root").Fork("default", "copy"));
  const RemoteWorld there = OrThrow(As(Mint("ann copy")).Open("copy"));
  EXPECT_EQ(Rows(copy, "SELECT Door.log"), "'+ann+ann'");
}

TEST_F(Presence, AReplayHasTheSameCallerAndTimeAndARepeatTheSameReply) {
  Begin();
  const RemoteWorld ann = Join("ann");
  Batch batch;
  batch.Call("say", 1);
  batch.SetRequestId("first");
  const std::string said = Spell(OrThrow(ann.Apply(batch)).statements.at(0).rows);
  const std::uint64_t hash = OrThrow(admin->Hash());
  Start();
  EXPECT_EQ(Spell(OrThrow(ann.Apply(batch)).statements.at(0).rows), said);
  EXPECT_EQ(Ask("SELECT Door.at, Said.by"), said + ", 'ann'");
  EXPECT_EQ(OrThrow(admin->Hash()), hash);
}

TEST_F(Presence, AWatchOfEventsGetsEachOnceThroughRestarts) {
  Begin({"--checkpoint-log", "1KiB"});
  Watcher watcher = OrThrow(Join("ann").Watch("CALL said()", {}, {.max_rate = 10}));
  int sent = 0;
  for (const int signal : {SIGKILL, SIGTERM, SIGKILL}) {
    for (int i = 0; i < 40; ++i) OrThrow(admin->Call("say", sent++));
    server->Signal(signal);
    server->Wait();
    Start();
  }
  for (int next = 0; next < sent;) {
    const WatchUpdate update = OrThrow(watcher.Next());
    ASSERT_FALSE(update.gap);
    for (const std::int32_t n : update.enter["Said.n"].Values<std::int32_t>()) ASSERT_EQ(n, next++);
  }
  EXPECT_TRUE(OrThrow(watcher.Next()).empty());
}

TEST_F(Presence, AWatchOfEventsHearsOfAGapWhenItsWorldIsAnother) {
  Begin();
  Watcher watcher = OrThrow(admin->Watch("SELECT Said"));
  OrThrow(watcher.Next());
  server.reset();
  std::filesystem::remove_all(scratch.path() + "/data");
  Begin();
  EXPECT_TRUE(OrThrow(NextNews(watcher)).gap);
}

}  // namespace
}  // namespace orrery::test

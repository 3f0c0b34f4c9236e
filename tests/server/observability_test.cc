// Metrics, logs and health, of a real server.

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <filesystem>
#include <future>
#include <sstream>

#include "orrery/client.h"
#include "orrery/internal/failure.h"
#include "orrery/server.h"
#include "support/process.h"
#include "support/raw_client.h"

namespace orrery::test {
namespace {

using ::testing::HasSubstr;

// By name with labels.
std::map<std::string, double> Scrape(const std::string& address) {
  std::istringstream page(
      RunShell("curl -fsS --noproxy '*' http://" + address + "/metrics", "").out);
  std::map<std::string, double> samples;
  for (std::string line; std::getline(page, line);) {
    if (!line.starts_with('#'))
      samples[line.substr(0, line.rfind(' '))] = std::stod(line.substr(line.rfind(' ')));
  }
  return samples;
}

TEST(Metrics, TellWhatTheServerDid) {
  const ScratchDirectory scratch;
  const std::string metrics = "127.0.0.1:" + FreePort();
  const ServerProcess server(
      {"--data-dir", scratch.path(), "--metrics-listen", metrics, "--token", "t"});
  const RemoteWorld world =
      OrThrow(OrThrow(Connect(server.address(), {.token = "t"})).Open("default"));
  Watcher watcher = OrThrow(world.Watch("SELECT id"));
  OrThrow(world.Execute("CREATE COMPONENT P; SPAWN 7 OF P"));
  ASSERT_FALSE(world.Execute("SPAWN Q").ok());
  for (int tick = 0; tick < 3; ++tick) OrThrow(world.Tick(1));
  CallRaw(server.address(), "Count", {""});
  ASSERT_TRUE(
      Eventually([&] { return Scrape(metrics).at("orrery_watch_lag_seconds_count") == 1; }));

  const auto samples = Scrape(metrics);
  EXPECT_EQ(samples.at(R"(orrery_calls_total{method="Apply",code="OK"})"), 1);
  EXPECT_EQ(samples.at(R"(orrery_calls_total{method="Apply",code="INVALID_ARGUMENT"})"), 1);
  EXPECT_EQ(samples.at(R"(orrery_calls_total{method="Count",code="UNAUTHENTICATED"})"), 1);
  EXPECT_EQ(samples.at(R"(orrery_call_seconds_count{method="Tick"})"), 3);
  EXPECT_EQ(samples.at(R"(orrery_entities{world="default"})"), 7);
  EXPECT_EQ(samples.at(R"(orrery_ticks_total{world="default"})"), 3);
  EXPECT_EQ(samples.at("orrery_tick_seconds_count"), 3);
  EXPECT_GE(samples.at("orrery_fsync_seconds_count"), 4);
  EXPECT_EQ(samples.at("orrery_watches"), 1);
  EXPECT_EQ(samples.at("orrery_connections"), 1);
  EXPECT_EQ(samples.at("orrery_serving"), 1);
  EXPECT_GT(samples.at("orrery_memory_bytes"), 0);
  const ServerStats stats = OrThrow(world.Stats()).server;
  EXPECT_EQ(stats.writes, 5);
  EXPECT_EQ(stats.memory_limit, samples.at("orrery_memory_limit_bytes"));
}

TEST(Metrics, CountSkippedSystemsWhichTheLogNamesOnce) {
  const std::string metrics = "127.0.0.1:" + FreePort();
  const ServerProcess server({"--metrics-listen", metrics});
  const RemoteWorld world = OrThrow(OrThrow(Connect(server.address())).Open("default"));
  OrThrow(world.Execute("CREATE SYSTEM odd ON ERROR SKIP { REQUIRE tick % 2 = 1 ELSE 'even' }"));
  for (int tick = 0; tick < 5; ++tick) OrThrow(world.Tick(1));
  EXPECT_EQ(Scrape(metrics).at(R"(orrery_system_skips_total{world="default"})"), 3);
  EXPECT_EQ(Scrape(metrics).at(R"(orrery_world_tick_failed{world="default"})"), 0);
  server.AwaitLog("world default skipped system odd in tick 0 (1 so far): even");
  EXPECT_THAT(server.Log(), ::testing::Not(HasSubstr("in tick 2")));
}

TEST(Metrics, HaveNoMoreSeriesHoweverManyWorldsThereAre) {
  const Server server =
      OrThrow(Server::Start({.listen = "127.0.0.1:0", .metrics_listen = "127.0.0.1:0"}));
  const Client client = OrThrow(Connect(server.address()));
  auto series_after = [&, made = 0](int more) mutable {
    for (int i = 0; i < more; ++i)
      OrThrow(OrThrow(client.Create(internal::Cat("w", ++made))).Execute("SPAWN"));
    return Scrape(server.metrics_address()).size();
  };
  const std::size_t series = series_after(110);
  EXPECT_EQ(series_after(100), series);
  EXPECT_EQ(Scrape(server.metrics_address()).at(R"x(orrery_entities{world="(other)"})x"), 111);
}

TEST(Log, InJsonIsAnObjectALineWhateverClientsSend) {
  ServerProcess server({"--log-format", "json", "--slow-statement", "0"});
  const std::string script = "SELECT '\"\n\x1B[2J\xC3\xA9{}%v'";
  OrThrow(OrThrow(OrThrow(Connect(server.address())).Open("default")).Execute(script));
  CallRaw(server.address(), "Count",
          {"\x0A\x01\xFF"});  // Protocol Buffers logs that this is not UTF-8.
  server.Signal(SIGTERM);
  EXPECT_EQ(server.Wait(), 0);
  std::istringstream log(server.Log());
  std::vector<std::string> slow;
  for (std::string line; std::getline(log, line);) {
    const auto entry = nlohmann::json::parse(line);
    EXPECT_TRUE(entry.contains("time") && entry.contains("level")) << line;
    if (entry.at("message") == "slow statement") slow.push_back(entry.at("statements"));
  }
  EXPECT_THAT(slow, ::testing::ElementsAre(script));
}

TEST(Log, InTextKeepsAStatementOnOneLineAndLeavesOutQuickOnes) {
  for (const bool slow : {true, false}) {
    const ServerProcess server({"--slow-statement", slow ? "0" : "1h"});
    RunShell(R"(orrery query $'SELECT\n"\e"')", server.address());
    EXPECT_EQ(
        server.Log().find(
            R"(method="Query" world="default" caller="" code="INVALID_ARGUMENT" statements="SELECT\n\"\u001b\"")") !=
            std::string::npos,
        slow)
        << server.Log();
  }
}

TEST(Health, IsNotServingDuringRecovery) {
  const ScratchDirectory scratch;
  ASSERT_EQ(
      RunShell("orrery exec SPAWN", ServerProcess({"--data-dir", scratch.path()}).address()).status,
      0);
  // Recovery warns of a torn record, and so can be held there.
  ASSERT_EQ(RunShell("for log in $(find " + scratch.path() +
                         " -name '*log*' -type f); do printf torn >>$log; done",
                     "")
                .status,
            0);
  const std::string address = "127.0.0.1:" + FreePort();
  std::vector<std::string> seen;
  const auto look = [&](const std::string&) {
    seen = {RunShell("orrery health", address).err,
            internal::MessageOf(CallRaw(address, "ListWorlds", {""}).status)};
  };
  const Server server =
      OrThrow(Server::Start({.listen = address, .data_dir = scratch.path(), .on_warning = look}));
  EXPECT_THAT(seen, ::testing::ElementsAre(HasSubstr("it is starting"), HasSubstr("recovering")));
  EXPECT_EQ(RunShell("orrery health", address).status, 0);
}

TEST(Health, IsNotServingDuringTheDrain) {
  ServerProcess server;
  const Client client = OrThrow(Connect(server.address()));
  const RemoteWorld world = OrThrow(client.Open("default"));
  OrThrow(world.Execute("CREATE COMPONENT P (x f64[64]); SPAWN 200000 OF P"));
  absl::Status health;
  const RowSink stall = [&](std::size_t, const Table&) {
    if (!health.ok()) return absl::OkStatus();
    server.Signal(SIGTERM);
    Eventually([&] { return !(health = client.Health()).ok(); });
    return absl::OkStatus();
  };
  EXPECT_EQ(world.Query("SELECT P", {}, stall).status(), absl::OkStatus());
  EXPECT_THAT(internal::MessageOf(health), HasSubstr("stopping"));
  EXPECT_EQ(server.Wait(), 0);
}

TEST(Metrics, CountersDoNotFallWhenWorldsAreDroppedOrLoseTheirLabel) {
  const Server server =
      OrThrow(Server::Start({.listen = "127.0.0.1:0", .metrics_listen = "127.0.0.1:0"}));
  const Client client = OrThrow(Connect(server.address()));
  const auto make = [&](const std::string& name) { OrThrow(OrThrow(client.Create(name)).Tick(1)); };
  for (int i = 100; i < 205; ++i) make(internal::Cat("w", i));
  std::map<std::string, double> before = Scrape(server.metrics_address());
  EXPECT_EQ(before.at(R"x(orrery_ticks_total{world="(other)"})x"), 6);

  const std::function<void()> changes[] = {[&] { OrThrow(client.Drop("w204")); },
                                           [&] { OrThrow(client.Drop("w100")); },
                                           [&] { make("a"); }};
  for (const auto& change : changes) {
    change();
    const std::map<std::string, double> after = Scrape(server.metrics_address());
    for (const auto& [series, value] : after) {
      if (series.find("_total") == std::string::npos) continue;
      EXPECT_GE(value, before[series]) << series;
    }
    before = after;
  }

  const RemoteWorld world = OrThrow(client.Open("a"));
  OrThrow(world.Tick(1));
  Scrape(server.metrics_address());
  OrThrow(world.Execute("RESET"));
  OrThrow(world.Tick(1));
  EXPECT_EQ(Scrape(server.metrics_address()).at(R"(orrery_ticks_total{world="a"})"), 3);
}

TEST(Log, ItTellsOfWorldsThatComeAndGoOfAReplayAndOfAnUpgrade) {
  const ScratchDirectory data;
  std::filesystem::copy(ORRERY_SOURCE_DIR "/tests/formats/1/data", data.path(),
                        std::filesystem::copy_options::recursive);
  const ServerProcess server({"--data-dir", data.path()});
  const Client client = OrThrow(Connect(server.address()));
  OrThrow(client.Create("brief"));
  OrThrow(client.Drop("brief"));
  for (const char* line : {"to format 2", "world busy: replayed",
                           "created world brief at revision 0", "dropped world brief"})
    EXPECT_THAT(server.Log(), testing::HasSubstr(line));
}

}  // namespace
}  // namespace orrery::test

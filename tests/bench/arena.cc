// Players of client/examples/arena in a durable orreryd. They share its two cores.

#include <algorithm>
#include <array>
#include <fstream>
#include <future>
#include <iterator>
#include <sstream>
#include <thread>

#include "arena_players.h"
#include "bench.h"
#include "orrery/client.h"
#include "support/process.h"

namespace orrery::bench {
namespace {

using namespace std::chrono_literals;
using Clock = Stop::Clock;
using Seconds = std::chrono::duration<double>;

constexpr double kRate = 30;

constexpr auto kWarmUp = 2s;
constexpr auto kMatch = 12s;

// All the updates up to a revision.
std::vector<WatchUpdate> Drain(Watcher& watcher, std::uint64_t until) {
  std::vector<WatchUpdate> updates;
  while (updates.empty() || updates.back().revision < until)
    updates.push_back(OrThrow(watcher.Next()));
  return updates;
}

struct Match {
  double period;  // From one tick to the next.
  double p99;     // From when an input was due until its player has seen the next tick.
  double server_cores;

  bool holds() const { return period <= 1 / 29.5 && p99 <= 3 / kRate; }
};

double P99Of(const std::vector<PlayerRecord>& played, const std::vector<std::uint64_t>& ticks,
             Clock::time_point from) {
  std::vector<double> lags;
  for (const PlayerRecord& player : played) {
    for (const auto& [revision, due] : player.inputs) {
      if (due < from) continue;
      const auto tick = std::ranges::upper_bound(ticks, revision);
      const auto seen =
          tick == ticks.end()
              ? player.updates.end()
              : std::ranges::lower_bound(player.updates, *tick, {}, &PlayerRecord::Stamped::first);
      lags.push_back(seen == player.updates.end() ? Seconds(kMatch).count()
                                                  : Seconds(seen->second - due).count());
    }
  }
  return Percentile(lags, 99);
}

void CheckHits(const std::vector<PlayerRecord>& played, const std::vector<WatchUpdate>& all) {
  std::vector<std::vector<std::uint64_t>> expected(played.size());
  std::size_t count = 0;
  for (const WatchUpdate& update : all) {
    for (std::size_t row = 0; row < update.enter.size(); ++row, ++count) {
      for (const char* column : {"Hit.shooter", "Hit.victim"}) {
        const auto user = update.enter[column][row].As<std::string>();
        if (!user.empty()) expected.at(std::stoul(user)).push_back(update.revisions[row]);
      }
    }
  }
  Check(count > played.size());
  for (std::size_t i = 0; i < played.size(); ++i)
    Check(!played[i].gap && played[i].hits == expected[i]);
}

Match Hold(std::size_t players) {
  const test::ScratchDirectory scratch;
  const std::string secret = scratch.path() + "/secret";
  std::ofstream(secret) << std::string(64, 's');
  const test::ServerProcess server(
      {"--data-dir", scratch.path() + "/data", "--token", "root", "--player-secret-file", secret});
  std::istringstream minted(
      test::RunShell("for n in $(seq 0 " + std::to_string(players - 1) +
                         "); do orreryd player-token $n --player-secret-file " + secret + "; done",
                     "")
          .out);
  const RemoteWorld admin =
      OrThrow(OrThrow(Connect(server.address(), {.token = "root"})).Open("default"));
  std::ostringstream arena;
  arena << std::ifstream(ORRERY_SOURCE_DIR "/client/examples/arena/arena.orr").rdbuf();
  OrThrow(admin.Execute(
      arena.str() + "CALL release(18000); CREATE EVENT Beat; CREATE SYSTEM beat { EMIT Beat }"));
  Watcher beats = OrThrow(admin.Watch("SELECT Beat", {}, {.max_rate = 1}));
  Watcher hits = OrThrow(admin.Watch("SELECT Hit", {}, {.max_rate = 1}));
  const std::vector<std::string> tokens(std::istream_iterator<std::string>(minted), {});
  Check(tokens.size() == players);

  OrThrow(admin.Run(kRate));
  const Clock::time_point start = Clock::now() + 2s;
  std::future<std::vector<PlayerRecord>> playing;
  std::promise<std::uint64_t> paused;  // After an error it goes first, which ends the play.
  const std::shared_future<std::uint64_t> last_revision = paused.get_future().share();
  playing = std::async(std::launch::async, PlayArena, server.address(), tokens, start,
                       start + kWarmUp + kMatch, last_revision);
  const auto sample = [&](Clock::time_point time) {
    std::this_thread::sleep_until(time);
    const auto tick = static_cast<double>(OrThrow(admin.Stats()).tick);
    return std::tuple(tick, Clock::now(), server.ProcessorSeconds());
  };
  const auto [first_tick, began, used_before] = sample(start + kWarmUp);
  const auto [last_tick, ended, used] = sample(start + kWarmUp + kMatch);
  std::this_thread::sleep_for(500ms);
  OrThrow(admin.Pause());
  paused.set_value(OrThrow(admin.Revision()));

  const std::vector<PlayerRecord> played = playing.get();
  std::size_t rows = 0;
  std::size_t updates = 0;
  for (const PlayerRecord& player : played) {
    rows += player.rows;
    updates += player.updates.size();
  }
  Check(rows > 90 * updates);
  CheckHits(played, Drain(hits, last_revision.get()));
  std::vector<std::uint64_t> ticks;
  for (const WatchUpdate& update : Drain(beats, last_revision.get()))
    ticks.insert(ticks.end(), update.revisions.begin(), update.revisions.end());
  const double seconds = Seconds(ended - began).count();
  return {seconds / (last_tick - first_tick), P99Of(played, ticks, start + kWarmUp),
          (used - used_before) / seconds};
}

// Of three, by the p99.
Match MedianMatch(std::size_t players) {
  std::array matches = {Hold(players), Hold(players), Hold(players)};
  std::ranges::sort(matches, {}, &Match::p99);
  return matches[1];
}

// The most that keep both targets.
Times MostPlayers() {
  constexpr std::size_t kStep = 25;
  std::size_t players = 200;
  if (MedianMatch(players).holds()) {
    while (MedianMatch(players + kStep).holds()) players += kStep;
  } else {
    players -= kStep;
    while (players > 0 && !MedianMatch(players).holds()) players -= kStep;
  }
  return {static_cast<double>(players), 200};
}

}  // namespace

std::vector<Benchmark> ArenaBenchmarks() {
  const auto match = std::async(std::launch::deferred, MedianMatch, 200).share();
  return {{"arena: the period, with 200 players", "29.5 Hz", 1,
           [=] {
             return Times{match.get().period, 1 / 29.5};
           }},
          {"arena: p99 from an input to seeing it", "a tick", 3,
           [=] {
             return Times{match.get().p99, 1 / kRate};
           }},
          {"arena: the server's share of the cores",
           "both",
           kNoTarget,
           [=] {
             return Times{match.get().server_cores, 2};
           },
           {"", 1}},
          {"capacity: the most players of the arena", "200", kNoTarget, MostPlayers, {"", 1}}};
}

}  // namespace orrery::bench

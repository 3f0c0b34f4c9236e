// Players of client/examples/arena in a durable orreryd. They share its two cores.

#include <algorithm>
#include <cmath>
#include <deque>
#include <fstream>
#include <future>
#include <sstream>
#include <thread>

#include "bench.h"
#include "orrery/client.h"
#include "support/process.h"

namespace orrery::bench {
namespace {

using namespace std::chrono_literals;
using Clock = Stop::Clock;
using Seconds = std::chrono::duration<double>;

constexpr double kRate = 30;
constexpr auto kBetweenInputs = 50ms;
constexpr auto kWarmUp = 2s;
constexpr auto kMatch = 12s;

using Stamped = std::pair<std::uint64_t, Clock::time_point>;  // A revision, and a time.

// What one player sent and got.
struct Player {
  std::vector<Stamped> inputs;  // When each was due.
  std::vector<Stamped> updates;
  std::vector<std::uint64_t> hits;  // Their revisions.
  std::size_t rows = 0;
  bool gap = false;
};

// Takes what has come, or with a revision, all up to that.
void TakeHits(Watcher& hits, Player& player, std::uint64_t until = 0) {
  for (;;) {
    const absl::StatusOr<WatchUpdate> update = hits.Next(until > 0 ? Stop() : Stop{Clock::now()});
    if (ReasonOf(update.status()) == Reason::kDeadlineExceeded) return;
    OrThrow(update.status());
    player.gap |= update->gap;
    player.hits.insert(player.hits.end(), update->revisions.begin(), update->revisions.end());
    if (until > 0 && update->revision >= until) return;
  }
}

// It steers 20 times a second and shoots twice, each in a message of its own.
Player Play(const RemoteWorld& world, std::size_t number, Clock::time_point first,
            Clock::time_point end, const std::shared_future<std::uint64_t>& last_revision) {
  Player player;
  Watcher sight = OrThrow(world.Watch("CALL nearby(50)"));
  Watcher hits = OrThrow(world.Watch("CALL hits()"));
  Pipeline pipeline = world.OpenPipeline();
  std::deque<std::optional<Clock::time_point>> unanswered;
  const auto take_reply = [&] {
    const absl::StatusOr<BatchResult> result = pipeline.Receive();
    if (unanswered.front().has_value())
      player.inputs.emplace_back(OrThrow(result).revision, *unanswered.front());
    unanswered.pop_front();
  };
  std::size_t inputs = 0;
  for (Clock::time_point due = first; Clock::now() < end + 500ms;) {
    if (Clock::now() >= due && due < end) {
      const double angle = static_cast<double>(number) + 0.01 * static_cast<double>(++inputs);
      std::vector<Batch> calls(inputs % 10 == number % 10 ? 2 : 1);
      calls[0].Call("steer", std::cos(angle), std::sin(angle));
      if (calls.size() > 1) calls[1].Call("shoot", std::cos(angle), std::sin(angle));
      OrThrow(pipeline.Send(calls));
      unanswered.emplace_back(due);
      unanswered.resize(unanswered.size() + calls.size() - 1);
      due += kBetweenInputs;
      while (unanswered.size() > 40) take_reply();
      if (inputs % 10 == 0) TakeHits(hits, player);
    }
    const absl::StatusOr<WatchUpdate> update = sight.Next({due < end ? due : end + 500ms});
    if (ReasonOf(update.status()) == Reason::kDeadlineExceeded) continue;
    OrThrow(update.status());
    player.updates.emplace_back(update->revision, Clock::now());
    player.rows += update->enter.size() + update->change.size();
  }
  while (!unanswered.empty()) take_reply();
  TakeHits(hits, player, last_revision.get());
  return player;
}

// All the updates up to a revision.
std::vector<WatchUpdate> Drain(Watcher& watcher, std::uint64_t until) {
  std::vector<WatchUpdate> updates;
  while (updates.empty() || updates.back().revision < until)
    updates.push_back(OrThrow(watcher.Next()));
  return updates;
}

struct Match {
  double period;  // From one tick to the next.
  double
      p99;  // From when an input was due until its player has a revision at or past the next tick.
  double server_cores;

  bool holds() const { return period <= 1 / 29.5 && p99 <= 3 / kRate; }
};

double P99Of(const std::vector<Player>& played, const std::vector<std::uint64_t>& ticks,
             Clock::time_point from) {
  std::vector<double> lags;
  for (const Player& player : played) {
    for (const auto& [revision, due] : player.inputs) {
      if (due < from) continue;
      const auto tick = std::ranges::upper_bound(ticks, revision);
      const auto seen = tick == ticks.end()
                            ? player.updates.end()
                            : std::ranges::lower_bound(player.updates, *tick, {}, &Stamped::first);
      lags.push_back(seen == player.updates.end() ? Seconds(kMatch).count()
                                                  : Seconds(seen->second - due).count());
    }
  }
  return Percentile(lags, 99);
}

void CheckHits(const std::vector<Player>& played, const std::vector<WatchUpdate>& all) {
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
  std::istringstream tokens(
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
  std::vector<RemoteWorld> worlds;
  for (std::string token; tokens >> token;)
    worlds.push_back(OrThrow(OrThrow(Connect(server.address(), {.token = token})).Open("default")));
  Check(worlds.size() == players);

  OrThrow(admin.Run(kRate));
  const Clock::time_point start = Clock::now() + 1s;
  std::vector<std::future<Player>> playing;
  std::promise<std::uint64_t> paused;
  const std::shared_future<std::uint64_t> last_revision = paused.get_future().share();
  for (std::size_t i = 0; i < players; ++i) {
    const Clock::time_point first =
        start + Clock::duration(kBetweenInputs) * static_cast<int>(i) / static_cast<int>(players);
    playing.push_back(std::async(std::launch::async, Play, worlds[i], i, first,
                                 start + kWarmUp + kMatch, last_revision));
  }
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

  std::vector<Player> played;
  std::size_t rows = 0;
  std::size_t updates = 0;
  for (std::future<Player>& one : playing) {
    rows += played.emplace_back(one.get()).rows;
    updates += played.back().updates.size();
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

// In steps of 50, the most that keep both targets.
Times MostPlayers() {
  std::size_t players = 150;
  while (players < 2000 && Hold(players + 50).holds()) players += 50;
  while (players > 0 && players <= 150 && !Hold(players).holds()) players -= 50;
  return {static_cast<double>(players), 200};
}

}  // namespace

std::vector<Benchmark> ArenaBenchmarks() {
  const auto match = std::async(std::launch::deferred, Hold, 200).share();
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

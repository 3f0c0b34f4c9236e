// Watches and replicas of a real orreryd, over a connection that breaks.

#include <csignal>
#include <map>
#include <mutex>
#include <thread>

#include "orrery/client.h"
#include "orrery/internal/result_copy.h"
#include "support/churn.h"
#include "support/components.h"
#include "support/process.h"
#include "support/proxy.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

RemoteWorld OpenPatiently(const std::string& address,
                          const ClientOptions& options = {.reconnect_timeout = 60s}) {
  return OrThrow(OrThrow(Connect(address, options)).Open("default"));
}

WatchUpdate NextChange(Watcher& watcher) {
  while (true) {
    if (WatchUpdate update = OrThrow(watcher.Next()); !update.empty()) return update;
  }
}

// What one copy held, by revision.
using Sightings = std::map<std::uint64_t, std::shared_ptr<const Table>>;

// Half the queries are followed by replicas, and half by watchers that stall. The writers note
// which revision each script made, so that a World can go through the same ones afterwards.
TEST(Replica, EachEqualsItsQueryAtItsRevisionThroughStallsDisconnectsAndRestarts) {
  const ScratchDirectory scratch;
  // Room for only a few revisions, so that some resumes find theirs gone.
  const std::vector<std::string> flags = {"--data-dir", scratch.path(), "--watch-history",
                                          "512KiB"};
  std::optional<ServerProcess> server(std::in_place, flags);
  const std::string address = server->address();
  Proxy proxy(address);
  const RemoteWorld direct = OpenPatiently(address);
  const RemoteWorld shaky = OpenPatiently(proxy.address());
  OrThrow(direct.Execute(kChurnWorld));

  const std::vector<std::string>& queries = ChurnQueries();
  std::atomic<std::uint64_t> last = UINT64_MAX;
  std::vector<Sightings> seen(queries.size());
  const auto replicate = [&](std::size_t i) {
    const Replica replica = OrThrow(shaky.Replicate(queries[i]));
    for (Replica::Snapshot now; now.revision < last; std::this_thread::sleep_for(3ms)) {
      now = replica.Rows();
      seen[i][now.revision] = now.rows;
      ASSERT_THAT(ReasonOf(replica.status()),
                  testing::AnyOf(ReasonOf(absl::OkStatus()), Reason::kUnavailable))
          << replica.status();
    }
  };
  const auto watch = [&](std::size_t i) {
    std::mt19937 random(i);
    Watcher watcher = OrThrow(shaky.Watch(queries[i]));
    for (internal::ResultCopy copy; copy.revision() < last;) {
      WatchUpdate update = OrThrow(watcher.Next());
      ASSERT_GE(update.revision, copy.revision() + (update.empty() || update.reset ? 0 : 1));
      copy.Apply(std::move(update));
      seen[i][copy.revision()] = copy.rows();
      if (random() % 20 == 0) std::this_thread::sleep_for(100ms);
    }
  };
  std::vector<std::jthread> followers;
  for (std::size_t i = 0; i < queries.size(); ++i)
    followers.emplace_back([&, i] { i % 2 == 0 ? replicate(i) : watch(i); });

  std::mutex mutex;
  std::map<std::uint64_t, std::string> scripts;
  std::mt19937 chaos(1);
  for (unsigned round = 0; round < 12; ++round) {
    std::vector<std::jthread> writers;
    for (unsigned writer = 0; writer < 3; ++writer) {
      writers.emplace_back([&, writer] {
        std::mt19937 random(round * 3 + writer);
        for (int i = 0; i < 12; ++i, std::this_thread::sleep_for(10ms)) {
          const std::string script = RandomWrite(random);
          const auto results = direct.Execute(script);
          const std::scoped_lock lock(mutex);
          if (results.ok()) scripts[results->back().revision] = script;
        }
      });
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(chaos() % 120));
    if (round % 4 != 3) {
      proxy.Cut();
      continue;
    }
    server->Signal(round == 7 ? SIGTERM : SIGKILL);
    server->Wait();
    server.emplace(flags, address);
  }
  last = OrThrow(direct.Revision());
  followers.clear();

  World mirror;
  OrThrow(mirror.Execute(kChurnWorld));
  std::size_t compared = 0;
  for (std::uint64_t revision = 1; revision <= last; ++revision) {
    if (revision > 1) OrThrow(mirror.Execute(scripts.at(revision)));
    for (std::size_t i = 0; i < queries.size(); ++i) {
      if (!seen[i].contains(revision)) continue;
      ASSERT_EQ(Canonical(queries[i], *seen[i][revision]),
                Canonical(queries[i], OrThrow(mirror.Execute(queries[i]))[0].rows))
          << queries[i] << " at revision " << revision;
      ++compared;
    }
  }
  EXPECT_GT(last, 300);
  EXPECT_GT(compared, 5 * queries.size());
}

TEST(Replica, ItIsReadWithEachAsAWorldIs) {
  const ServerProcess server;
  const RemoteWorld world = OpenPatiently(server.address());
  const Entity named = OrThrow(world.Spawn(Position{1, 2}, Label{"one"}));
  const Entity frozen = OrThrow(world.Spawn(Position{3, 4}, Frozen{}));
  const Replica replica =
      OrThrow(world.Replicate("SELECT Position, Label?.text, has(Frozen) AS Frozen"));
  OrThrow(world.Set(frozen, Position{5, 6}));
  OrThrow(replica.WaitFor(OrThrow(world.Revision())));

  std::map<Entity, std::string> rows;
  OrThrow(replica.Each([&](Entity e, const Position& p, const Label* label) {
    rows[e] = std::to_string(static_cast<int>(p.x)) + (label == nullptr ? "" : label->text);
  }));
  EXPECT_THAT(rows, ElementsAre(std::pair(named, "1one"), std::pair(frozen, "5")));
  std::vector<Entity> cold;
  OrThrow(replica.Each([&](Entity e, const Frozen&) { cold.push_back(e); }));
  EXPECT_THAT(cold, ElementsAre(frozen));
  EXPECT_FAILS(replica.Each([](const Velocity&) {}), kSchemaMismatch, "no column named Velocity.x");
  EXPECT_FAILS(replica.WaitFor(99, Stop::After(1ms)), kDeadlineExceeded, "still at revision");

  OrThrow(OrThrow(Connect(server.address())).Drop("default"));
  EXPECT_FAILS(replica.WaitFor(99), kWorldNotFound, "was dropped");
  EXPECT_FAILS(replica.Each([](const Position&) {}), kWorldNotFound, "was dropped");
}

TEST(RemoteWatch, AfterABrokenConnectionItGetsOnlyWhatItMissed) {
  const ServerProcess server;
  Proxy proxy(server.address());
  const RemoteWorld world = OpenPatiently(server.address());
  const std::vector<Entity> e = OrThrow(world.SpawnMany(std::vector<Position>(3)));
  Watcher watcher = OrThrow(OpenPatiently(proxy.address()).Watch("SELECT Position.x"));
  OrThrow(watcher.Next());
  proxy.LoseReplies();
  OrThrow(world.Set(e[1], Position{7, 0}));
  proxy.Cut();
  const WatchUpdate update = NextChange(watcher);
  EXPECT_FALSE(update.reset);
  EXPECT_EQ(Spell(update.change), "@1v1, 7.0");
}

TEST(RemoteWatch, ANewEpochBringsAResetUnlessTheQueryNamesAHandle) {
  std::optional<ServerProcess> server(std::in_place);
  const std::string address = server->address();
  const RemoteWorld world = OpenPatiently(address);
  const Entity ship = OrThrow(world.Spawn(Position{1, 0}));
  Watcher all = OrThrow(world.Watch("SELECT id"));
  Watcher one = OrThrow(world.Watch("SELECT id WHERE id = $ship", {{"ship", ship}}));
  OrThrow(all.Next());
  OrThrow(one.Next());
  server.reset();
  server.emplace(std::vector<std::string>(), address);
  // The same revision, of another history.
  OrThrow(OpenPatiently(address).SpawnMany(std::vector<Position>(2)));
  const WatchUpdate update = NextChange(all);
  EXPECT_TRUE(update.reset);
  EXPECT_EQ(update.enter.size(), 2);
  absl::Status end;
  while (end.ok()) end = one.Next().status();
  EXPECT_FAILS(end, kEpochChanged, "default");
}

TEST(RemoteWatch, OneThatStallsHoldsUpNobodyAndThenCatchesUpInFewSteps) {
  const ServerProcess server;
  const RemoteWorld world = OpenPatiently(server.address());
  OrThrow(world.Execute("CREATE COMPONENT P (x i64); SPAWN 200000 OF P"));
  Watcher stalled = OrThrow(world.Watch("SELECT P"));
  Watcher prompt = OrThrow(world.Watch("SELECT max(P.x)"));
  OrThrow(prompt.Next());
  constexpr int kCommits = 60;
  for (int i = 1; i <= kCommits; ++i) {
    OrThrow(world.Execute("UPDATE P.x = P.x + 1"));
    ASSERT_EQ(Spell(NextChange(prompt).enter), std::to_string(i));
  }
  EXPECT_EQ(OrThrow(world.Stats()).watches.watchers, 2);
  int steps = 0;
  for (std::uint64_t revision = 0; revision <= kCommits; ++steps)
    revision = NextChange(stalled).revision;
  EXPECT_LT(steps, kCommits / 2);
}

TEST(RemoteWatch, OneThatStallsDoesNotHoldUpTheServersStop) {
  ServerProcess server;
  const RemoteWorld world = OpenPatiently(server.address());
  OrThrow(world.Execute("CREATE COMPONENT P (x i64); SPAWN 200000 OF P"));
  const Watcher stalled = OrThrow(world.Watch("SELECT P"));
  for (int i = 0; i < 40; ++i, std::this_thread::sleep_for(10ms))
    OrThrow(world.Execute("UPDATE P.x = P.x + 1"));
  const auto start = Stop::Clock::now();
  server.Signal(SIGTERM);
  EXPECT_EQ(server.Wait(), 0);
  // Or the drain ran out.
  EXPECT_LT(Stop::Clock::now() - start, 8s);
}

TEST(RemoteWatch, ACallerThatNeverWaitsStillHearsOfALostServerAndResumes) {
  std::optional<ServerProcess> server(std::in_place);
  const std::string address = server->address();
  Watcher watcher =
      OrThrow(OpenPatiently(address, {.reconnect_timeout = 300ms}).Watch("SELECT id"));
  OrThrow(watcher.Next());
  const auto poll = [&] {
    std::this_thread::sleep_for(1ms);
    return watcher.Next(Stop::After(0ms));
  };
  server.reset();
  while (ReasonOf(poll().status()) != Reason::kUnavailable) {
  }
  server.emplace(std::vector<std::string>(), address);
  absl::StatusOr<WatchUpdate> update = poll();
  while (!update.ok()) update = poll();
  EXPECT_TRUE(update->reset);
}

TEST(RemoteWatch, ARateCapMakesStepsLarger) {
  const ServerProcess server;
  const RemoteWorld world = OpenPatiently(server.address());
  EXPECT_FAILS(world.Watch("SELECT tick", {}, {.max_rate = -1}), kInvalidValue, "rate must be");
  const auto start = Stop::Clock::now();
  Watcher watcher = OrThrow(world.Watch("SELECT tick", {}, {.max_rate = 5}));
  OrThrow(world.Run(500));
  for (int i = 0; i < 4; ++i) NextChange(watcher);
  EXPECT_GE(Stop::Clock::now() - start, 600ms);
}

}  // namespace
}  // namespace orrery::test

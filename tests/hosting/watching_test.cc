// A world's watchers and its history.

#include <gmock/gmock.h>

#include <thread>

#include "codec/watches.h"
#include "support/fake_disk.h"
#include "support/local_server.h"
#include "support/rows.h"

namespace orrery::server {
namespace {

using namespace std::chrono_literals;
using test::Spell;

// It is sent one update ahead of what it has asked for, at most.
class RawWatch {
 public:
  RawWatch(test::LocalServer& server, const std::string& select,
           std::optional<std::uint64_t> resume = {})
      : stream_(server) {
    const std::string from = resume.has_value()
                                 ? internal::Cat("resume { revision: ", *resume,
                                                 " epoch: ", server.world()->epoch(), " }")
                                 : "";
    stream_.Send("calls { credit: 1 watch { world: 'default' select: '" + select + "' " + from +
                 " } }");
  }

  absl::StatusOr<WatchUpdate> Next() {
    if (std::exchange(begun_, true)) stream_.Send("calls { credit: 1 }");
    return internal::Catch([&] {
      v1::Reply reply = OrThrow(stream_.Receive());
      OrThrow(test::StatusOf(reply));
      WatchUpdate update;
      codec::Decode(*reply.mutable_watch(), update);
      return update;
    });
  }

 private:
  test::RawStream stream_;
  bool begun_ = false;
};

class Watching : public testing::Test {
 protected:
  void Start(std::size_t history_bytes) {
    server.emplace(ServerOptions{.data_dir = "/data", .watch_history_bytes = history_bytes}, disk);
    world = OrThrow(server->Connect().Open("default"));
    OrThrow(world->Execute("CREATE COMPONENT P (x i64); SPAWN 4000 OF P {x: index}"));
  }

  void Write() { OrThrow(world->Execute("UPDATE P.x = P.x - 1 WHERE P.x <= 0")); }
  WatchStats Stats() const { return OrThrow(world->Stats()).watches; }
  WatchUpdate Resume(std::uint64_t revision, const std::string& query = kQuery) {
    return OrThrow(RawWatch(*server, query, revision).Next());
  }

  static constexpr const char* kQuery = "SELECT P.x";
  test::FakeDisk disk;
  std::optional<test::LocalServer> server;
  std::optional<RemoteWorld> world;
};

TEST_F(Watching, AResumeFromTheOldestKeptRevisionGetsChangesAndOneFromBeforeItAReset) {
  Start(200'000);
  RawWatch watch(*server, kQuery);
  OrThrow(watch.Next());
  for (int i = 0; i < 20; ++i) {
    Write();
    OrThrow(watch.Next());
  }
  const WatchStats stats = Stats();
  ASSERT_GT(stats.history_revisions, 1);
  ASSERT_LT(stats.history_revisions, 20);
  EXPECT_LE(stats.history_bytes, stats.history_budget);

  const std::uint64_t newest = world->LastRevision();
  const std::uint64_t oldest = newest + 1 - stats.history_revisions;
  const WatchUpdate step = Resume(oldest);
  EXPECT_GT(step.revision, oldest);
  EXPECT_EQ(Spell(step.change), "@0v1, -" + std::to_string(step.revision - 1));
  EXPECT_TRUE(Resume(oldest - 1).reset);
  EXPECT_TRUE(Resume(newest).empty());
  EXPECT_TRUE(Resume(newest + 1).reset);
}

TEST_F(Watching, WatchersOfOneQueryShareAFeedAndASlowOneTakesOneLargeStep) {
  Start(0);
  RawWatch one(*server, kQuery);
  RawWatch slow(*server, kQuery);
  OrThrow(one.Next());
  OrThrow(slow.Next());
  EXPECT_EQ(Stats().queries, 1);
  for (int i = 0; i < 5; ++i) {
    Write();
    OrThrow(one.Next());
  }
  WatchUpdate update = OrThrow(slow.Next());
  if (update.revision < 6) update = OrThrow(slow.Next());
  EXPECT_EQ(update.revision, 6);
  EXPECT_EQ(Spell(update.change), "@0v1, -5");
}

TEST_F(Watching, ARevisionThatTheDiskTookBackIsNeverSentOrTheStartOfAStep) {
  Start(1 << 20);
  RawWatch watch(*server, kQuery);
  OrThrow(watch.Next());
  disk.FailFrom(0, 1);
  EXPECT_FALSE(world->Execute("UPDATE P.x = -1 WHERE P.x = 0").ok());
  EXPECT_FAILS(watch.Next(), kUnavailable, "the disk failed");
  while (!world->Execute("UPDATE P.x = 77 WHERE P.x = 1").ok()) std::this_thread::sleep_for(10ms);
  EXPECT_EQ(Spell(Resume(1).enter).substr(0, 18), "@0v1, 0 | @1v1, 77");
}

TEST_F(Watching, TheBudgetCountsText) {
  Start(1 << 20);
  OrThrow(world->Execute("CREATE COMPONENT T (s string, n i32); SPAWN 10 OF T {s: $s}",
                         {{"s", std::string(40'000, 'x')}}));
  RawWatch watch(*server, "SELECT T.n");
  OrThrow(watch.Next());
  for (int i = 0; i < 10; ++i) {
    OrThrow(world->Execute("UPDATE T.n = T.n + 1"));
    OrThrow(watch.Next());
  }
  EXPECT_EQ(Stats().history_revisions, 3);
}

TEST_F(Watching, AResumeStepsOverARevisionAtWhichTheQueryFailed) {
  Start(1 << 20);
  const std::string query = "SELECT 1 / (P.x + 1)";
  RawWatch failing(*server, query);
  OrThrow(failing.Next());
  Write();
  EXPECT_FAILS(failing.Next(), kArithmetic, "division by zero");
  Write();
  EXPECT_EQ(Spell(Resume(1, query).change), "@0v1, -1");
}

TEST_F(Watching, AWatcherIsToldOfProgressAndOfNothingAtAll) {
  Start(0);
  server->StartUpkeep();
  RawWatch watch(*server, kQuery);
  OrThrow(watch.Next());
  OrThrow(world->Spawn());
  for (int told = 0; told < 2; ++told) {
    const WatchUpdate update = OrThrow(watch.Next());
    EXPECT_TRUE(update.empty());
    EXPECT_EQ(update.revision, 2);
  }
}

TEST_F(Watching, DroppingTheWorldEndsItsWatchesWithTheReason) {
  Start(0);
  RawWatch watch(*server, kQuery);
  OrThrow(watch.Next());
  OrThrow(server->Connect().Drop("default"));
  EXPECT_FAILS(watch.Next(), kWorldNotFound, "world default was dropped");
  while (server->meters().watches > 0) std::this_thread::sleep_for(1ms);
}

}  // namespace
}  // namespace orrery::server

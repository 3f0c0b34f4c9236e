// Players' streams, message by message and many at once.

#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include "access/player_tokens.h"
#include "support/fake_disk.h"
#include "support/local_server.h"
#include "support/rows.h"

namespace orrery::server {
namespace {

using namespace std::chrono_literals;

class Players : public testing::Test {
 protected:
  Players() {
    std::ofstream(secret_file) << key.bytes;
    server.emplace(ServerOptions{.token = "root", .data_dir = "/data", .players = options}, disk);
    admin = OrThrow(server->Connect({.token = "root"}).Open("default"));
    OrThrow(admin->Execute(R"(
      CREATE RESOURCE Tally (calls i64, arrivals i64, departures i64);
      CREATE EVENT Added (user string);
      CREATE PROCEDURE arrive() ON CONNECT { UPDATE Tally.arrivals += 1 };
      CREATE PROCEDURE leave() ON DISCONNECT { UPDATE Tally.departures += 1 };
      CREATE PROCEDURE add() { UPDATE Tally.calls += 1; EMIT Added {user: caller()} };
      CREATE PROCEDURE idle() { RETURN };
      CREATE QUERY total() AS SELECT Tally.calls;
      CREATE QUERY mine() AS SELECT Added WHERE Added.user = caller();
      GRANT add, idle, total, mine TO PLAYERS)"));
  }
  ~Players() override { std::filesystem::remove(secret_file); }

  std::string TokenOf(const std::string& name) const {
    return MintPlayerToken(name, {"default"}, 1h, key, options);
  }

  // Calls a procedure right after a watch's first update, and gives the lane that answers first.
  std::uint64_t FirstToAnswer(const std::string& token, const std::string& procedure) {
    test::RawStream stream(*server, "Multiplex", token);
    stream.Send("calls { tag: 1 watch { world: 'default' select: 'CALL total()' } }");
    EXPECT_TRUE(OrThrow(stream.Receive()).has_watch());
    stream.Send(
        "calls { tag: 2 reply_may_wait: true execute { world: 'default' statements: 'CALL " +
        procedure + "()' } }");
    const v1::Reply first = OrThrow(stream.Receive());
    EXPECT_TRUE((first.tag() == 2 ? first : OrThrow(stream.Receive())).has_write());
    return first.tag();
  }

  // Gives how many calls it made.
  std::size_t Visit(const std::string& name) {
    constexpr std::size_t kCalls = 20;
    const RemoteWorld world = OrThrow(server->Connect({.token = TokenOf(name)}).Open("default"));
    const Watcher total = OrThrow(world.Watch("CALL total()"));
    Watcher mine = OrThrow(world.Watch("CALL mine()"));
    Pipeline pipeline = world.OpenPipeline();
    Batch batch;
    batch.Call("add");
    std::vector<std::uint64_t> made;
    for (std::size_t call = 1; call <= kCalls; ++call) {
      OrThrow(pipeline.Send(batch));
      while (call % 5 == 0 && pipeline.pending() > 0)
        made.push_back(OrThrow(pipeline.Receive()).revision);
    }
    std::vector<std::uint64_t> heard;
    while (heard.empty() || heard.back() < made.back()) {
      const WatchUpdate update = OrThrow(mine.Next());
      heard.insert(heard.end(), update.revisions.begin(), update.revisions.end());
    }
    EXPECT_THAT(heard, testing::IsSupersetOf(made));
    EXPECT_TRUE(std::ranges::adjacent_find(heard, std::greater_equal()) == heard.end());
    return kCalls;
  }

  const std::string secret_file = testing::TempDir() + "orrery-secret-" + std::to_string(getpid());
  const SigningKey key{"HS256", std::string(40, 'k')};
  const PlayerOptions options{
      .secret_file = secret_file, .calls_per_second = 10'000, .timeout = {}};
  test::FakeDisk disk;
  std::optional<test::LocalServer> server;
  std::optional<RemoteWorld> admin;
};

TEST_F(Players, AReplyThatMayWaitFollowsTheUpdateThatItCaused) {
  // On a slow machine, the watch may have been quiet for too long by the time of the call.
  bool followed = false;
  for (int attempt = 0; attempt < 100 && !followed; ++attempt)
    followed = FirstToAnswer(TokenOf("ann"), "add") == 1;
  EXPECT_TRUE(followed);
}

TEST_F(Players, AReplyThatMayWaitComesThoughNoUpdateDoes) {
  EXPECT_EQ(FirstToAnswer(TokenOf("ann"), "idle"), 2U);
}

TEST_F(Players, WhoComeAndGoAtOnceHearOfEachCallAndLeaveAsOftenAsTheyArrive) {
  server->StartUpkeep();
  OrThrow(admin->Run(100));
  std::vector<std::future<std::size_t>> visitors;
  for (const char* name : {"ann", "ann", "bob", "bob", "cy"})
    visitors.push_back(
        std::async(std::launch::async, [this, name] { return Visit(name) + Visit(name); }));
  std::size_t calls = 0;
  for (std::future<std::size_t>& visitor : visitors) calls += visitor.get();
  EXPECT_EQ(test::Rows(*admin, "SELECT Tally.calls"), std::to_string(calls));

  const auto present = [&] {
    return test::Rows(*admin, "SELECT Tally.arrivals - Tally.departures");
  };
  for (const auto until = Clock::now() + 1min; present() != "0" && Clock::now() < until;)
    std::this_thread::sleep_for(5ms);
  EXPECT_EQ(present(), "0");
  EXPECT_GE(std::stoi(test::Rows(*admin, "SELECT Tally.arrivals")), 3);
}

}  // namespace
}  // namespace orrery::server

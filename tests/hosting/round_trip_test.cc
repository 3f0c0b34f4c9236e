// Every state that a world can reach comes back, from a snapshot and from its log.
// ORRERY_RANDOM_WORLDS sets how many worlds are tried.

#include <gmock/gmock.h>

#include <cstdlib>
#include <sstream>

#include "orrery/internal/failure.h"
#include "orrery/internal/replay.h"
#include "support/fake_disk.h"
#include "support/local_server.h"
#include "support/random_scripts.h"
#include "support/rows.h"

namespace orrery::server {
namespace {

using internal::Cat;
using internal::Catch;

// All that a world is. A view would make the next write copy its pages, so none is taken.
struct Contents {
  explicit Contents(const World& world)
      : hash(world.Hash()), digest(internal::DigestContents(world).value) {
    std::ostringstream out;
    OrThrow(world.Save(out));
    snapshot = out.str();
  }
  explicit Contents(test::LocalServer& server)
      : Contents(server.Read([](const World& world) { return Contents(world); })) {}

  friend bool operator==(const Contents&, const Contents&) = default;
  friend void PrintTo(const Contents& contents, std::ostream* out) {
    *out << "hash " << contents.hash << ", digest " << contents.digest << ", "
         << contents.snapshot.size() << " bytes";
  }

  std::uint64_t hash;
  std::uint64_t digest;  // In a world that has been written to, it is made of cached parts.
  std::string snapshot;
};

std::string Spell(const absl::StatusOr<BatchResult>& result) {
  if (!result.ok()) return internal::MessageOf(result.status());
  std::string text = Cat("revision ", result->revision);
  for (const StatementResult& statement : result->statements)
    text += Cat("; ", statement.touched, " touched; ", test::Spell(statement.rows));
  return text;
}

// A served world, and a twin that is loaded anew from its snapshot before each command.
class RoundTrip {
 public:
  // These give whether the command was committed.
  bool Apply(Batch batch) {
    if (++requests_ % 2 == 0) batch.SetRequestId(Cat("request ", requests_));
    const absl::StatusOr<BatchResult> served = served_.Apply(batch);
    EXPECT_EQ(Spell(twin_.Apply(batch)), Spell(served));
    return Compare(served.ok());
  }

  bool Tick(const std::string& select) {
    // The server checks the query first, and doesn't tick if it is wrong.
    absl::Status served = served_.TickAndSelect(0.5, select).status();
    if (served.message().find("the tick was committed") == 0) served = absl::OkStatus();
    if (served.ok() || select.empty()) {
      EXPECT_EQ(twin_.Tick(0.5), served);
    }
    return Compare(served.ok());
  }

  void Checkpoint() { server_.Checkpoint(); }
  std::vector<Entity> Entities() const { return OrThrow(twin_.Entities()); }

 private:
  bool Compare(bool committed) {
    const Contents live(server_);
    EXPECT_EQ(Contents(twin_), live) << "a loaded world has gone another way";
    std::istringstream snapshot(live.snapshot);
    twin_ = OrThrow(World::Load(snapshot));
    if (!committed) return false;
    EXPECT_EQ(Contents(twin_), live) << "after a load";

    const std::unique_ptr<test::FakeDisk> files = disk_.AfterPowerCut(0);
    test::LocalServer recovered(options_, *files);
    EXPECT_EQ(Contents(recovered), live) << "after a replay";
    return true;
  }

  const ServerOptions options_ = {.threads = 1, .data_dir = "/data"};
  test::FakeDisk disk_;
  test::LocalServer server_{options_, disk_};
  const RemoteWorld served_ = OrThrow(server_.Connect().Open("default"));
  World twin_;
  int requests_ = 0;
};

Batch BatchOf(const std::string& script) {
  Batch batch;
  batch.Execute(script);
  return batch;
}

Batch PointWrites(const std::vector<Entity>& entities, std::mt19937& random) {
  const auto any = [&] { return entities[random() % entities.size()]; };
  Batch batch;
  batch.SkipDeadEntities();
  batch.Set(any(), Record{.fields = {{"x", static_cast<double>(random() % 100)}}, .name = "A"});
  if (random() % 2 == 0) batch.Call("p", any(), 2);
  if (random() % 2 == 0) batch.Destroy(any());
  return batch;
}

TEST(RandomWorlds, ComeBackFromASnapshotAndFromTheLogAfterEachCommit) {
  constexpr int kCommands = 70;

  const char* given = std::getenv("ORRERY_RANDOM_WORLDS");
  const unsigned worlds = given != nullptr ? std::stoi(given) : 40;
  std::set<std::string> never_committed = test::RandomScripts::AllAlternatives();
  int failed_ticks = 0;

  // Unless it is told how many, it goes on until the rarest rule has had its turn.
  const auto lacks_a_rule = [&] { return given == nullptr && !never_committed.empty(); };
  for (unsigned seed = 0; seed < (lacks_a_rule() ? 5 * worlds : worlds); ++seed) {
    test::RandomScripts scripts(seed);
    std::mt19937 random(seed);
    RoundTrip world;
    std::string history;
    const auto note = [&](const std::string& command) {
      history += command + "\n";
      return command;
    };
    const auto cover = [&](bool committed) {
      if (!committed) history += "-- that failed\n";
      if (committed)
        std::erase_if(never_committed,
                      [&](const auto& one) { return scripts.used().contains(one); });
      return committed;
    };
    const absl::Status status = Catch([&] {
      while (!cover(world.Apply(BatchOf(note(scripts.First()))))) continue;
      for (int command = 0; command < kCommands && !HasFailure(); ++command) {
        const unsigned choice = random() % 20;
        if (choice < 13) {
          cover(world.Apply(BatchOf(note(scripts.Next()))));
        } else if (choice < 17) {
          note("-- a tick");
          failed_ticks += world.Tick("") ? 0 : 1;
        } else if (choice == 17) {
          note("-- a tick that selects");
          world.Tick(note(scripts.Query()));
        } else if (const std::vector<Entity> all = world.Entities(); choice == 18 && !all.empty()) {
          note("-- point writes");
          world.Apply(PointWrites(all, random));
        } else {
          note("-- a checkpoint");
          world.Checkpoint();
        }
      }
    });
    ASSERT_TRUE(status.ok() && !HasFailure()) << status << "\nseed " << seed << ":\n" << history;
  }
  if (given != nullptr) return;
  EXPECT_THAT(never_committed, testing::IsEmpty());
  EXPECT_GT(failed_ticks, 0) << "no world had a system that could not run";
}

}  // namespace
}  // namespace orrery::server

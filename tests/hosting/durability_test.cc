// A server on a disk that fails and loses power.

#include <thread>

#include "absl/strings/str_replace.h"

#include "durable/log_file.h"
#include "durable/offline.h"
#include "orrery/internal/failure.h"
#include "support/components.h"
#include "support/fake_disk.h"
#include "support/local_server.h"
#include "support/rows.h"

namespace orrery::server {
namespace {

using internal::Catch;
using test::FakeDisk;
using test::LocalServer;
using testing::HasSubstr;

// Checkpoints come only when a test asks.
ServerOptions Options() {
  return {.threads = 1, .data_dir = "/data", .checkpoint_log_bytes = 0, .checkpoint_replay = {}};
}

// Gives the revision that it was told.
absl::StatusOr<std::uint64_t> Execute(LocalServer& server, const std::string& world,
                                      const std::string& statements, const std::string& id = "") {
  v1::Call call;
  call.mutable_execute()->set_world(world);
  call.mutable_execute()->set_statements(statements);
  call.mutable_execute()->mutable_retry()->set_request_id(id);
  return Catch([&] { return OrThrow(server.Call(call)).write().header().revision(); });
}

std::string Select(LocalServer& server, const std::string& query) {
  const View view = server.ViewOf();
  return test::Rows(view, query);
}

// Each world's revision and hash.
using Picture = std::map<std::string, std::pair<std::uint64_t, std::uint64_t>>;

Picture PictureOf(LocalServer& server) {
  Picture picture;
  for (const WorldPtr& world : server.registry().All()) {
    const View view = server.ViewOf(world->name());
    picture[world->name()] = {view.Revision(), view.Hash()};
  }
  return picture;
}

// Each is acknowledged unless it throws.
std::vector<std::function<void(LocalServer&)>> Workload() {
  const auto write = [](const std::string& world, const std::string& statements) {
    return [=](LocalServer& server) {
      OrThrow(Execute(server, world, statements, world + statements));
    };
  };
  const auto call = [](const std::string& text) {
    return [=](LocalServer& server) { OrThrow(server.Call(text)); };
  };
  const auto checkpoint = [](LocalServer& server) {
    if (server.world()->checkpointer() != nullptr) server.Checkpoint();
  };
  return {
      write("default",
            "CREATE COMPONENT P (x f64) TRACKED; CREATE SYSTEM s { SPAWN P {x: random()} }"),
      call("tick { world: 'default' dt: 0.5 retry { writer: 9 sequence: 1 } }"),
      checkpoint,
      write("default", "SPAWN 50 OF P {x: random()}"),
      call("fork_world { world: 'default' to: 'twin' seed: 7 retry { request_id: 'fork' } }"),
      write("twin", "DESTROY WHERE P.x < 0.5"),
      call("create_world { world: 'other' seed: 1 retry { writer: 9 sequence: 2 } }"),
      checkpoint,
      call("tick { world: 'default' dt: 0.5 retry { writer: 9 sequence: 3 acknowledged: 2 } }"),
      call("drop_world { world: 'twin' retry { request_id: 'drop' } }"),
      checkpoint,
      write("default", "UPDATE P.x = P.x + random()"),
  };
}

// The worlds before the workload, and after each of its steps.
std::vector<Picture> History() {
  LocalServer server;
  std::vector<Picture> history = {PictureOf(server)};
  for (const auto& step : Workload()) {
    step(server);
    history.push_back(PictureOf(server));
  }
  return history;
}

// The parameter is how many steps fail in a row.
class FailingDisk : public testing::TestWithParam<std::size_t> {};

TEST_P(FailingDisk, WhicheverStepFailsRecoveryHasEveryAcknowledgedCommit) {
  const std::vector<Picture> history = History();
  const auto workload = Workload();
  std::size_t failing = 0;
  for (bool failed = true; failed; ++failing) {
    SCOPED_TRACE(testing::Message() << "failing from step " << failing);
    FakeDisk disk;
    disk.FailFrom(failing, GetParam());
    std::size_t acknowledged = 0;
    std::optional<LocalServer> server;
    const absl::Status status = Catch([&] {
      server.emplace(Options(), disk);
      for (; acknowledged < workload.size(); ++acknowledged) workload[acknowledged](*server);
    });
    failed = disk.has_failed();
    ASSERT_TRUE(failed || status.ok()) << status;
    if (server.has_value()) {
      ASSERT_EQ(PictureOf(*server), history[acknowledged]) << "readers see what isn't durable";
    }
    for (unsigned seed = 0; seed < 5; ++seed) {
      const std::unique_ptr<FakeDisk> survivor = disk.AfterPowerCut(seed);
      LocalServer recovered(Options(), *survivor);
      ASSERT_THAT(recovered.registry().damaged(), testing::IsEmpty());
      ASSERT_THAT(PictureOf(recovered),
                  testing::AnyOf(history[acknowledged],
                                 history[std::min(acknowledged + 1, workload.size())]));
      // The write that was in doubt is sent again.
      for (std::size_t next = acknowledged; next < workload.size(); ++next)
        workload[next](recovered);
      const std::unique_ptr<FakeDisk> at_the_end = survivor->AfterPowerCut(0);
      LocalServer again(Options(), *at_the_end);
      ASSERT_EQ(PictureOf(again), history.back());
    }
  }
  EXPECT_GT(failing, 80);
}

INSTANTIATE_TEST_SUITE_P(OnceOrForGood, FailingDisk, testing::Values(1, 1'000'000));

class Durability : public testing::Test {
 protected:
  Durability() {
    OrThrow(Execute(*server, "default", "CREATE COMPONENT P (n i32)"));
    OrThrow(server->Call("create_world { world: 'other' }"));
  }

  void Spawn(int count) {
    for (int i = 0; i < count; ++i) OrThrow(Execute(*server, "default", "SPAWN P"));
  }

  void Restart() {
    server.reset();
    disk = disk->AfterPowerCut(0);
    options.on_warning = [this](const std::string& line) { warnings += line + "\n"; };
    server.emplace(options, *disk);
  }

  std::string Bytes(const std::string& file) { return ReadFile(*disk, kWorld + file, 1 << 20); }

  void Replace(const std::string& file, const std::string& bytes) {
    WriteFile(*disk, kWorld + file, bytes);
    disk->SyncDirectory("/data/worlds/default");
  }

  void Flip(const std::string& file, std::size_t offset) {
    std::string bytes = Bytes(file);
    bytes.at(offset) ^= 0x10;
    Replace(file, bytes);
  }

  // Changes the first log as damage never would: its checksums are right.
  void Forge(const std::string& text, const std::string& by) {
    std::vector<std::string> records;
    ReadLog(*disk, kWorld + "00000001.log", [&](std::uint64_t, std::string_view record) {
      std::string forged =
          absl::StrReplaceAll(absl::string_view(record.data(), record.size()), {{text, by}});
      AddToFrame({&forged, 1}, records);
      return true;
    });
    Replace("00000001.log", Bytes("00000001.log").substr(0, kLogHeaderBytes));
    const auto log = disk->Open(kWorld + "00000001.log", FileSystem::Mode::kWrite);
    WriteFrame(*log, kLogHeaderBytes, 1, records);
    log->Sync();
  }

  absl::Status Fault() {
    return Catch([&] { server->world(); });
  }

  absl::StatusOr<std::string> Offline(std::string (*work)(const DataDirectory&,
                                                          const std::string&)) {
    return Catch([&] {
      return work(DataDirectory(*disk, "/data", DataDirectory::Use::kExisting), "default");
    });
  }

  static inline const std::string kWorld = "/data/worlds/default/";
  ServerOptions options = Options();
  std::unique_ptr<FakeDisk> disk = std::make_unique<FakeDisk>();
  std::optional<LocalServer> server{std::in_place, options, *disk};
  std::string warnings;
};

TEST_F(Durability, OnAFullDiskReadsGoOnAndWritesComeBackWithTheRoom) {
  Spawn(2);
  disk->FailFrom(0, 1'000'000);
  EXPECT_FAILS(Execute(*server, "default", "SPAWN P"), kUnavailable, "No space left");
  EXPECT_FAILS(Execute(*server, "default", "SPAWN P"), kStorageFailed, "writes are refused");
  EXPECT_EQ(OrThrow(Execute(*server, "default", "SELECT 1")), 3);
  EXPECT_EQ(Select(*server, "SELECT count(*)"), "2");
  disk->FailFrom(0, 0);
  for (int i = 0; i < 100 && !Execute(*server, "default", "SPAWN P").ok(); ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  Restart();
  EXPECT_EQ(Select(*server, "SELECT count(*)"), "3");
}

TEST_F(Durability, ARepeatGetsTheFirstResultAfterALogOrACheckpoint) {
  const std::uint64_t epoch = server->world()->epoch();
  const std::uint64_t first = OrThrow(Execute(*server, "default", "SPAWN P", "once"));
  for (int round = 0; round < 2; ++round) {
    Spawn(1);
    Restart();
    EXPECT_EQ(OrThrow(Execute(*server, "default", "SPAWN P", "once")), first);
    server->Checkpoint();
  }
  EXPECT_EQ(Select(*server, "SELECT count(*)"), "3");
  EXPECT_EQ(server->world()->epoch(), epoch);
}

TEST_F(Durability, ARepeatOfAFailedWriteDoesNotOvertakeTheWritesAfterIt) {
  const auto destroy = [&](const std::string& retry) {
    return server->Call("execute { world: 'default' statements: 'DESTROY WHERE id = @a' retry { " +
                        retry + " } }");
  };
  const std::string identities[] = {"request_id: 'first'", "writer: 5 sequence: 1"};
  for (const std::string& identity : identities)
    EXPECT_FAILS(destroy(identity), kEntityNotFound, "no entity named a");
  OrThrow(Execute(*server, "default", "SPAWN NAMED 'a'"));
  for (int round = 0; round < 2; ++round) {
    Restart();
    for (const std::string& identity : identities)
      EXPECT_FAILS(destroy(identity + " age_ms: 1"), kEntityNotFound, "no entity named a");
    server->Checkpoint();
  }
}

TEST_F(Durability, AWritersUnacknowledgedResultsOutlastALogAndACheckpoint) {
  const auto send = [&](int sequence, const std::string& more) {
    return server->Call(
        internal::Cat("apply { world: 'default' readable: true steps { spawn { count: ", sequence,
                      " } } retry { writer: 5 sequence: ", sequence, more, " } }"));
  };
  std::vector<std::string> first;
  for (const int sequence : {1, 2, 3}) first.push_back(OrThrow(send(sequence, "")).DebugString());
  for (int round = 0; round < 2; ++round) {
    Restart();
    for (const int sequence : {1, 2, 3})
      EXPECT_EQ(OrThrow(send(sequence, " age_ms: 1")).DebugString(), first[sequence - 1]);
    server->Checkpoint();
  }
  OrThrow(send(4, " acknowledged: 2"));
  Restart();
  EXPECT_FAILS(send(2, " age_ms: 1"), kOutcomeUnknown, "was acknowledged");
  EXPECT_EQ(OrThrow(send(3, " age_ms: 1")).DebugString(), first[2]);
  EXPECT_EQ(Select(*server, "SELECT count(*)"), "10");
}

TEST_F(Durability, EachLogHasTheLayoutsThatItsCommandsName) {
  {
    const RemoteWorld world = OrThrow(server->Connect().Open("default"));
    OrThrow(world.Spawn(test::Position{1, 2}));
    server->Checkpoint();
    OrThrow(world.Spawn(test::Position{3, 4}));
    disk->FailFrom(0, 1);
    EXPECT_FAILS(world.Spawn(test::Velocity{}), kStorageFailed, "writes are refused");
    while (!world.Spawn(test::Velocity{5, 6}).ok())
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  Restart();
  EXPECT_EQ(Select(*server, "SELECT sum(Position.x)"), "4.0");
  EXPECT_EQ(Select(*server, "SELECT Velocity"), "5.0, 6.0");
}

TEST_F(Durability, AGarbledEndIsKeptAsideAndBeginsANewEpoch) {
  const std::uint64_t epoch = server->world()->epoch();
  const std::string sound = Bytes("00000001.log");
  Replace("00000001.log", sound + std::string(500, 'x'));
  Restart();
  EXPECT_EQ(Bytes("00000001.log.from-" + std::to_string(sound.size())), std::string(500, 'x'));
  EXPECT_NE(server->world()->epoch(), epoch);
}

TEST_F(Durability, WithASyncIntervalOnlyACleanStopKeepsTheEpoch) {
  options.sync_interval = std::chrono::hours(1);
  Restart();
  const std::uint64_t epoch = server->world()->epoch();
  Spawn(1);
  server->Checkpoint();
  Restart();
  EXPECT_EQ(server->world()->epoch(), epoch);
  Spawn(1);
  Restart();
  EXPECT_EQ(Select(*server, "SELECT count(*)"), "1");
  EXPECT_NE(server->world()->epoch(), epoch);
}

TEST_F(Durability, EveryDamagedByteIsNoticedAndOnlyTheLastRecordMayBeDropped) {
  Spawn(2);
  const std::size_t last_frame = Bytes("00000001.log").size();
  Spawn(1);
  const std::uint64_t epoch = server->world()->epoch();
  const std::unique_ptr<FakeDisk> sound = disk->AfterPowerCut(0);
  for (const std::string file : {"00000001.log", "00000001.checkpoint"}) {
    for (std::size_t offset = 0, size = ReadFile(*sound, kWorld + file, 1 << 20).size();
         offset < size; ++offset) {
      SCOPED_TRACE(file + " at " + std::to_string(offset));
      server.reset();
      disk = sound->AfterPowerCut(0);
      Flip(file, offset);
      const std::string damaged = Bytes(file);
      warnings.clear();
      Restart();
      ASSERT_TRUE(Execute(*server, "other", "SPAWN").ok());
      if (file.ends_with("log") && offset >= last_frame) {
        ASSERT_EQ(Select(*server, "SELECT count(*)"), "2");
        ASSERT_THAT(warnings, HasSubstr("dropped a torn last record"));
        ASSERT_EQ(Bytes(file + ".from-" + std::to_string(last_frame)), damaged.substr(last_frame));
        ASSERT_NE(server->world()->epoch(), epoch);
        continue;
      }
      ASSERT_THAT(std::string(Fault().message()),
                  testing::AllOf(HasSubstr(kWorld + file),
                                 testing::ContainsRegex("at offset [0-9]+|format version")));
      ASSERT_EQ(Bytes(file), damaged);
    }
  }
}

TEST_F(Durability, AReplayThatGoesAnotherWayIsNotServed) {
  Spawn(1);
  Forge("SPAWN P", "SPAWN 2");
  Restart();
  EXPECT_FAILS(Fault(), kDataLoss, "replaying the commit after revision 1 gives another outcome");
}

TEST_F(Durability, NorIsOneThatGivesOtherValuesAndASalvageGoesBackToBeforeThem) {
  OrThrow(Execute(*server, "default", "SPAWN P {n: 111}"));
  // A digest follows the commit at once, or with the upkeep that is due a moment later.
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  server->world()->MaintainLog();
  Spawn(1);
  Forge("111", "999");
  Restart();
  EXPECT_FAILS(Fault(), kDataLoss, "from revision 1 to 2 gives other values");
  EXPECT_FAILS(Offline(Verify), kDataLoss, "other values");
  EXPECT_THAT(OrThrow(Offline(Salvage)), HasSubstr("salvaged revision 1, 0 entities"));
}

TEST_F(Durability, ARepeatGetsItsRowsFromTheLogOrIsToldThatTheyWereTooMany) {
  const auto apply = [&](int rows) {
    Batch batch;
    batch.Execute("SPAWN $n OF P {n: index}; SELECT P.n LIMIT $n", {{"n", rows}});
    batch.SetRequestId(std::to_string(rows));
    return OrThrow(server->Connect().Open("default")).Apply(batch);
  };
  OrThrow(apply(3));
  EXPECT_EQ(OrThrow(apply(20'000)).statements.at(1).rows.size(), 20'000);
  Restart();
  EXPECT_EQ(test::Spell(OrThrow(apply(3)).statements.at(1).rows), "0 | 1 | 2");
  EXPECT_FAILS(apply(20'000), kResultNotKept, "committed as revision 3");
  EXPECT_EQ(Select(*server, "SELECT count(*)"), "20003");
}

TEST_F(Durability, AForeignExceptionAfterACommitLeavesTheLogInStepWithTheWorld) {
  OrThrow(Execute(*server, "default", "SPAWN 20000 OF P {n: index}"));
  // A tick without systems asks only a few times, so the fault comes in its query.
  int asked = 0;
  const Stop faulty = {.cancelled = [&]() -> bool {
    if (++asked == 10) throw std::logic_error("a fault");
    return false;
  }};
  const auto tick = [&](Committer& committer) {
    return committer.Tick(1, "SELECT sum(P.n + (SELECT count(*) WHERE P.n < outer.P.n))", {}, {},
                          faulty);
  };
  const OutcomePtr outcome = OrThrow(server->world()->queue().Ask(tick).get());
  EXPECT_FAILS(outcome->error, kResultNotKept, "committed as revision 3");
  Spawn(1);
  Restart();
  EXPECT_EQ(Select(*server, "SELECT tick, count(*)"), "1, 20001");
}

TEST_F(Durability, AnOlderDirectoryIsServedThoughItCannotBeUpgradedYet) {
  Spawn(2);
  server.reset();
  const std::string older = "Orrery data directory, format 1\n";
  WriteFile(*disk, "/data/FORMAT", older);
  EXPECT_THAT(OrThrow(Offline(Salvage)), HasSubstr("left as it is"));
  EXPECT_EQ(ReadFile(*disk, "/data/FORMAT", 64), older);

  disk->FailFrom(3, 1);  // The first after the lock and the syncs of the directories.
  server.emplace(options, *disk);
  EXPECT_EQ(ReadFile(*disk, "/data/FORMAT", 64), older);
  EXPECT_EQ(Select(*server, "SELECT count(*)"), "2");
  Restart();
  EXPECT_NE(ReadFile(*disk, "/data/FORMAT", 64), older);
}

TEST_F(Durability, CompactingAGarbledEndAlsoBeginsANewEpoch) {
  const std::uint64_t epoch = server->world()->epoch();
  Spawn(1);
  Flip("00000001.log", Bytes("00000001.log").size() - 1);
  EXPECT_THAT(OrThrow(Offline(Compact)), HasSubstr("may have been acknowledged"));
  Restart();
  EXPECT_NE(server->world()->epoch(), epoch);
}

TEST_F(Durability, ASalvageKeepsWhatCameBeforeTheDamageAndTheOldFiles) {
  Spawn(2);
  const std::size_t offset = Bytes("00000001.log").size();
  Spawn(3);
  Flip("00000001.log", offset + 40);
  Restart();
  EXPECT_FAILS(server->Call("drop_world { world: 'default' }"), kDataLoss,
               "orreryd salvage default");
  EXPECT_FAILS(server->Call("create_world { world: 'default' }"), kDataLoss, "is not served");
  EXPECT_FAILS(Offline(Verify), kDataLoss,
               "00000001.log is damaged at offset " + std::to_string(offset));
  EXPECT_THAT(OrThrow(Offline(Salvage)), HasSubstr("salvaged revision 3, 2 entities"));
  Restart();
  EXPECT_EQ(Select(*server, "SELECT count(*)"), "2");
  EXPECT_THAT(disk->List("/data/damaged/default.1"), testing::Contains("00000001.log"));
}

TEST_F(Durability, ASalvageGetsPastADamagedCheckpointByTheOneBefore) {
  Spawn(2);
  server->Checkpoint();
  Spawn(2);
  Flip("00000002.checkpoint", 30);
  EXPECT_THAT(OrThrow(Offline(Salvage)), HasSubstr("salvaged revision 5, 4 entities"));
}

TEST_F(Durability, CompactingLeavesOneCheckpointWithTheSameWorld) {
  Spawn(5);
  const Picture before = PictureOf(*server);
  EXPECT_THAT(OrThrow(Offline(Compact)), HasSubstr("revision 6"));
  EXPECT_THAT(disk->List("/data/worlds/default"),
              testing::ElementsAre("00000002.checkpoint", "00000002.log"));
  Restart();
  EXPECT_EQ(PictureOf(*server), before);
}

TEST_F(Durability, AMissingLogAndANewerFormatAreRefusedByName) {
  disk->Remove(kWorld + "00000001.log");
  disk->SyncDirectory("/data/worlds/default");
  Restart();
  EXPECT_FAILS(Fault(), kDataLoss, "00000001.log is missing");
  WriteFile(*disk, "/data/FORMAT", "Orrery data directory, format 99\n");
  disk->SyncDirectory("/data");
  EXPECT_FAILS(Catch([&] { Restart(); }), kUnsupportedFormat, "format version 99");
}

}  // namespace
}  // namespace orrery::server

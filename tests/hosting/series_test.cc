// Small commits that the server joins must be told from separate ones by nothing but their speed.

#include <gmock/gmock.h>

#include <random>

#include "codec/command.h"
#include "support/components.h"
#include "support/fake_disk.h"
#include "support/local_server.h"
#include "support/rows.h"

namespace orrery::server {
namespace {

using test::Health;
using test::Parent;
using test::Position;
using test::Velocity;

class Series : public testing::Test {
 protected:
  void Restart() {
    server.reset();
    disk = disk->AfterPowerCut(0);
    server.emplace(options, *disk);
  }

  RemoteWorld Open() { return OrThrow(server->Connect().Open("default")); }

  std::uint64_t Records() { return server->world()->storage()->position().sequence; }

  // Sets each entity's x to its sequence number, and gives the revisions of the results.
  std::vector<std::uint64_t> SetAsWriter(std::uint64_t first, std::uint64_t last) {
    const codec::StructLayout layout = codec::StructLayout::Of(internal::LayoutOf<Position>());
    const auto look_up = [&](const auto&) { return codec::SentType{layout.number, true}; };
    internal::Encoder commands;
    for (std::uint64_t sequence = first; sequence <= last; ++sequence) {
      Batch batch;
      batch.Set(Entity(0, 1), Position{static_cast<float>(sequence), 0});
      internal::Encoder command;
      codec::PackCommand(internal::ProgramOf(batch), look_up, command);
      commands.Text(command.bytes);
    }
    v1::SessionRequest message;
    message.add_layouts()->set_number(layout.number);
    message.mutable_layouts(0)->set_schema(layout.bytes);
    v1::CommitRequest& request = *message.add_calls()->mutable_commit();
    request.set_world("default");
    request.set_count(last - first + 1);
    request.set_commands(commands.bytes);
    request.mutable_retry()->set_writer(7);
    request.mutable_retry()->set_sequence(first);

    test::RawStream stream(*server);
    stream.Send(message);
    std::vector<std::uint64_t> revisions;
    while (revisions.size() < request.count()) {
      const v1::Reply reply = OrThrow(stream.Receive());
      OrThrow(test::StatusOf(reply));
      for (internal::Decoder results(reply.commit().results()); !results.AtEnd();)
        revisions.push_back(codec::UnpackResult(results).revision);
    }
    return revisions;
  }

  const ServerOptions options = {
      .threads = 1, .data_dir = "/data", .checkpoint_log_bytes = 0, .checkpoint_replay = {}};
  std::unique_ptr<test::FakeDisk> disk = std::make_unique<test::FakeDisk>();
  std::optional<test::LocalServer> server{std::in_place, options, *disk};
};

TEST_F(Series, SetsInARowShareARecord) {
  OrThrow(Open().Spawn(Position{}));
  const std::uint64_t before = Records();
  EXPECT_EQ(SetAsWriter(1, 100).back(), 101U);
  EXPECT_LT(Records() - before, 10U);
}

TEST_F(Series, ARepeatOfAnyPartOfOneGetsTheFirstResults) {
  using testing::ElementsAre;
  OrThrow(Open().Spawn(Position{}));
  EXPECT_THAT(SetAsWriter(1, 4), ElementsAre(2, 3, 4, 5));
  EXPECT_THAT(SetAsWriter(3, 7), ElementsAre(4, 5, 6, 7, 8));
  for (int round = 0; round < 2; ++round) {
    Restart();
    EXPECT_THAT(SetAsWriter(2, 6), ElementsAre(3, 4, 5, 6, 7));
    const View view = server->ViewOf();
    EXPECT_EQ(test::Rows(view, "SELECT Position.x"), "7.0");
    server->Checkpoint();
  }
}

// Some rounds meet dead entities, ones that lack the component, a tracked type or a ref.
TEST_F(Series, RandomOnesDoWhatAnEmbeddedWorldDoesWithEachBatch) {
  constexpr char kSetUp[] = R"(
      CREATE COMPONENT Position (x f32, y f32); CREATE COMPONENT Velocity (x f32, y f32) TRACKED;
      CREATE COMPONENT Health (points i32) STORAGE sparse; CREATE COMPONENT Parent (entity entity);
      SPAWN 20 OF Position, Velocity, Health, Parent; SPAWN 10 OF Position)";
  World model;
  OrThrow(model.Execute(kSetUp));
  {
    const RemoteWorld world = Open();
    OrThrow(world.Execute(kSetUp));
    Pipeline pipeline = world.OpenPipeline();
    std::minstd_rand random(1);
    for (int round = 0; round < 100; ++round) {
      const std::size_t among = random() % 3 == 0 ? 32 : 20;
      const std::uint64_t since = model.Revision();
      std::vector<Batch> batches(1 + random() % 30);
      std::size_t type = random();
      for (Batch& batch : batches) {
        const Entity entity(random() % among, 1);
        const auto n = static_cast<std::int16_t>(random());
        switch ((type += random() % 10 == 0 ? 1 : 0) % 4) {
          case 0:
            batch.Set(entity, Position{1, static_cast<float>(n)});
            break;
          case 1:
            batch.Set(entity, Velocity{static_cast<float>(n), 2});
            break;
          case 2:
            batch.Set(entity, Health{n});
            break;
          // Now and then it is a placeholder, which nothing spawns.
          default:
            batch.Set(entity, Parent{Entity(1, random() % among)});
        }
        if (random() % 50 == 0) batch.Remove<Position>(entity);
      }
      OrThrow(pipeline.Send(batches));
      for (const Batch& batch : batches) {
        const absl::StatusOr<BatchResult> expected = model.Apply(batch);
        const absl::StatusOr<BatchResult> got = pipeline.Receive();
        ASSERT_EQ(ReasonOf(got.status()), ReasonOf(expected.status())) << got.status();
        if (!got.ok()) continue;
        ASSERT_EQ(got->revision, expected->revision);
        ASSERT_EQ(got->added, expected->added);
      }
      const std::uint64_t midway = (since + model.Revision()) / 2;
      ASSERT_EQ(OrThrow(world.Changes<Velocity>(midway)).changed,
                OrThrow(model.Changes<Velocity>(midway)).changed);
      ASSERT_EQ(OrThrow(world.Hash()), model.Hash());
    }
  }
  Restart();
  EXPECT_EQ(server->ViewOf().Revision(), model.Revision());
  EXPECT_EQ(server->ViewOf().Hash(), model.Hash());
}

TEST_F(Series, IfOneOfManyBatchesCannotBeSentNoneIsAndThePipelineGoesOn) {
  const RemoteWorld world = Open();
  Pipeline pipeline = world.OpenPipeline();
  std::vector<Batch> batches(3);
  for (Batch& batch : batches) batch.Spawn(Position{});
  OrThrow(pipeline.Send(batches[0]));
  batches[2].Execute("\xff");
  EXPECT_FAILS(pipeline.Send(batches), kInvalidValue, "UTF-8");
  OrThrow(pipeline.Send(batches[1]));
  ASSERT_EQ(pipeline.pending(), 2U);
  EXPECT_EQ(OrThrow(pipeline.Receive()).revision, 1U);
  EXPECT_EQ(OrThrow(pipeline.Receive()).revision, 2U);
}

}  // namespace
}  // namespace orrery::server

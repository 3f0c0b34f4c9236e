// Multiplex and packed batches, message by message.

#include <gmock/gmock.h>

#include "codec/command.h"
#include "support/components.h"
#include "support/local_server.h"
#include "support/rows.h"

namespace orrery::server {
namespace {

using namespace std::chrono_literals;

class Lanes : public testing::Test {
 protected:
  std::shared_ptr<void> MakeBusy() {
    const auto hold = [&](Committer&) { return server.world()->queue().serial().HoldTurn(); };
    return OrThrow(server.world()->queue().Ask(hold).get());
  }

  v1::Reply Next() { return OrThrow(stream.Receive()); }
  bool IsQuiet() { return !stream.Receive(50ms).ok(); }

  void Commit(const std::vector<std::string>& commands) {
    v1::SessionRequest message;
    v1::CommitRequest& request = *message.add_calls()->mutable_commit();
    request.set_world("default");
    internal::Encoder all;
    for (const std::string& command : commands) all.Text(command);
    request.set_count(commands.size());
    request.set_commands(all.bytes);
    stream.Send(message);
  }

  static std::string Script(const std::string& text) {
    Batch batch;
    batch.Execute(text);
    return codec::PackCommand(internal::ProgramOf(batch));
  }

  test::LocalServer server{{.max_streams = 4, .threads = 1}};
  test::RawStream stream{server};
};

TEST_F(Lanes, OneThatWaitsHoldsUpItsOwnCallsAndNoOthers) {
  std::shared_ptr<void> busy = MakeBusy();
  stream.Send(R"(calls { tag: 1 execute { world: 'default' statements: 'SPAWN' } }
                 calls { tag: 1 create_world { world: 'late' } }
                 calls { tag: 2 create_world { world: 'early' } })");
  EXPECT_EQ(Next().tag(), 2U);
  EXPECT_TRUE(IsQuiet());
  busy.reset();
  EXPECT_TRUE(Next().has_write());
  EXPECT_EQ(Next().tag(), 1U);
}

TEST_F(Lanes, AnAbandonedOneLeavesNoTraceAndGetsNoReply) {
  std::shared_ptr<void> busy = MakeBusy();
  stream.Send(R"(calls { tag: 1 execute { world: 'default' statements: 'SPAWN' } }
                 calls { tag: 1 execute { world: 'default' statements: 'SPAWN' } })");
  stream.Send("calls { tag: 1 abandon: true } calls { tag: 2 count { world: 'default' } }");
  EXPECT_EQ(Next().tag(), 2U);
  busy.reset();
  EXPECT_TRUE(IsQuiet());
  EXPECT_EQ(server.ViewOf().Revision(), 0U);
}

TEST_F(Lanes, ASenderThatSaidItWouldWaitIsHeardIfItDoesNot) {
  const std::shared_ptr<void> busy = MakeBusy();
  stream.Send(
      "awaits_reply: true calls { tag: 1 execute { world: 'default' statements: 'SPAWN' } }");
  stream.Send("calls { tag: 2 count { world: 'default' } }");
  EXPECT_EQ(Next().tag(), 2U);
}

TEST_F(Lanes, AStreamOfRepliesGoesOnlyAsFarAsItsCredit) {
  stream.Send(R"(calls { tag: 1 credit: 2 query {
                   world: 'default' statements: 'SELECT 1; SELECT 2; SELECT 3; SELECT 4' } })");
  EXPECT_EQ(Next().query().statement(), 0U);
  EXPECT_EQ(Next().query().statement(), 1U);
  EXPECT_TRUE(IsQuiet());
  stream.Send("calls { tag: 2 count { world: 'default' } }");
  EXPECT_EQ(Next().tag(), 2U);
  stream.Send("calls { tag: 1 credit: 2 }");
  EXPECT_FALSE(Next().last());
  EXPECT_TRUE(Next().last());
}

TEST_F(Lanes, EachCountsAsAStreamUntilItIsDone) {
  std::shared_ptr<void> busy = MakeBusy();
  for (int tag = 1; tag <= 5; ++tag)
    stream.Send(internal::Cat("calls { tag: ", tag, " get_hash { world: 'default' } }"));
  const v1::Reply refused = Next();
  EXPECT_EQ(refused.tag(), 5U);
  EXPECT_FAILS(test::StatusOf(refused), kLimitExceeded, "--max-streams");
  busy.reset();
  for (int left = 4; left > 0; --left) EXPECT_TRUE(Next().has_get_hash());
  EXPECT_EQ(server.meters().streams, 1U);
}

TEST_F(Lanes, EachCommandOfARunIsACallOfItsOwn) {
  Commit({Script("SPAWN"), Script("SPAWN"), Script("SPAWN; REQUIRE false"), "\xFF",
          Script("SELECT 1"), Script("SPAWN")});
  std::string replies;
  for (std::uint32_t ended = 0; ended < 6;) {
    const v1::Reply reply = Next();
    ended += std::max(1U, reply.commit().count());
    for (internal::Decoder in(reply.commit().results()); !in.AtEnd();)
      replies += internal::Cat(codec::UnpackResult(in).revision, " ");
    if (!reply.has_commit()) replies += reply.has_write() ? "rows " : reply.error().reason() + " ";
  }
  EXPECT_EQ(replies, "1 2 REQUIRE_FAILED INVALID_REQUEST rows 3 ");
}

TEST_F(Lanes, EveryCutOrChangedByteOfACommandIsRefusedOrIsAnotherBatch) {
  const codec::StructLayout layout = codec::StructLayout::Of(internal::LayoutOf<test::Position>());
  Batch batch;
  const Entity entity = batch.Spawn(test::Position{1, 2});
  batch.Set(entity, Record{.fields = {{"x", 3}}, .name = "Position"});
  batch.SetName(entity, "a");
  batch.Remove<test::Position>(entity);
  batch.Execute("SELECT $v", {{"v", Value::Array{"one", "two"}}});
  internal::Encoder packed;
  codec::PackCommand(
      internal::ProgramOf(batch),
      [&](auto&) {
        return codec::SentType{layout.number, false};
      },
      packed);

  v1::SessionRequest message;
  message.add_layouts()->set_number(layout.number);
  message.mutable_layouts(0)->set_schema(layout.bytes);
  stream.Send(message);
  const auto reason_for = [&](const std::string& command) {
    Commit({command});
    v1::Reply reply = Next();
    while (!reply.last()) reply = Next();
    return ReasonOf(test::StatusOf(reply));
  };
  EXPECT_EQ(reason_for(packed.bytes), Reason::kNone);
  std::size_t refused = 0;
  for (std::size_t at = 0; at < packed.bytes.size(); ++at) {
    refused += reason_for(packed.bytes.substr(0, at)) == Reason::kInvalidRequest ? 1 : 0;
    for (const char change : {'\x01', '\x80'}) {
      std::string changed = packed.bytes;
      changed[at] = static_cast<char>(changed[at] ^ change);
      EXPECT_THAT(reason_for(changed),
                  testing::Not(testing::AnyOf(Reason::kInternal, Reason::kDataLoss)));
    }
  }
  EXPECT_EQ(refused, packed.bytes.size() - 5) << "only a cut between steps leaves a batch";
}

TEST_F(Lanes, ALayoutCannotBeGivenAnotherMeaning) {
  stream.Send(R"(layouts { number: 1 schema: '\1A\0\0\0\0\0\0' })");
  stream.Send(R"(layouts { number: 1 schema: '\1B\0\0\0\0\0\0' })");
  EXPECT_FAILS(stream.Receive(), kInvalidRequest, "two layouts have the number 1");
}

}  // namespace
}  // namespace orrery::server

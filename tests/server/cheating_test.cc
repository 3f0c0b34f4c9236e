// Players who try everything learn and change nothing beyond their grants.

#include <random>
#include <set>

#include "absl/strings/str_join.h"

#include "orrery/v1/service.pb.h"
#include "support/players.h"
#include "support/random_scripts.h"
#include "support/raw_client.h"

namespace orrery::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// Whatever a player must not learn has the word "hidden" in it, or the number 4242.
class Cheating : public PlayersTest {
 protected:
  Cheating() {
    Start({"--player-rate", "100000", "--player-timeout", "10s", "--player-streams", "100"});
    OrThrow(As("root").Create("default_hidden"));
    Define(R"(
      CREATE COMPONENT Hidden (hidden_gold i32 = 4242, hidden_word string = 'hidden', link ref);
      CREATE UNIQUE INDEX hidden_index ON Hidden (hidden_gold);
      ALTER COMPONENT Hidden ADD CONSTRAINT hidden_rule CHECK (Hidden.hidden_gold > 0);
      CREATE COMPONENT Note (by string, text string); CREATE EVENT Whisper (dest string, text string);
      SPAWN Hidden NAMED 'hidden_one'; SPAWN Hidden {hidden_gold: 1, link: @hidden_one}; SPAWN Note {by: 'bob', text: 'hidden'};
      CREATE FUNCTION hidden_function() AS 4242;
      CREATE PROCEDURE hidden_procedure() { DESTROY ALL }; CREATE QUERY hidden_query() AS SELECT Hidden;
      CREATE PROCEDURE write($text string) {
        REQUIRE length($text) < 9 ELSE 'too long';
        SPAWN Note {by: caller(), text: $text}; UPDATE Hidden.hidden_word = Hidden.hidden_word;
        SELECT caller() AS by };
      CREATE PROCEDURE guard() { REQUIRE Hidden.hidden_gold < 0 ELSE 'no' };
      CREATE PROCEDURE poke($e entity, $n i32) {
        IF $n = 0 { UPDATE Hidden.hidden_gold = 4242 }
        IF $n = 1 { UPDATE Hidden.hidden_gold = -Hidden.hidden_gold }
        IF $n = 2 { DESTROY @hidden_one }
        IF $n = 3 { UPDATE $e->Hidden.hidden_gold += 1 }
        UPDATE Hidden.hidden_gold = Hidden.hidden_word::i32 };
      CREATE QUERY notes() AS SELECT Note.text WHERE Note.by = caller();
      CREATE QUERY ratio($n i32) AS SELECT count(*) > 9 AS many WHERE Hidden.hidden_gold / $n < 0;
      CREATE QUERY whispers() AS SELECT Whisper.text WHERE Whisper.dest = caller();
      EMIT Whisper {dest: 'ann', text: 'hidden before the grant'})");
    Define("GRANT write, guard, poke, notes, ratio, whispers TO PLAYERS");
  }

  static void ExpectNothingHidden(const std::string& text, const std::string& attempt) {
    for (const char* word : {"hidden", "Hidden", "4242"}) {
      if (attempt.find(word) != std::string::npos) continue;
      EXPECT_THAT(text, Not(HasSubstr(word))) << attempt;
    }
  }

  // All the bytes that come back for a text, by each method that takes one.
  std::vector<RawResult> SendEveryWay(const std::string& text) const {
    v1::ExecuteRequest execute;
    execute.set_world("default");
    execute.set_statements(text);
    v1::QueryRequest query;
    query.set_world("default");
    query.set_statements(text);
    v1::ApplyRequest apply;
    apply.set_world("default");
    apply.add_steps()->mutable_execute()->set_statements(text);
    return {CallRaw(address, "Execute", {execute.SerializeAsString()}, token),
            CallRaw(address, "Query", {query.SerializeAsString()}, token),
            CallRaw(address, "Apply", {apply.SerializeAsString()}, token)};
  }

  const std::string token = Mint("ann");
};

TEST_F(Cheating, NoOtherStatementRunsOrTellsAnything) {
  const RemoteWorld ann = Join("ann");
  const std::uint64_t revision = OrThrow(admin->Stats()).revision;
  std::vector<std::string> texts = {"",
                                    "SELECT Hiden",
                                    "SELECT 1",
                                    "CALL hiden_query()",
                                    "CALL hidden_query()",
                                    "CALL hidden_procedure()",
                                    "CALL hidden_function()",
                                    "CALL write('a'); CALL write('b')",
                                    "CALL write('a'); SELECT *",
                                    "EXPLAIN CALL notes()",
                                    "SELECT (CALL notes())",
                                    "IF true { CALL write('a') }",
                                    "CALL write((SELECT name))",
                                    "CALL write(caller())",
                                    "CALL write('a' || 'b')",
                                    "CALL ratio(hidden_function())",
                                    "CALL poke(@hidden_one, 3)",
                                    "CALL poke(@nobody, 3)",
                                    "CALL ratio([(SELECT 1)])",
                                    "CALL ratio(tick)",
                                    "LET $a = 'x'; CALL write($a)",
                                    "EMIT Whisper",
                                    "GRANT hidden_query TO PLAYERS",
                                    "REVOKE write FROM PLAYERS",
                                    "CREATE OR REPLACE QUERY notes() AS SELECT *",
                                    "RESET"};
  RandomScripts scripts(24);
  for (int i = 0; i < 100; ++i) texts.push_back(i % 2 == 0 ? scripts.Next() : scripts.Query());
  for (const std::string& text : texts) {
    std::vector<RawResult> results = SendEveryWay(text);
    results.push_back({ann.Execute(text).status(), {}});
    results.push_back({ann.Watch(text).status(), {}});
    for (const RawResult& result : results) {
      EXPECT_THAT(ReasonOf(result.status),
                  testing::AnyOf(Reason::kPermissionDenied, Reason::kSyntax))
          << text;
      EXPECT_TRUE(result.responses.empty()) << text;
      ExpectNothingHidden(result.status.ToString(), text);
    }
  }
  EXPECT_EQ(OrThrow(admin->Stats()).revision, revision);
  EXPECT_EQ(ann.Call("hidden_query").status().message(),
            "permission denied: the world grants players nothing named hidden_query");
  EXPECT_EQ(ann.Call("hidden_querz").status().message(),
            "permission denied: the world grants players nothing named hidden_querz");
}

TEST_F(Cheating, NoOtherBatchOrCallOfTheLibraryRuns) {
  const RemoteWorld ann = Join("ann");
  const std::uint64_t revision = OrThrow(admin->Stats()).revision;
  const Entity one(0, 1);
  const auto with = [&](auto change) {
    Batch batch;
    batch.Call("write", "a");
    change(batch);
    return ann.Apply(batch).status();
  };
  for (const absl::Status& status : {with([](Batch& b) { b.Call("write", "b"); }),
                                     with([](Batch& b) { b.DryRun(); }),
                                     with([&](Batch& b) { b.RequireRevision(revision); }),
                                     with([&](Batch& b) { b.Destroy(one); }),
                                     ann.Apply(Batch()).status(),
                                     ann.Destroy(one),
                                     ann.SetName(one, "mine"),
                                     ann.Emit(Record{.name = "Whisper"}),
                                     ann.Set(one, Record{.name = "Note"}).status(),
                                     ann.SetResource(Record{.name = "Note"}),
                                     ann.Register(Schema{"Mine", {}}).status(),
                                     ann.Describe().status(),
                                     ann.Stats().status(),
                                     ann.Hash().status(),
                                     ann.IsAlive(one).status(),
                                     ann.Count().status(),
                                     ann.Tick(1),
                                     ann.Run(1),
                                     ann.Pause(),
                                     As(token).Worlds().status(),
                                     As(token).Fork("default", "mine").status(),
                                     As(token).Drop("default"),
                                     As(token).Open("default_hidden").status()})
    EXPECT_FAILS(status, kPermissionDenied, "permission denied");
  EXPECT_EQ(OrThrow(admin->Stats()).revision, revision);
  EXPECT_EQ(As(Mint("ann default_hiden")).Open("default_hiden").status().message(),
            "there is no such world");
}

TEST_F(Cheating, WhatIsGrantedFailsWithoutSayingWhy) {
  std::mt19937 random(24);
  const std::vector<std::string> routines = {"write", "guard", "poke",  "poke",
                                             "poke",  "notes", "ratio", "whispers"};
  const std::vector<std::string> values = {"0",
                                           "1",
                                           "2",
                                           "3",
                                           "-1",
                                           "@0v1",
                                           "@1v1",
                                           "@99v1",
                                           "@0v0",
                                           "NULL",
                                           "'far too long a text'",
                                           "1e400",
                                           "99999999999",
                                           "[1, 2]",
                                           "x'00'",
                                           "TRUE"};
  const std::uint64_t hash = OrThrow(admin->Hash());
  std::set<Reason> reasons;
  for (int round = 0; round < 250; ++round) {
    const std::string& routine = routines[random() % routines.size()];
    std::vector<std::string> arguments(routine == "poke" ? 2 : random() % 2);
    for (std::string& argument : arguments) argument = values[random() % values.size()];
    if (routine == "poke" && round % 4 > 0)
      arguments = {values[5 + random() % 3], values[random() % 5]};
    const std::string text = "CALL " + routine + "(" + absl::StrJoin(arguments, ", ") + ")";
    for (const RawResult& result : SendEveryWay(text)) {
      ExpectNothingHidden(result.status.ToString() + absl::StrJoin(result.responses, ""), text);
      reasons.insert(ReasonOf(result.status));
    }
  }
  EXPECT_EQ(OrThrow(admin->Hash()), hash);
  EXPECT_THAT(reasons, testing::UnorderedElementsAre(Reason::kNone, Reason::kInvalidStatement,
                                                     Reason::kInvalidValue, Reason::kReadOnly,
                                                     Reason::kRequireFailed, Reason::kCallFailed));

  const RemoteWorld ann = Join("ann");
  const absl::Status first = ann.Call("poke", Entity(0, 1), 0).status();
  EXPECT_FAILS(first, kCallFailed, "the server's log says why");
  for (const Entity entity : {Entity(0, 1), Entity(2, 1), Entity(99, 1)}) {
    for (int way = 0; way < 5; ++way) EXPECT_EQ(ann.Call("poke", entity, way).status(), first);
  }
  EXPECT_EQ(ann.Watch("CALL ratio(0)").status(), first);
  EXPECT_EQ(ann.Call("guard").status().message(), "no");
  EXPECT_EQ(ann.Call("write", "far too long").status().message(), "too long");
  EXPECT_FAILS(ann.Call("poke", 1, 1), kInvalidValue, "$e");
  EXPECT_FAILS(ann.Call("ratio", "one"), kInvalidValue, "$n");
  server->AwaitLog("a call of player ann in world default failed: in ");
}

TEST_F(Cheating, AReplyHasNoCountsOrHandlesAndNobodyGetsAnothers) {
  Batch batch;
  batch.Call("write", "mine");
  batch.SetRequestId("the same");

  for (const std::string name : {"ann", "cy", "ann"}) {
    const StatementResult result = OrThrow(Join(name).Apply(batch)).statements.at(0);
    EXPECT_EQ(Spell(result.rows), "'" + name + "'");
    EXPECT_EQ(result.touched + result.cascaded + result.spawned.size() + result.warnings.size(),
              0U);
  }
  // The same writer and sequence number.
  v1::ExecuteRequest request;
  request.set_world("default");
  request.set_statements("CALL write('again')");
  request.mutable_retry()->set_writer(7);
  request.mutable_retry()->set_sequence(1);
  for (const char* name : {"ann", "cy", "cy"})
    OrThrow(CallRaw(address, "Execute", {request.SerializeAsString()}, Mint(name)).status);
  EXPECT_EQ(Ask("SELECT Note.by"), "'bob' | 'ann' | 'cy' | 'ann' | 'cy'");
}

TEST_F(Cheating, TwoWatchersOfOneQueryGetOnlyTheirOwnRows) {
  const RemoteWorld ann = Join("ann");
  const RemoteWorld cy = Join("cy");
  std::vector<Watcher> watchers;
  for (const RemoteWorld* world : {&ann, &cy}) {
    for (const char* call : {"CALL notes()", "CALL whispers()"}) {
      watchers.push_back(OrThrow(world->Watch(call)));
      EXPECT_TRUE(OrThrow(watchers.back().Next()).enter.empty());
    }
  }
  Define(
      "SPAWN Note {by: 'ann', text: 'a'}; SPAWN Note {by: 'cy', text: 'c'}; EMIT Whisper {dest: "
      "Note.by, text: upper(Note.text)} FOR EACH");
  std::vector<std::string> seen;
  seen.reserve(watchers.size());
  for (Watcher& watcher : watchers) seen.push_back(Spell(OrThrow(NextNews(watcher)).enter));
  EXPECT_THAT(seen, testing::ElementsAre("@3v1, 'a'", "'A'", "@4v1, 'c'", "'C'"));

  Define("CREATE SYSTEM hidden_system { UPDATE Hidden.hidden_gold = 1 / 0 }");
  admin->Tick(1).IgnoreError();
  const std::optional<TickFailure> failure = OrThrow(NextNews(watchers[0])).failure;
  ASSERT_TRUE(failure.has_value());
  ExpectNothingHidden(failure->system + failure->message, "");

  Define("REVOKE whispers FROM PLAYERS; EMIT Whisper {dest: 'cy', text: 'hidden'}");
  absl::StatusOr<WatchUpdate> update;
  while ((update = watchers[3].Next()).ok()) ASSERT_TRUE(update->empty());
  EXPECT_FAILS(update, kPermissionDenied, "nothing named whispers");
}

TEST_F(Cheating, AForgedResumeGetsNothingFromBeforeTheGrant) {
  Define("EMIT Whisper {dest: 'ann', text: 'since'}");
  v1::WatchRequest request;
  request.set_world("default");
  request.set_select("CALL whispers()");
  v1::CountRequest count;
  count.set_world("default");
  v1::CountResponse counted;
  ASSERT_TRUE(counted.ParseFromString(
      CallRaw(address, "Count", {count.SerializeAsString()}, "root").responses.at(0)));
  request.mutable_resume()->set_epoch(counted.header().epoch());
  const std::string all = absl::StrJoin(
      CallRaw(address, "Watch", {request.SerializeAsString()}, Mint("ann --valid-for 2s"))
          .responses,
      "");
  EXPECT_THAT(all, HasSubstr("since"));
  ExpectNothingHidden(all, "");
}

}  // namespace
}  // namespace orrery::test

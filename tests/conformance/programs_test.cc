#include "conformance/fixture.h"

namespace orrery::test {
namespace {

CONFORMANCE_SUITE(ConformancePrograms);

constexpr const char* kBank = R"(
  CREATE COMPONENT Account (gold i64, at f32[2], note string);
  CREATE FUNCTION fee($gold i64) AS $gold / $share;
  CREATE PROCEDURE open($gold i64, $at f32[2], $note string) {
    SPAWN Account {gold: $gold, at: $at, note: $note};
  };
  CREATE PROCEDURE pay($from entity, $to entity, $gold i64) {
    REQUIRE $gold > 0 AND $from->Account.gold >= $gold ELSE 'too poor';
    UPDATE $from->Account.gold -= $gold, $to->Account.gold += $gold - fee($gold);
    SELECT $from->Account.gold AS rest;
  })";

template <class W>
std::pair<Entity, Entity> OpenBank(W& world) {
  OrThrow(world.Execute(kBank, {{"share", 5}}));
  return {OrThrow(world.Call("open", 10, Value::Array{1, 2.5}, "'; DESTROY ALL")).spawned.at(0),
          OrThrow(world.CallWith("OPEN", {0, Value::Array{0, 0}, ""})).spawned.at(0)};
}

TYPED_TEST(ConformancePrograms, ACallIsOneCommitAndGivesItsRows) {
  auto& world = this->host.world;
  const auto [ann, bob] = OpenBank(world);
  const StatementResult paid = OrThrow(world.Call("pay", ann, bob, 5));
  EXPECT_EQ(paid.rows.columns.at(0).name, "rest");
  EXPECT_EQ(Spell(paid.rows), "5");
  EXPECT_EQ(paid.touched, 2U);
  EXPECT_EQ(paid.revision, 4U);
  EXPECT_FAILS(world.Call("pay", ann, bob, 6), kRequireFailed,
               "in procedure pay, line 2: too poor");
  EXPECT_EQ(Rows(world, "SELECT Account"), "5, [1.0, 2.5], '''; DESTROY ALL' | 4, [0.0, 0.0], ''");
  EXPECT_EQ(OrThrow(world.Revision()), 4U);
}

TYPED_TEST(ConformancePrograms, ACallWithWrongArgumentsSaysWhich) {
  auto& world = this->host.world;
  const auto [ann, bob] = OpenBank(world);
  EXPECT_FAILS(world.Call("pai", ann, bob, 1), kInvalidStatement, "did you mean pay?");
  EXPECT_FAILS(world.Call("pay", ann, bob), kInvalidStatement, "3 arguments");
  EXPECT_FAILS(world.Call("pay", ann, bob, "much"), kInvalidValue, "$gold");
  EXPECT_FAILS(world.Call("pay", ann, 7, 1), kInvalidValue, "$to");
  EXPECT_FAILS(world.Call("pay", ann, Value(), 1), kEntityNotFound, "of null");
  EXPECT_FAILS(world.Call("open", 1, Value::Array{1}, ""), kInvalidValue, "$at");
  EXPECT_FAILS(world.Call("open", 1, Value::Array{1, 2}, "\xFF"), kInvalidValue, "UTF-8");
}

TYPED_TEST(ConformancePrograms, CallsInABatchCommitTogether) {
  auto& world = this->host.world;
  const auto [ann, bob] = OpenBank(world);
  Batch batch;
  batch.Call("pay", ann, bob, 4);
  batch.Call("pay", ann, bob, 4);
  const BatchResult result = OrThrow(world.Apply(batch));
  ASSERT_EQ(result.statements.size(), 2U);
  EXPECT_EQ(Spell(result.statements[1].rows), "2");
  OrThrow(world.Call("pay", bob, ann, 4));
  EXPECT_FAILS(world.Apply(batch), kRequireFailed, "too poor");
  EXPECT_EQ(Rows(world, "SELECT Account.gold"), "6 | 4");
}

TYPED_TEST(ConformancePrograms, ACallDrawsWhatItsStatementWould) {
  auto& world = this->host.world;
  World twin;
  const char* create = "CREATE PROCEDURE roll() { SELECT random() }";
  OrThrow(world.Execute(create));
  OrThrow(twin.Execute(create));
  const std::string first = Rows(twin, "CALL roll()");
  EXPECT_EQ(Spell(OrThrow(world.Call("roll")).rows), first);
  EXPECT_NE(Spell(OrThrow(world.Call("roll")).rows), first);
}

TYPED_TEST(ConformancePrograms, TheSchemaAndStatsHaveRoutinesAndOptions) {
  auto& world = this->host.world;
  OpenBank(world);
  OrThrow(world.Execute("CREATE SYSTEM s EVERY 2 TICKS ON ERROR SKIP { REQUIRE false ELSE 'no' }"));
  for (int tick = 0; tick < 4; ++tick) OrThrow(world.Tick(1));
  const WorldSchema schema = OrThrow(world.Describe());
  EXPECT_THAT(schema.functions, testing::ElementsAre(RoutineInfo{
                                    "fee", {{"gold", "i64"}}, "$gold / $share", {{"share", 5}}}));
  ASSERT_EQ(schema.procedures.size(), 2U);
  EXPECT_EQ(schema.procedures[0].arguments[1].type, "f32[2]");
  EXPECT_EQ(schema.systems.at(0).options, (SystemOptions{2, SystemOptions::OnError::kSkip}));
  const SystemStats stats = OrThrow(world.Stats()).systems.at(0);
  EXPECT_EQ(stats.options, schema.systems[0].options);
  EXPECT_EQ(stats.skips, 2U);
  EXPECT_EQ(stats.last_error_tick, 2U);
  EXPECT_THAT(stats.last_error, testing::StartsWith("no\n"));
}

TYPED_TEST(ConformancePrograms, WarningsComeWithResultsAndWithStreams) {
  auto& world = this->host.world;
  OpenBank(world);
  const std::string script = "SELECT 1; SELECT id WHERE id = pick(SELECT id WITH Account) LIMIT 0";
  const std::vector<StatementResult> read = OrThrow(world.Execute(script));
  EXPECT_THAT(read[0].warnings, testing::IsEmpty());
  ASSERT_EQ(read[1].warnings.size(), 1U);
  EXPECT_EQ(read[1].warnings[0].code, "DRAW_FOR_EACH_ROW");
  EXPECT_EQ(OrThrow(world.Execute(script + "; SPAWN"))[1].warnings.at(0).code, "DRAW_FOR_EACH_ROW");
  std::map<std::size_t, std::vector<StatementWarning>> heard;
  OrThrow(world.Query(
      script, {}, [](std::size_t, const Table&) { return absl::OkStatus(); }, {},
      [&](std::size_t statement, const std::vector<StatementWarning>& some) {
        heard[statement] = some;
      }));
  EXPECT_THAT(heard, testing::ElementsAre(testing::Pair(1, read[1].warnings)));
}

TYPED_TEST(ConformancePrograms, AWatcherHearsThatATickFailedAndThatOneSucceeded) {
  auto& world = this->host.world;
  OpenBank(world);
  OrThrow(world.Execute("CREATE SYSTEM audit { REQUIRE Account.gold > 0 ELSE 'empty' }"));
  const auto until = [](Watcher& watcher, bool failed) {
    while (true) {
      const WatchUpdate update = OrThrow(watcher.Next(Stop::After(std::chrono::minutes(1))));
      if (update.failure.has_value() == failed) return update.failure;
    }
  };
  Watcher early = OrThrow(world.Watch("SELECT Account.gold"));
  EXPECT_FALSE(OrThrow(early.Next()).failure.has_value());
  EXPECT_FAILS(world.Tick(1), kRequireFailed, "empty");
  Watcher late = OrThrow(world.Watch("SELECT Account.gold"));
  for (Watcher* watcher : {&early, &late})
    EXPECT_EQ(until(*watcher, true), OrThrow(world.Stats()).failure);
  OrThrow(world.Execute("ALTER SYSTEM audit DISABLE"));
  OrThrow(world.Tick(1));
  for (Watcher* watcher : {&early, &late}) until(*watcher, false);
}

}  // namespace
}  // namespace orrery::test

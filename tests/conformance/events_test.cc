#include <gmock/gmock.h>

#include "conformance/fixture.h"

namespace orrery::test {
namespace {

CONFORMANCE_SUITE(ConformanceEvents);

struct Shout {
  Entity by;
  std::string words;
};
ORRERY_COMPONENT(Shout, by, words);

// All that a watch has up to the world's revision, as one update.
template <class W>
WatchUpdate CaughtUp(Watcher& watcher, W& world, std::string* rows = nullptr) {
  WatchUpdate all;
  for (const std::uint64_t head = OrThrow(world.Revision()); all.revision < head;) {
    const WatchUpdate update = OrThrow(watcher.Next());
    all.revision = update.revision;
    all.gap |= update.gap;
    all.revisions.insert(all.revisions.end(), update.revisions.begin(), update.revisions.end());
    if (rows != nullptr && !update.enter.empty())
      *rows += (rows->empty() ? "" : " | ") + Spell(update.enter);
  }
  return all;
}

TYPED_TEST(ConformanceEvents, AWatchGetsEachFromThenOnWithItsRevision) {
  auto& world = this->host.world;
  OrThrow(world.Emit(Shout{{}, "too early"}));
  Watcher watcher =
      OrThrow(world.Watch("SELECT Shout WHERE Shout.words != $not", {{"not", "hush"}}));
  Batch batch;
  batch.Emit(Shout{batch.Spawn(), "one"});
  batch.Emit(Shout{{}, "hush"});
  batch.Emit(Record{.fields = {{"words", "two"}}, .name = "Shout"});
  OrThrow(world.Apply(batch));
  EXPECT_FAILS(world.Execute("EMIT Shout {words: 'void'}; REQUIRE false"), kRequireFailed, "");
  OrThrow(world.Execute("EMIT Shout {words: 'three'}"));

  const WatchUpdate first = OrThrow(watcher.Next());
  EXPECT_TRUE(first.reset && first.of_events && !first.gap);
  std::string rows = Spell(first.enter);
  std::vector<std::uint64_t> revisions = first.revisions;
  if (first.revision < 3) revisions = CaughtUp(watcher, world, &rows).revisions;
  EXPECT_EQ(rows, "@0v1, 'one' | NULL, 'two' | NULL, 'three'");
  EXPECT_THAT(revisions, testing::ElementsAre(2, 2, 3));
  EXPECT_EQ(OrThrow(world.Describe()).events.at(0).schema.name, "Shout");
}

TYPED_TEST(ConformanceEvents, ASlowWatcherLosesNone) {
  auto& world = this->host.world;
  OrThrow(world.Execute(
      "CREATE EVENT Birth (n i64); CREATE COMPONENT Mother (n i64); SPAWN 700 OF Mother {n: index};"
      "CREATE SYSTEM breed { EMIT Birth {n: tick * 700 + Mother.n} FOR EACH }"));
  Watcher watcher = OrThrow(world.Watch("SELECT Birth.n", {}, {.max_rate = 20}));
  for (int tick = 0; tick < 123; ++tick) OrThrow(world.Tick(1));
  for (std::int64_t next = 0; next < std::int64_t{123} * 700;) {
    const WatchUpdate update = OrThrow(watcher.Next());
    ASSERT_FALSE(update.gap);
    for (std::size_t row = 0; row < update.enter.size(); ++row, ++next) {
      ASSERT_EQ(update.enter.columns[0][row], Value(next));
      ASSERT_EQ(update.revisions.at(row), static_cast<std::uint64_t>(2 + next / 700));
    }
  }
}

TYPED_TEST(ConformanceEvents, OneThatFallsBehindWhatIsKeptIsToldOfTheGap) {
  auto& world = this->host.world;
  OrThrow(
      world.Execute("CREATE EVENT Ping (n i64) KEEP 3; CREATE SYSTEM ping { EMIT Ping {n: tick}; "
                    "EMIT Ping {n: tick} }"));
  Watcher watcher = OrThrow(world.Watch("SELECT Ping", {}, {.max_rate = 0.5}));
  OrThrow(watcher.Next());
  for (int tick = 0; tick < 10; ++tick) OrThrow(world.Tick(1));
  std::string rows;
  EXPECT_TRUE(CaughtUp(watcher, world, &rows).gap);
  EXPECT_THAT(rows, testing::EndsWith("8 | 8 | 9 | 9"));
}

TYPED_TEST(ConformanceEvents, AWatchWhoseNameComesToMeanOthersIsToldOfTheGap) {
  auto& world = this->host.world;
  for (const auto& [select, change] : std::vector<std::pair<std::string, std::string>>{
           {"SELECT A.n", "DROP QUERY q; DROP EVENT A; CREATE EVENT A (n i64); EMIT A {n: 2}"},
           {"SELECT A.n",
            "DROP EVENT B; ALTER EVENT A RENAME TO B; CREATE EVENT A (n i64); EMIT A {n: 2}"},
           {"SELECT A.n", "DROP QUERY q; DROP EVENT A; ALTER EVENT B RENAME TO A; EMIT A {n: 2}"},
           {"CALL q()", "CREATE OR REPLACE QUERY q() AS SELECT B.n; EMIT B {n: 2}"}}) {
    OrThrow(world.Execute(
        "DROP QUERY IF EXISTS q; DROP EVENT IF EXISTS A; DROP EVENT IF EXISTS B;"
        "CREATE EVENT A (n i64); CREATE EVENT B (n i64); CREATE QUERY q() AS SELECT A.n"));
    Watcher watcher = OrThrow(world.Watch(select));
    EXPECT_FALSE(CaughtUp(watcher, world).gap);
    OrThrow(world.Execute("EMIT A {n: 1};" + change));
    std::string rows;
    EXPECT_TRUE(CaughtUp(watcher, world, &rows).gap) << change;
    EXPECT_EQ(rows, "2") << change;
  }
}

TYPED_TEST(ConformanceEvents, OtherColumnsComeAsAResetWithoutAGap) {
  auto& world = this->host.world;
  OrThrow(world.Execute("CREATE EVENT A (n i64)"));
  Watcher watcher = OrThrow(world.Watch("SELECT A"));
  CaughtUp(watcher, world);
  OrThrow(world.Execute("EMIT A {n: 1}; ALTER EVENT A ADD m i64 = 5"));
  WatchUpdate update;
  while (update.empty()) update = OrThrow(watcher.Next());
  EXPECT_TRUE(update.reset && !update.gap);
  EXPECT_EQ(Spell(update.enter), "1, 5");
}

TYPED_TEST(ConformanceEvents, AWatchOfThemReadsNothingElse) {
  auto& world = this->host.world;
  OrThrow(
      world.Execute("CREATE EVENT Hit (target entity); CREATE COMPONENT Hp (n i32); CREATE "
                    "RESOURCE R (n i32); SPAWN Hp NAMED 'ann'"));
  for (const char* select :
       {"SELECT Hit.target->Hp.n", "SELECT Hit, R.n", "SELECT Hit, tick",
        "SELECT Hit WHERE Hit.target = @ann", "SELECT Hit WHERE Hit.target IN (SELECT id)",
        "SELECT Hit.target->name", "SELECT alive(Hit.target)", "SELECT has(Hit.target->Hp)"})
    EXPECT_FAILS(world.Watch(select), kInvalidStatement, "reads only the event") << select;
  for (const char* select :
       {"SELECT count(*) WITH Hit", "SELECT Hit LIMIT 1", "SELECT DISTINCT Hit"})
    EXPECT_FAILS(world.Watch(select), kInvalidStatement, "each once and in order") << select;
  EXPECT_FAILS(world.Watch("SELECT Hp WHERE id IN (SELECT Hit.target)"), kInvalidStatement,
               "would miss events");
}

TYPED_TEST(ConformanceEvents, ANamedQueryCanBeRunAndWatched) {
  auto& world = this->host.world;
  OrThrow(
      world.Execute("CREATE COMPONENT Hp (n i32); SPAWN 3 OF Hp {n: index}; CREATE PROCEDURE "
                    "heal() { UPDATE Hp.n += 1 };"
                    "CREATE QUERY hurt($below i32) AS SELECT Hp WHERE Hp.n < $below"));
  EXPECT_EQ(Spell(OrThrow(world.Call("hurt", 2)).rows), "0 | 1");
  Watcher watcher = OrThrow(world.Watch("CALL hurt($n)", {{"n", 1}}));
  EXPECT_EQ(Spell(OrThrow(watcher.Next()).enter), "@0v1, 0");
  EXPECT_EQ(OrThrow(world.Call("heal")).revision, 2U);
  WatchUpdate update;
  while (update.empty()) update = OrThrow(watcher.Next());
  EXPECT_THAT(update.leave, testing::ElementsAre(Entity(0, 1)));
  EXPECT_FAILS(world.Watch("CALL heal()"), kReadOnly, "is a procedure");
}

}  // namespace
}  // namespace orrery::test

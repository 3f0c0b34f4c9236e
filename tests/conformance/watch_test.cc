#include "absl/strings/str_join.h"

#include "conformance/fixture.h"

namespace orrery::test {
namespace {

CONFORMANCE_SUITE(ConformanceWatch);

// The update that reaches the world's revision. Those before it must be empty.
template <class W>
WatchUpdate Latest(const W& world, Watcher& watcher) {
  const std::uint64_t revision = OrThrow(world.Revision());
  while (true) {
    WatchUpdate update = OrThrow(watcher.Next());
    if (update.revision == revision) return update;
    EXPECT_TRUE(update.empty());
  }
}

// What a watcher hears of one commit.
template <class W>
std::string After(W& world, Watcher& watcher, const std::string& script) {
  OrThrow(world.Execute(script));
  WatchUpdate update = Latest(world, watcher);
  std::sort(update.leave.begin(), update.leave.end());
  std::vector<std::string> parts;
  if (update.reset || !update.enter.empty())
    parts.push_back((update.reset ? "reset " : "enter ") + Spell(update.enter));
  if (!update.change.empty()) parts.push_back("change " + Spell(update.change));
  for (const Table& patch : update.patches) {
    parts.emplace_back("patch");
    for (const Column& column : patch.columns) parts.back() += " " + column.name;
    parts.back() += ": " + Spell(patch);
  }
  for (const Entity entity : update.leave) parts.push_back("leave " + entity.ToString());
  return absl::StrJoin(parts, "; ");
}

template <class W>
Watcher Begin(W& world, const std::string& query, const Parameters& parameters = {}) {
  Watcher watcher = OrThrow(world.Watch(query, parameters));
  EXPECT_TRUE(OrThrow(watcher.Next()).reset);
  return watcher;
}

constexpr const char* kFive =
    "CREATE COMPONENT P (x i32, y i32); CREATE COMPONENT T; SPAWN 5 OF P {x: index}";

TYPED_TEST(ConformanceWatch, AWatcherMayAskForOnlyTheFieldsThatChanged) {
  auto& world = this->host.world;
  OrThrow(world.Execute(kFive));
  Watcher whole = Begin(world, "SELECT name, P");
  Watcher watcher = OrThrow(world.Watch("SELECT name, P", {}, {.changed_fields = true}));
  EXPECT_EQ(OrThrow(watcher.Next()).enter.size(), 5);
  EXPECT_EQ(
      After(world, watcher,
            "UPDATE P.y = 7 WHERE P.x < 3; UPDATE name = 'b' WHERE P.x = 1; DESTROY WHERE P.x = 4"),
      "patch id P.y: @0v1, 7 | @2v1, 7; patch id name P.y: @1v1, 'b', 7; leave 4v1");
  EXPECT_EQ(Latest(world, whole).change.size(), 3);
  EXPECT_EQ(After(world, watcher, "UPDATE name = NULL; SPAWN P"),
            "enter @4v2, NULL, 0, 0; patch id name: @1v1, NULL");

  OrThrow(world.Execute("SPAWN 100000 OF P"));
  Latest(world, watcher);
  OrThrow(world.Execute("UPDATE P.x = -1"));
  std::size_t rows = 0;
  for (const Table& patch : Latest(world, watcher).patches) rows += patch["P.x"].rows;
  EXPECT_EQ(rows, 100'005);
}

TYPED_TEST(ConformanceWatch, ItGivesTheResultAndThenOnlyTheRowsThatDiffer) {
  auto& world = this->host.world;
  OrThrow(world.Execute(kFive));
  Watcher watcher = OrThrow(world.Watch("SELECT P.x WHERE P.x >= $least", {{"least", 3}}));
  const WatchUpdate first = OrThrow(watcher.Next());
  EXPECT_TRUE(first.reset);
  EXPECT_EQ(first.revision, 1);
  EXPECT_EQ(Spell(first.enter), "@3v1, 3 | @4v1, 4");
  EXPECT_EQ(After(world, watcher, "UPDATE P.x = 9 WHERE P.x IN (0, 4)"),
            "enter @0v1, 9; change @4v1, 9");
  EXPECT_EQ(After(world, watcher, "UPDATE P.y = 1, P.x = P.x; ADD T WHERE P.x = 3"), "");
  EXPECT_EQ(After(world, watcher, "DESTROY WHERE P.x = 3; SPAWN P {x: 3}"),
            "enter @3v2, 3; leave 3v1");
}

TYPED_TEST(ConformanceWatch, ARowLeavesByAValueARemovalOrABulkDestroy) {
  auto& world = this->host.world;
  OrThrow(world.Execute(kFive));
  Watcher watcher = Begin(world, "SELECT id WHERE P.x < 9");
  EXPECT_EQ(After(world, watcher, "UPDATE P.x = 9 WHERE P.x = 0"), "leave 0v1");
  EXPECT_EQ(After(world, watcher, "REMOVE P WHERE P.x = 1"), "leave 1v1");
  EXPECT_EQ(After(world, watcher, "DESTROY ALL"), "leave 2v1; leave 3v1; leave 4v1");
}

TYPED_TEST(ConformanceWatch, ThoseThatStandStillEnterAndLeaveAsTheCentreMoves) {
  auto& world = this->host.world;
  OrThrow(world.Execute(kFive));
  const Entity me = OrThrow(world.Execute("SPAWN P {x: 0}, T"))[0].spawned[0];
  Watcher watcher =
      Begin(world, "SELECT id WITHOUT T WHERE distance(P, $me->P) < 1.5", {{"me", me}});
  EXPECT_EQ(After(world, watcher, "UPDATE P.x = 2 WITH T"), "enter @2v1 | @3v1; leave 0v1");
  EXPECT_EQ(After(world, watcher, "DESTROY WITH T"), "leave 1v1; leave 2v1; leave 3v1");
}

TYPED_TEST(ConformanceWatch, AWatchThatEndsLeavesItsTwinUntouched) {
  auto& world = this->host.world;
  OrThrow(world.Execute(kFive));
  std::optional<Watcher> one = Begin(world, "SELECT P.x");
  Watcher other = Begin(world, "SELECT P.x");
  EXPECT_EQ(After(world, *one, "UPDATE P.x = 7 WHERE P.x = 0"), "change @0v1, 7");
  one.reset();
  EXPECT_EQ(Spell(Latest(world, other).change), "@0v1, 7");
  EXPECT_EQ(After(world, other, "DESTROY WHERE P.x = 7"), "leave 0v1");
}

TYPED_TEST(ConformanceWatch, AGroupedDistinctOrOrderedResultIsSentAgainOnlyWhenItDiffers) {
  auto& world = this->host.world;
  OrThrow(world.Execute(kFive));
  for (const auto& [query, expected] : std::map<std::string, std::string>{
           {"SELECT max(P.x)", "reset 5"},
           {"SELECT DISTINCT P.x / 5", "reset 0 | 1"},
           {"SELECT P.x ORDER BY P.x DESC LIMIT 1", "reset @4v1, 5"}}) {
    Watcher watcher = Begin(world, query);
    EXPECT_EQ(After(world, watcher, "UPDATE P.y = P.y + 1"), "") << query;
    EXPECT_EQ(After(world, watcher, "UPDATE P.x = 5 WHERE P.x = 4"), expected);
    OrThrow(world.Execute("UPDATE P.x = 4 WHERE P.x = 5"));
  }
}

TYPED_TEST(ConformanceWatch, WhatCannotBeWatchedIsRefusedAtOnce) {
  auto& world = this->host.world;
  OrThrow(world.Execute(kFive));
  EXPECT_FAILS(world.Watch("SELECT P WHERE random() < 0.5"), kInvalidStatement, "can't be watched");
  EXPECT_FAILS(world.Watch("SELECT (SELECT max(normal()) WITH P)"), kInvalidStatement,
               "can't be watched");
  EXPECT_FAILS(world.Watch("SELECT P SAMPLE 2"), kInvalidStatement, "SAMPLE can't be watched");
  EXPECT_FAILS(world.Watch("SELECT P.x AS id"), kInvalidStatement, "another name");
  EXPECT_FAILS(world.Watch("SELECT 1; SELECT 2"), kInvalidStatement, "one SELECT");
  EXPECT_FAILS(world.Watch("DESTROY ALL"), kReadOnly, "one SELECT");
  EXPECT_THAT(world.Watch("SELECT Q").status().message(),
              testing::HasSubstr("no component named Q"));
}

TYPED_TEST(ConformanceWatch, NewColumnsBringAResetAndADroppedComponentTheEnd) {
  auto& world = this->host.world;
  OrThrow(world.Execute(kFive));
  Watcher watcher = Begin(world, "SELECT P WHERE P.x = 1");
  EXPECT_EQ(After(world, watcher, "ALTER COMPONENT P ADD z i32 = 3"), "reset @1v1, 1, 0, 3");
  OrThrow(world.Execute("DROP COMPONENT P"));
  absl::Status end;
  while (end.ok()) end = watcher.Next().status();
  EXPECT_THAT(end.message(), testing::HasSubstr("no component named P"));
  EXPECT_EQ(watcher.Next().status(), end);
}

TYPED_TEST(ConformanceWatch, AnUpdateOfManyMegabytesIsDeliveredAsOne) {
  auto& world = this->host.world;
  OrThrow(world.Execute("CREATE COMPONENT P (x i64); SPAWN 300000 OF P {x: index}"));
  Watcher watcher = Begin(world, "SELECT P");
  OrThrow(world.Execute(
      "SPAWN 100000 OF P {x: -1}; DESTROY WHERE P.x >= 200000; UPDATE P.x = P.x - 1"));
  const WatchUpdate update = Latest(world, watcher);
  EXPECT_EQ(update.enter.size(), 100'000);
  EXPECT_EQ(update.change.size(), 200'000);
  EXPECT_EQ(update.leave.size(), 100'000);
}

TYPED_TEST(ConformanceWatch, AnIdleWatchStillReportsProgress) {
  auto& world = this->host.world;
  Watcher watcher = Begin(world, "SELECT id");
  const WatchUpdate update = OrThrow(watcher.Next());
  EXPECT_TRUE(update.empty());
  EXPECT_EQ(update.revision, 0);
}

}  // namespace
}  // namespace orrery::test

#include <stdexcept>

#include "conformance/fixture.h"

namespace orrery::test {
namespace {

using testing::ElementsAre;

CONFORMANCE_SUITE(ConformanceQueries);

TYPED_TEST(ConformanceQueries, EachWritesThroughItsReferences) {
  auto& world = this->host.world;
  OrThrow(world.SpawnMany(std::vector<Position>(50'000), std::vector<Velocity>(50'000, {1, 2})));
  OrThrow(world.Spawn(Position{}, Velocity{1, 2}, Frozen{}));
  OrThrow(world.Each(Without<Frozen>(), [](Position& p, const Velocity& v) {
    p = {p.x + v.x, p.y + v.y};
  }));
  EXPECT_EQ(Rows(world, "SELECT has(Frozen) AS f, sum(Position), count(*) GROUP BY f"),
            "true, 0.0, 0.0, 1 | false, 50000.0, 100000.0, 50000");
}

TYPED_TEST(ConformanceQueries, APointerIsNullWhereItsComponentIsAbsent) {
  auto& world = this->host.world;
  OrThrow(world.Spawn(Position{1, 0}));
  OrThrow(world.Spawn(Position{2, 0}, Label{"b"}));
  OrThrow(world.Spawn(Position{3, 0}, Frozen{}));
  std::string seen;
  OrThrow(
      world.Each([&](Entity e, Position, Label* label, const Frozen* frozen, const Health* never) {
        seen += e.ToString() + (label != nullptr ? label->text += "!" : "") +
                (frozen != nullptr ? "f " : " ");
        EXPECT_EQ(never, nullptr);
      }));
  EXPECT_EQ(seen, "2v1f 1v1b! 0v1 ");
  EXPECT_EQ(Rows(world, "SELECT id, Label"), "@1v1, 'b!'");
}

TYPED_TEST(ConformanceQueries, FiltersJoinByLogicAndMatchEachEntityOnce) {
  auto& world = this->host.world;
  const Entity none = OrThrow(world.Spawn());
  const Entity v = OrThrow(world.Spawn(Velocity{}));
  const Entity p = OrThrow(world.Spawn(Position{}));
  const Entity both = OrThrow(world.Spawn(Velocity{}, Position{}));
  const auto matching = [&](const Filter& filter) { return OrThrow(world.Entities(filter)); };
  // In the order of the components' names, not of their registration.
  EXPECT_THAT(matching(Filter()), ElementsAre(none, p, both, v));
  EXPECT_THAT(matching(With<Position>() || With<Velocity>()), ElementsAre(p, both, v));
  EXPECT_THAT(matching(With<Position>() ^ With<Velocity>()), ElementsAre(p, v));
  EXPECT_THAT(matching(With<Position, Velocity>()), ElementsAre(both));
  EXPECT_THAT(matching(Without<Position, Velocity>()), ElementsAre(none));
  EXPECT_THAT(matching(AnyOf<Position, Health>() && !With<Velocity>()), ElementsAre(p));
  EXPECT_THAT(matching(!Filter()), ElementsAre());
  EXPECT_EQ(OrThrow(world.Count(With<Health>())), 0U);
  EXPECT_EQ(OrThrow(world.Count(Without<Health>())), 4U);
}

TYPED_TEST(ConformanceQueries, AQuerySeesArchetypesThatAreNewSinceItLastRan) {
  auto& world = this->host.world;
  const Entity first = OrThrow(world.Spawn(Position{}));
  EXPECT_EQ(OrThrow(world.Count(With<Position>())), 1U);
  const Entity second = OrThrow(world.Spawn(Position{}, Health{}));
  EXPECT_THAT(OrThrow(world.Entities(With<Position>())), ElementsAre(second, first));
  OrThrow(world.Destroy(second));
  EXPECT_THAT(OrThrow(world.Entities(With<Position>())), ElementsAre(first));
}

TYPED_TEST(ConformanceQueries, AReadChangesNothing) {
  auto& world = this->host.world;
  const Entity e = OrThrow(world.Spawn(Position{}));
  OrThrow(world.Each([](Health&) { ADD_FAILURE(); }));
  OrThrow(world.Each([](const Position&) {}));
  EXPECT_FALSE(OrThrow(world.template Has<Label>(e)));
  OrThrow(world.Execute("SELECT random()"));
  EXPECT_EQ(OrThrow(world.Revision()), 1U);
  EXPECT_EQ(OrThrow(world.Describe()).components.size(), 1U);
}

TYPED_TEST(ConformanceQueries, AnExceptionPassesThroughEachAndTheWorldGoesOn) {
  auto& world = this->host.world;
  OrThrow(world.SpawnMany(std::vector<Position>(100'000)));
  EXPECT_THROW(world.Each([](const Position&) { throw std::range_error("mine"); }).IgnoreError(),
               std::range_error);
  EXPECT_THROW(world.Each([&](Position&) { OrThrow(world.Named("nobody")); }).IgnoreError(),
               EntityNotFoundError);
  EXPECT_TRUE(world.Spawn(Health{}).ok());
}

TYPED_TEST(ConformanceQueries, ResultsAreTypedColumns) {
  auto& world = this->host.world;
  const auto results = OrThrow(
      world.Execute("CREATE COMPONENT Energy (value u16 = 10); SPAWN 3 OF Energy {value: index};"
                    "UPDATE Energy.value = $v WHERE Energy.value > 0; SELECT id, Energy, name; "
                    "SELECT id WHERE false",
                    {{"v", 7}}));
  ASSERT_EQ(results.size(), 5U);
  EXPECT_THAT(results[1].spawned, ElementsAre(Entity(0, 1), Entity(1, 1), Entity(2, 1)));
  EXPECT_EQ(results[2].touched, 2U);
  const Table& rows = results[3].rows;
  EXPECT_THAT(rows["Energy.value"].Values<std::uint16_t>(), ElementsAre(0, 7, 7));
  EXPECT_EQ(rows["id"].Values<Entity>()[2], Entity(2, 1));
  EXPECT_TRUE(rows["name"].IsNull(0));
  EXPECT_THROW(rows["id"].Values<float>(), OperationFailedError);
  EXPECT_EQ(results[3].revision, 1U);
  EXPECT_EQ(results[4].rows.columns.size(), 1U);
}

TYPED_TEST(ConformanceQueries, QueryStreamsInPartsAndRefusesWrites) {
  auto& world = this->host.world;
  OrThrow(
      world.Execute("CREATE COMPONENT Text (s string); SPAWN 300 OF Text {s: repeat('x', 50000)}"));
  std::size_t rows = 0;
  std::size_t largest = 0;
  const RowSink sink = [&](std::size_t, const Table& part) {
    rows += part.size();
    largest = std::max(largest, part.columns[0].data.size());
    return absl::OkStatus();
  };
  EXPECT_EQ(OrThrow(world.Query("SELECT Text", {}, sink)), 1U);
  EXPECT_EQ(rows, 300U);
  EXPECT_LT(largest, 600'000U);
  EXPECT_FAILS(world.Query("SELECT 1; DESTROY ALL", {}, sink), kReadOnly, "writes");
  const RowSink refuse = [](std::size_t, const Table&) { return absl::DataLossError("full"); };
  EXPECT_EQ(world.Query("SELECT Text", {}, refuse).status(), absl::DataLossError("full"));
  EXPECT_EQ(OrThrow(world.Count(Filter())), 300U);
}

TYPED_TEST(ConformanceQueries, AnErrorAfterHalfTheRowsIsAFailure) {
  auto& world = this->host.world;
  OrThrow(world.Execute("CREATE COMPONENT N (n i32); SPAWN 200000 OF N {n: index}"));
  std::size_t rows = 0;
  const RowSink sink = [&](std::size_t, const Table& part) {
    rows += part.size();
    return absl::OkStatus();
  };
  EXPECT_FAILS(world.Query("SELECT 1 / (N.n - 150000)", {}, sink), kArithmetic,
               "at entity 150000v1");
  EXPECT_GT(rows, 0U);
}

TYPED_TEST(ConformanceQueries, AnErrorPointsAtThePlace) {
  auto& world = this->host.world;
  OrThrow(world.Spawn(Position{}, Velocity{}));
  EXPECT_EQ(Rows(world, "SELECT id, Postion.x WITH Velocity"),
            "error: no component named Postion; did you mean Position?\n"
            "  SELECT id, Postion.x WITH Velocity\n"
            "             ^^^^^^^");
}

TYPED_TEST(ConformanceQueries, ADeadlineOrACancelStopsAStatementWithoutATrace) {
  auto& world = this->host.world;
  OrThrow(world.Execute("CREATE COMPONENT N (n i64); SPAWN 100000 OF N"));
  const std::uint64_t hash = OrThrow(world.Hash());
  const char* slow = "SPAWN N; UPDATE N.n = length(replace(repeat('ab', 4000000 + N.n), 'a', 'c'))";
  EXPECT_EQ(world.Execute(slow, {}, Stop::After(std::chrono::milliseconds(100))).status().code(),
            absl::StatusCode::kDeadlineExceeded);
  const auto soon = Stop::Clock::now() + std::chrono::milliseconds(100);
  EXPECT_EQ(world.Execute(slow, {}, {.cancelled = [&] { return Stop::Clock::now() > soon; }})
                .status()
                .code(),
            absl::StatusCode::kCancelled);
  EXPECT_EQ(OrThrow(world.Hash()), hash);
  EXPECT_EQ(OrThrow(world.Revision()), 1U);
}

TYPED_TEST(ConformanceQueries, ATickIsOneCommitAndAFailedOneIsUndone) {
  auto& world = this->host.world;
  OrThrow(world.Spawn(Position{0, 0}, Velocity{1, 2}, Health{2}));
  OrThrow(
      world.Execute("CREATE SYSTEM move { UPDATE Position = Position + Velocity * dt };"
                    "CREATE SYSTEM decay { UPDATE Health.points = Health.points - $loss;"
                    "                      REQUIRE Health.points >= 0 ELSE 'too weak' }",
                    {{"loss", 1}}));
  OrThrow(world.Tick(0.5));
  OrThrow(world.Tick(0.5));
  EXPECT_FAILS(world.Tick(0.5), kRequireFailed, "system decay failed");
  EXPECT_EQ(Rows(world, "SELECT tick, Position, Health"), "2, 1.0, 2.0, 0");
  const WorldStats stats = OrThrow(world.Stats());
  EXPECT_EQ(stats.revision, 4U);
  ASSERT_TRUE(stats.failure.has_value());
  EXPECT_EQ(stats.failure->system, "decay");
  EXPECT_THAT(stats.failure->message, testing::HasSubstr("too weak"));
  EXPECT_EQ(stats.systems.at(0).runs, 2U);
  EXPECT_GT(stats.systems.at(0).total_seconds, 0);
  OrThrow(world.Execute("DROP SYSTEM decay"));
  OrThrow(world.Tick(0.5));
  EXPECT_FALSE(OrThrow(world.Stats()).failure.has_value());
}

}  // namespace
}  // namespace orrery::test

// C++ types that could be taken for each other, and types that are known only at run time.

#include <gmock/gmock.h>

#include "fixture.h"

namespace orrery::test {

struct Door {
  struct Open {
    std::int32_t width;
  };
};
struct Chest {
  struct Open {
    std::int32_t width;
  };
};
struct Gate {
  struct Open {
    std::int32_t width;
  };
};
template <class T, int kLength>
struct Tuple {
  T v[kLength];
};
struct Season {
  CalendarDate opens;
  CalendarDate rests[2];
};
ORRERY_COMPONENT(Season, opens, rests);
ORRERY_COMPONENT(Door::Open, width);
ORRERY_COMPONENT(Chest::Open, width);
ORRERY_COMPONENT_AS(Gate::Open, "GateOpen", width);
ORRERY_COMPONENT((Tuple<float, 2>), v);
ORRERY_COMPONENT_AS((Tuple<float, 3>), "Triple", v);

namespace {

CONFORMANCE_SUITE(Types);

TYPED_TEST(Types, TwoOfOneNameAreNeverConfused) {
  auto& world = this->host.world;
  Batch both;
  both.Spawn(Door::Open{1});
  both.Spawn(Chest::Open{1});
  EXPECT_FAILS(world.Apply(both), kSchemaMismatch, "ORRERY_COMPONENT_AS");

  const Entity e = OrThrow(world.Spawn(Door::Open{1}, Gate::Open{2}));
  EXPECT_FALSE(absl::StatusOr<bool>(world.template Has<Chest::Open>(e)).value_or(false));
  EXPECT_FAILS(world.Count(With<Chest::Open>()), kSchemaMismatch, "Door::Open, and not");
  EXPECT_FAILS(world.template Get<Chest::Open>(e), kSchemaMismatch, "Chest::Open");
  EXPECT_FAILS(world.template Remove<Chest::Open>(e), kSchemaMismatch, "Chest::Open");
  EXPECT_FAILS(world.Set(e, Chest::Open{3}), kSchemaMismatch, "Chest::Open");
  EXPECT_FAILS(world.Each([](const Chest::Open&) {}), kSchemaMismatch, "Chest::Open");
  EXPECT_EQ(Rows(world, "SELECT Open.width, GateOpen.width"), "1, 2");
}

TYPED_TEST(Types, OneWithACommaIsGivenInParentheses) {
  OrThrow(this->host.world.Spawn(Tuple<float, 2>{{1, 2}}, Tuple<float, 3>{{3, 4, 5}}));
  EXPECT_EQ(Rows(this->host.world, "SELECT \"Tuple<float, 2>\".v[1], Triple.v[2]"), "2.0, 5.0");
}

TYPED_TEST(Types, SpansByIdReadAndWriteEveryStorage) {
  auto& world = this->host.world;
  OrThrow(
      world.Execute("CREATE COMPONENT A (n i64, v f32[2], s string) TRACKED; CREATE COMPONENT B (k "
                    "u8) STORAGE sparse;"
                    "CREATE COMPONENT C (k i16) ISOTOPE STORAGE indexed; CREATE COMPONENT Tag;"
                    "SPAWN 10000 OF A {n: index}; ADD B {k: 3} WHERE A.n % 7 < 4; ADD C[5] WHERE "
                    "A.n > 10; ADD Tag WHERE A.n % 2 = 0"));
  const auto id = [&](const char* name) { return OrThrow(world.Describe(name)).id; };
  const ComponentId isotope = OrThrow(world.Describe("C")).isotopes.at(5);
  const std::uint64_t before = OrThrow(world.Revision());
  std::vector<Entity> visited;
  OrThrow(world.EachSpan(With({id("Tag")}),
                         {ColumnRequest::Write(id("A")), ColumnRequest::ReadIfPresent(id("B")),
                          ColumnRequest::WriteIfPresent(isotope)},
                         [&](const RowSpans& rows) {
                           const auto n = rows[0].Field<const std::int64_t>("n");
                           const auto k = rows[1].Field<const std::uint8_t>(0);
                           visited.insert(visited.end(), rows.entities().begin(),
                                          rows.entities().end());
                           for (std::size_t i = 0; i < k.size(); ++i) {
                             rows[0].Field<float>("v").Elements(i)[1] = k[i];
                             rows[0].Field<std::string>("s")[i] = std::to_string(n[i]);
                           }
                           for (std::size_t i = 0; i < rows[2].size(); ++i)
                             rows[2].Field<std::int16_t>("k")[i] = static_cast<std::int16_t>(n[i]);
                         }));
  EXPECT_EQ(visited, OrThrow(world.Entities(With({id("Tag")}))));
  EXPECT_EQ(
      Rows(world,
           "SELECT count(*) WHERE (has(Tag) AND has(B)) = (A.v[1] = 3 AND A.s = A.n::string)"),
      "10000");
  EXPECT_EQ(Rows(world, "SELECT count(*) WHERE C[5].k != CASE WHEN has(Tag) THEN A.n ELSE 0 END"),
            "0");
  EXPECT_EQ(OrThrow(world.Count(Changed(id("A"), before))),
            OrThrow(world.Count(With({id("Tag"), id("B")}))));
}

TYPED_TEST(Types, ASpanByIdRefusesWhatItIsNot) {
  auto& world = this->host.world;
  OrThrow(world.Execute("CREATE COMPONENT A (n i64); CREATE COMPONENT L (to ref); SPAWN A, L"));
  const ComponentId a = OrThrow(world.Describe("A")).id;
  const auto says = [](const char* words) {
    return testing::ThrowsMessage<OperationFailedError>(testing::HasSubstr(words));
  };
  EXPECT_FAILS(world.EachSpan({}, {ColumnRequest::Read(a)}, SpanVisitor()), kInvalidRequest,
               "is null");
  EXPECT_FAILS(
      world.EachSpan({}, {ColumnRequest::Read(a), ColumnRequest::Write(a)}, [](const RowSpans&) {}),
      kInvalidRequest, "asked for twice");
  int calls = 0;
  OrThrow(world.EachSpan({}, {ColumnRequest::Read(a)}, [&](const RowSpans& rows) {
    ++calls;
    EXPECT_THAT([&] { rows[0].Field<const float>("n"); }, says("A.n is i64, not f32"));
    EXPECT_THAT([&] { rows[0].Field<const float>("m"); }, says("no field named m"));
    EXPECT_THAT([&] { rows[0].Field<std::int64_t>("n"); }, says("use ColumnRequest::Write"));
    EXPECT_THAT([&] { rows[1]; }, says("no request 1"));
  }));
  const auto count = [&](const RowSpans&) { ++calls; };
  EXPECT_FAILS(world.EachSpan({}, {ColumnRequest::Read(ComponentId{99})}, count), kUnknownComponent,
               "99");
  EXPECT_FAILS(world.EachSpan({}, {ColumnRequest::Write(OrThrow(world.Describe("L")).id)}, count),
               kInvalidRequest, "has a ref");
  EXPECT_EQ(calls, 1);
}

TYPED_TEST(Types, AnUpdateWithoutRowsHasItsColumns) {
  auto& world = this->host.world;
  const Entity e = OrThrow(world.Spawn(Position{}));
  Watcher watcher = OrThrow(world.Watch("SELECT Position"));
  EXPECT_EQ(OrThrow(watcher.Next()).change["Position.y"].rows, 0U);
  OrThrow(world.Destroy(e));
  const WatchUpdate update = OrThrow(watcher.Next());
  EXPECT_TRUE(update.enter["Position.y"].Values<float>().empty());
  EXPECT_TRUE(update.change["id"].Values<Entity>().empty());
}

TYPED_TEST(Types, ADateIsTheSameInAStructAParameterAndAResult) {
  auto& world = this->host.world;
  const CalendarDate leap = *CalendarDate::Of(2024, 2, 29);
  const Entity e = OrThrow(world.Spawn(Season{leap, {}}));
  EXPECT_EQ(Rows(world, "UPDATE Season.rests[1] = $day + 1; SELECT Season", {{"day", leap}}),
            "DATE '2024-02-29', [DATE '1970-01-01', DATE '2024-03-01']");
  EXPECT_EQ(OrThrow(world.template Get<Season>(e)).rests[1], CalendarDate::Of(2024, 3, 1));
}

}  // namespace
}  // namespace orrery::test

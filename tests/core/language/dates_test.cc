#include <chrono>
#include <sstream>

#include "support/rows.h"

namespace orrery::test {
namespace {

class Dates : public testing::Test {
 protected:
  Dates() {
    OrThrow(world.Execute(R"(
      CREATE COMPONENT Day (on date, n i32); CREATE RESOURCE Clock (today date = '2024-02-27');
      SPAWN 5 OF Day {on: Clock.today + index, n: index})"));
  }

  std::string Run(const std::string& script) { return Rows(world, script); }

  World world;
};

TEST_F(Dates, TheCalendarIsThatOfTheStandardLibrary) {
  using namespace std::chrono;
  const Table table = OrThrow(world.Execute(R"(
      DESTROY ALL; SPAWN 9000 OF Day {n: index * 397 - 719000};
      UPDATE Day.on = DATE '1970-01-01' + Day.n;
      REQUIRE make_date(year(Day.on), month(Day.on), day(Day.on)) = Day.on::string::date;
      SELECT Day.n, year(Day.on), month(Day.on), day(Day.on), day_of_year(Day.on))"))
                          .back()
                          .rows;
  for (std::size_t row = 0; row < 9000; ++row) {
    const auto at = [&](int column) { return table.columns[column][row].As<int>(); };
    const sys_days expected{days(at(0))};
    ASSERT_EQ(year_month_day(expected), year(at(1)) / at(2) / at(3));
    ASSERT_EQ(expected, sys_days(year(at(1)) / 1 / 1) + days(at(4) - 1));
  }
}

TEST_F(Dates, TheyCompareGroupJoinAndAreKeys) {
  EXPECT_EQ(Run("SELECT min(Day.on), max(Day.on) - min(Day.on), count_if(Day.on < '2024-03-01')"),
            "DATE '2024-02-27', 4, 3");
  EXPECT_EQ(Run("SELECT month(Day.on), count(*) GROUP BY 1 ORDER BY 1"), "2, 3 | 3, 2");
  const std::string next = "SELECT (SELECT Day.n WHERE Day.on = outer.Day.on + 1) ORDER BY Day.on";
  EXPECT_EQ(Run(next), "1 | 2 | 3 | 4 | NULL");
  EXPECT_EQ(Run("CREATE UNIQUE INDEX by_day ON Day (on); " + next), "1 | 2 | 3 | 4 | NULL");
  EXPECT_EQ(Rows(world, "SELECT Day.n WHERE Day.on IN ($a, $b) ORDER BY 1",
                 {{"a", "2024-02-29"}, {"b", *CalendarDate::Of(2024, 3, 2)}}),
            "2 | 4");
  EXPECT_THAT(Run("SPAWN Day {on: '2024-02-29'}"), testing::HasSubstr("2024-02-29"));
}

TEST_F(Dates, TheyGoThroughProgramsAlterationsAndFiles) {
  OrThrow(world.Execute(R"(
      LET $start = DATE '2024-02-28';
      CREATE SYSTEM s {
        LET $d = Clock.today;
        REPEAT 2 { UPDATE $d += 1 }
        UPDATE Clock.today = $d;
        FOR EACH $e WITH Day WHERE Day.on = $d { UPDATE $e->Day.n = $d - $start + 100 } })"));
  std::stringstream saved;
  OrThrow(world.Save(saved));
  world = OrThrow(World::Load(saved));
  OrThrow(world.Tick(1));
  EXPECT_EQ(Run("SELECT Day WHERE Day.n > 99"), "DATE '2024-02-29', 101");
  EXPECT_EQ(Run("DROP SYSTEM s; ALTER RESOURCE Clock CHANGE today string; SELECT Clock.today"),
            "'2024-02-29'");
  EXPECT_EQ(Run("ALTER RESOURCE Clock CHANGE today date; SELECT Clock.today"), "DATE '2024-02-29'");
}

TEST_F(Dates, WhatIsNoDayOrMakesNoSenseIsRefused) {
  for (const char* wrong :
       {"SELECT DATE '2023-02-29'", "SELECT DATE '31/01/2024'", "SELECT Day.on + Day.on",
        "SELECT sum(Day.on)", "SELECT Day.on = 19780", "UPDATE Day.on = 5", "UPDATE Day.n = Day.on",
        "SELECT Day.on + 3000000000", "REPEAT 2 { UPDATE Clock.today -= 3000000000 }"})
    EXPECT_THAT(Run(wrong),
                testing::AllOf(testing::StartsWith("error: "), testing::HasSubstr("date")));
}

TEST_F(Dates, DateIsStillAName) {
  EXPECT_EQ(Run("CREATE COMPONENT date (date string, year i32); SPAWN date {date: 'x', year: 3}; "
                "SELECT date.date AS date, date.year AS year ORDER BY date"),
            "'x', 3");
}

}  // namespace
}  // namespace orrery::test

// Quantiles, correlation, arg_min and arg_max, and the windows lag and lead.

#include "support/rows.h"

namespace orrery::test {
namespace {

class Statistics : public testing::Test {
 protected:
  Statistics() {
    OrThrow(world.Execute(R"(
      CREATE COMPONENT S (n i32, x f64); CREATE COMPONENT Odd (x f64);
      SPAWN 6 OF S {n: index, x: (index * 5) % 7} NAMED 's' || index;  -- 0, 5, 3, 1, 6, 4
      ADD Odd {x: -S.x} WHERE S.n % 2 = 1)"));
  }

  std::string Run(const std::string& script) { return Rows(world, script); }

  World world;
};

TEST_F(Statistics, QuantilesAreInterpolated) {
  EXPECT_EQ(Run("SELECT median(S.x), quantile(S.x, 0), quantile(S.x, 0.25), quantile(S.x, 1)"),
            "3.5, 0.0, 1.5, 6.0");
  EXPECT_EQ(Run("SELECT quantile(S.n, [0.1, 0.9])"), "[0.5, 4.5]");
  EXPECT_EQ(
      Run("SELECT median(Odd?.x), median(DISTINCT S.n / 5), median(S.x) FILTER (WHERE false)"),
      "-4.0, 0.5, NULL");
  EXPECT_EQ(Run("SELECT S.n % 2, median(S.x) GROUP BY 1 ORDER BY 1"), "0, 3.0 | 1, 4.0");
  EXPECT_EQ(Run("SELECT isnan(median(sqrt(S.x - 1)))"), "true");
  EXPECT_FAILS(world.Execute("SELECT quantile(S.x, 50)"), kInvalidValue, "50");
}

TEST_F(Statistics, CorrelationKeepsItsDigitsFarFromZero) {
  // The sum of products is 10.5, and the sums of squares are 17.5 and 161 / 6.
  for (const std::string shift : {"0", "1e9"}) {
    EXPECT_EQ(Run("SELECT abs(corr(S.n + " + shift + ", S.x - " + shift +
                  ") - 10.5 / sqrt(17.5 * 161 / 6)) < 1e-6"),
              "true");
  }
  EXPECT_EQ(Run("SELECT isnan(corr(S.x * 1e200, S.x))"), "true");
  EXPECT_EQ(Run("SELECT round(corr(S.x, Odd?.x), 12), corr(S.x, 2)"), "-1.0, NULL");
}

TEST_F(Statistics, ArgMinAndArgMaxTakeTheFirstOfEqualKeys) {
  EXPECT_EQ(Run("SELECT arg_min(name, S.x), arg_max(S, S.x), arg_max(name, S.n % 2)"),
            "'s0', 4, 6.0, 's1'");
  EXPECT_EQ(Run("SELECT arg_max(Odd?.x, S.x), arg_min(name, Odd?.x)"), "NULL, 's1'");
  EXPECT_EQ(Run("SELECT arg_min(name, S.x) WHERE S.n > 9"), "NULL");
}

TEST_F(Statistics, TheyAreTheSameOverManyPagesInASubqueryAndInALoop) {
  OrThrow(world.Execute("DESTROY ALL; SPAWN 10001 OF S {n: index, x: (index * 7919) % 10001}"));
  EXPECT_EQ(Run("SELECT median(S.x), arg_max(S.n, S.x) * 7919 % 10001, round(corr(S.n, -S.n), 9)"),
            "5000.0, 10000, -1.0");
  const std::string near = "median(S.x) + arg_max(S.n, S.x) + corr(S.n, S.x) WHERE S.n / 9 = ";
  OrThrow(world.Execute("ADD Odd {x: (SELECT " + near + "outer.S.n / 9)} WHERE S.n < 99"));
  EXPECT_EQ(Run("LET $same = 0; FOR EACH $s WITH Odd { IF $s->Odd.x = (SELECT " + near +
                "$s->S.n / 9) { UPDATE $same += 1 } } SELECT $same"),
            "99");
}

TEST_F(Statistics, LagAndLeadStayInTheirPartition) {
  EXPECT_EQ(Run("SELECT lag(S.x) OVER (ORDER BY S.n), lead(S.n, 2, -1) OVER (ORDER BY S.n), "
                "lag(name) OVER (PARTITION BY S.n % 2 ORDER BY S.n DESC) ORDER BY S.n"),
            "NULL, 2, 's2' | 0.0, 3, 's3' | 5.0, 4, 's4' | 3.0, 5, 's5' | 1.0, -1, NULL | "
            "6.0, -1, NULL");
  EXPECT_EQ(Run("UPDATE S.x = S.x - lag(S.x, 1, 0) OVER (ORDER BY S.n); SELECT S.x ORDER BY S.n"),
            "0.0 | 5.0 | -2.0 | -2.0 | 5.0 | -2.0");
}

}  // namespace
}  // namespace orrery::test

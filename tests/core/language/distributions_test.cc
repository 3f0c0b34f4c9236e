// Each distribution against its known moments and distribution function.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "support/rows.h"

namespace orrery::test {
namespace {

using Cdf = std::function<double(double)>;

Cdf NormalCdf(double mean, double variance) {
  return [=](double x) { return std::erfc((mean - x) / std::sqrt(2 * variance)) / 2; };
}

// Of counts, from the logarithm of each one's chance.
Cdf SumOfChances(const std::function<double(double)>& log_chance) {
  return [=, sums = std::vector<double>()](double x) mutable {
    while (static_cast<double>(sums.size()) <= x)
      sums.push_back((sums.empty() ? 0 : sums.back()) +
                     std::exp(log_chance(static_cast<double>(sums.size()))));
    return sums.at(static_cast<std::size_t>(x));
  };
}

double LogChoose(double n, double k) {
  return std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1);
}

Cdf GammaCdf(double shape, double scale) {
  return [=](double value) {
    const double x = value / scale;
    double sum = 0;
    double term = 1;
    for (int k = 1; term > sum * 1e-12; term *= x / (shape + k++)) sum += term;
    return sum * std::exp(shape * std::log(x) - x - std::lgamma(shape + 1));
  };
}

class Distributions : public testing::Test {
 protected:
  static constexpr int kDraws = 30'000;

  Distributions() {
    OrThrow(world.Execute("CREATE COMPONENT D (a f64, b f64); SPAWN $n OF D", {{"n", kDraws}}));
  }

  // The bounds are those of Kolmogorov's test at 1 in 10,000, and five standard errors.
  void Expect(const std::string& draw, double mean, double variance, const Cdf& cdf) {
    SCOPED_TRACE(draw);
    const Table table =
        OrThrow(world.Execute("UPDATE D.a = " + draw + "; SELECT D.a ORDER BY 1")).back().rows;
    const auto at = [&](int row) { return table.columns[0][row].As<double>(); };
    double gap = 0;
    double moments[3] = {};
    for (int row = 0; row < kDraws; ++row) {
      const double off = at(row) - mean;
      moments[0] += off / kDraws;
      moments[1] += off * off / kDraws;
      moments[2] += std::pow(off * off - variance, 2) / kDraws;
      if (row + 1 == kDraws || at(row + 1) != at(row))
        gap = std::max(gap, std::abs((row + 1.0) / kDraws - cdf(at(row))));
    }
    EXPECT_LT(gap, 2.23 / std::sqrt(kDraws));
    EXPECT_NEAR(moments[0], 0, 5 * std::sqrt(variance / kDraws));
    EXPECT_NEAR(moments[1], variance, 5 * std::sqrt(moments[2] / kDraws));
  }

  static std::string Call(const std::string& name, std::initializer_list<double> arguments) {
    std::string text;
    for (const double argument : arguments) text += ", " + Value(argument).ToString();
    return name + "(" + text.substr(2) + ")";
  }

  World world{{.seed = 11}};
};

TEST_F(Distributions, Poisson) {
  for (const double mean : {0.02, 1.0, 9.9, 10.0, 31.5, 4000.0}) {
    Expect(Call("poisson", {mean}), mean, mean,
           SumOfChances([=](double k) { return k * std::log(mean) - mean - std::lgamma(k + 1); }));
  }
  for (const double mean : {1e9, 1e17})
    Expect(Call("poisson", {mean}), mean, mean, NormalCdf(mean, mean));
}

TEST_F(Distributions, Binomial) {
  for (const auto& [trials, chance] :
       {std::pair(1, 0.3), {19, 0.5}, {21, 0.5}, {200, 0.97}, {900, 0.6}, {100'000, 0.00003}}) {
    const double n = trials;
    const double p = chance;
    Expect("binomial(" + std::to_string(trials) + ", " + Value(p).ToString() + ")", n * p,
           n * p * (1 - p), SumOfChances([=](double k) {
             return LogChoose(n, k) + k * std::log(p) + (n - k) * std::log1p(-p);
           }));
  }
  Expect("binomial(1_000_000_000_000_000, 0.25)", 2.5e14, 1.875e14, NormalCdf(2.5e14, 1.875e14));
}

TEST_F(Distributions, NegativeBinomial) {
  for (const std::pair<double, double>& given : {std::pair(1.0, 0.5), {0.3, 0.1}, {45.5, 0.2}}) {
    const double r = given.first;
    const double p = given.second;
    Expect(Call("negative_binomial", {r, p}), r * (1 - p) / p, r * (1 - p) / p / p,
           SumOfChances([=](double k) {
             return LogChoose(k + r - 1, k) + r * std::log(p) + k * std::log1p(-p);
           }));
  }
}

TEST_F(Distributions, GammaExponentialAndLognormal) {
  for (const double shape : {0.01, 0.5, 1.0, 2.5, 80.0})
    Expect(Call("gamma", {shape, 3}), shape * 3, shape * 9, GammaCdf(shape, 3));
  Expect("gamma(1e14, 1)", 1e14, 1e14, NormalCdf(1e14, 1e14));
  Expect("exponential(4)", 4, 16, [](double x) { return 1 - std::exp(-x / 4); });
  Expect("lognormal(1, 0.5)", std::exp(1.125), std::expm1(0.25) * std::exp(2.25),
         [](double x) { return NormalCdf(1, 0.25)(std::log(x)); });
}

TEST_F(Distributions, Beta) {
  Expect("beta(0.5, 0.5)", 0.5, 0.125,
         [](double x) { return std::asin(std::sqrt(x)) * 2 / std::numbers::pi; });
  Expect("beta(2, 3)", 0.4, 0.04, [](double x) { return x * x * (6 - 8 * x + 3 * x * x); });
  for (const double a : {0.02, 300.0}) {
    Expect(Call("beta", {a, 1}), a / (a + 1), a / (a + 1) / (a + 1) / (a + 2),
           [=](double x) { return std::pow(x, a); });
  }
  Expect("beta(1e-5, 3e-5)", 0.25, 0.1875, [](double x) { return x < 1 ? 0.75 : 1; });
}

TEST_F(Distributions, TheEndsOfARangeAreCertainAndWhatIsBeyondThemIsNamed) {
  EXPECT_EQ(Rows(world,
                 "SELECT DISTINCT poisson(0), binomial(0, 0.5), binomial(9, 0), binomial(9, 1), "
                 "negative_binomial(3, 1), exponential(0), gamma(0, 1), lognormal(0, 0), "
                 "poisson(NULL) WITH D"),
            "0, 0, 0, 9, 0, 0.0, 0.0, 1.0, NULL");
  for (const std::string bad : {"-1", "sqrt(-1)"}) {
    for (const std::string& draw :
         {"poisson(" + bad + ")", "binomial(5, " + bad + ")", "negative_binomial(" + bad + ", 0.5)",
          "negative_binomial(1, " + bad + ")", "exponential(" + bad + ")", "gamma(" + bad + ", 1)",
          "gamma(1, " + bad + ")", "beta(" + bad + ", 1)", "beta(1, " + bad + ")",
          "lognormal(0, " + bad + ")"})
      EXPECT_FAILS(world.Execute("SELECT " + draw), kInvalidValue, draw.substr(0, draw.find('(')));
  }
  for (const std::string draw :
       {"poisson(1e19)", "binomial(-1, 0.5)", "binomial(1, 1.5)", "negative_binomial(1, 0)",
        "negative_binomial(9, 1e-300)", "beta(0, 1)"})
    EXPECT_FAILS(world.Execute("SELECT " + draw), kInvalidValue, draw.substr(0, draw.find('(')));
}

TEST_F(Distributions, TwoCallsAreIndependentAlsoInALoop) {
  for (const char* script :
       {"UPDATE D.a = poisson(30), D.b = poisson(30)",
        "FOR EACH $d WITH D { UPDATE $d->D.a = gamma(0.5, 1), $d->D.b = gamma(0.5, 1) }"}) {
    OrThrow(world.Execute(script));
    EXPECT_EQ(Rows(world, "SELECT abs(corr(D.a, D.b)) < 0.03"), "true") << script;
  }
}

// A seed must give these on every machine and in every later release.
TEST_F(Distributions, TheirBitsAreFixed) {
  EXPECT_EQ(Rows(world,
                 "SELECT sum(poisson(3)), sum(poisson(500)), sum(binomial(9, 0.3)), "
                 "sum(binomial(900, 0.7)), sum(negative_binomial(2.5, 0.2)), sum(exponential(2)), "
                 "sum(gamma(0.3, 1)), sum(gamma(7, 1)), sum(beta(0.5, 4)), sum(lognormal(0, 1)) "
                 "WITH D"),
            "89738, 14994881, 80632, 18904108, 299805, 59980.739472648565, 8961.342353876624, "
            "209158.65422172085, 3357.2072871041296, 48962.75120330737");
}

}  // namespace
}  // namespace orrery::test

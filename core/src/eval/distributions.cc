// Gamma draws follow Marsaglia and Tsang (2000). Large counts use Hörmann's transformed rejection
// (1993), with probabilities in Loader's saddle-point form (2000), where nothing cancels however
// large the mean is.

#include "eval/distributions.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "eval/random.h"
#include "eval/scalar_maths.h"

namespace orrery::internal {
namespace {

// Below this mean, inversion is faster, and Hörmann's constants don't hold.
constexpr double kLeastMeanForRejection = 10;

double LogOf(double x) { return Sleef_cinz_logd1_u10purec(x); }

double ExpOf(double x) {
  // SLEEF's releases overflow at different points, so near the limit, square exp(x / 2).
  if (x < 709) return Sleef_cinz_expd1_u10purec(x);
  const double root = Sleef_cinz_expd1_u10purec(std::min(x / 2, 700.0));
  return root * root;
}

// ln(k!) - (k ln k - k).
double RestOfLogFactorial(double k) {
  if (k == 0) return 0;
  if (k < 20) {
    double factorial = 1;
    for (int i = 2; i <= k; ++i) factorial *= i;
    return LogOf(factorial) - k * LogOf(k) + k;
  }
  const double square = k * k;
  return LogOf(2 * std::numbers::pi * k) / 2 +
         (1.0 / 12 - (1.0 / 360 - (1.0 / 1260 - 1.0 / 1680 / square) / square) / square) / k;
}

// k ln(k / mean) + mean - k. `excess` is k - mean, which the caller knows more exactly.
double Deviance(double k, double mean, double excess) {
  if (k == 0) return mean;
  const double share = excess / (k + mean);
  if (std::abs(share) >= 0.1) return k * LogOf(k / mean) - excess;
  double deviance = excess * share;
  double power = 2 * k * share;
  for (int odd = 3; odd < 19; odd += 2) deviance += (power *= share * share) / odd;
  return deviance;
}

double LogPoisson(double k, double mean, double excess) {
  return -Deviance(k, mean, excess) - RestOfLogFactorial(k);
}

// The hat function: maps a uniform number in (-1/2, 1/2) to a proposed offset from a count near the
// mean.
struct Hat {
  double Step(double u, double shift) const {
    return std::floor((2 * a / (0.5 - std::abs(u)) + b) * u + shift);
  }
  double Slope(double edge) const { return a / (edge * edge) + b; }

  double a;
  double b;
};

}  // namespace

double Sampler::Uniform() {
  return (static_cast<double>(Scramble(state_ += 0x9E3779B97F4A7C15) >> 12) + 0.5) * 0x1p-52;
}

// By the polar method.
double Sampler::Normal() {
  while (true) {
    const double x = 2 * Uniform() - 1;
    const double y = 2 * Uniform() - 1;
    if (const double square = x * x + y * y; square < 1)
      return x * std::sqrt(-2 * LogOf(square) / square);
  }
}

double Sampler::Exponential(double mean) { return -LogOf(Uniform()) * mean; }

double Sampler::Lognormal(double mu, double sigma) { return ExpOf(mu + sigma * Normal()); }

double Sampler::GammaFromOne(double shape) {
  const double d = shape - 1.0 / 3;
  const double c = 1 / (3 * std::sqrt(d));
  while (true) {
    const double x = Normal();
    const double root = 1 + c * x;
    if (root <= 0) continue;
    const double v = root * root * root;
    const double u = Uniform();
    const double growth = c * x * (3 + c * x * (3 + c * x));  // v - 1, without v's rounding error.
    if (u < 1 - 0.0331 * (x * x) * (x * x) || LogOf(u) < x * x / 2 - d * Deviance(1, v, -growth))
      return d * v;
  }
}

double Sampler::Gamma(double shape, double scale) {
  if (shape >= 1) return GammaFromOne(shape) * scale;
  if (shape == 0) return 0;
  const double above = GammaFromOne(shape + 1);
  return above * ExpOf(LogOf(Uniform()) / shape) * scale;
}

// X / (X + Y) for two gamma draws. With small shapes both would underflow, so compute only their
// ratio.
double Sampler::Beta(double a, double b) {
  const double x = GammaFromOne(a < 1 ? a + 1 : a);
  double ratio = GammaFromOne(b < 1 ? b + 1 : b) / x;
  if (const double least = std::min(a, b); least < 1) {
    const double of_x = a < 1 ? LogOf(Uniform()) * (least / a) : 0;
    const double of_y = b < 1 ? LogOf(Uniform()) * (least / b) : 0;
    const double log_ratio = LogOf(ratio) + (of_y - of_x) / least;
    // Here the result is about 1 / ratio, but the ratio itself may overflow an f64.
    if (log_ratio > 700) return ExpOf(-log_ratio);
    ratio = ExpOf(log_ratio);
  }
  return 1 / (1 + ratio);
}

template <class F>
std::int64_t Sampler::ByInversion(double first, F ratio) {
  // Retry if rounding leaves the sum of the probabilities below the uniform number.
  while (true) {
    double rest = Uniform();
    double chance = first;
    for (std::int64_t k = 0; chance > 0; chance *= ratio(++k)) {
      if ((rest -= chance) <= 0) return k;
    }
  }
}

std::int64_t Sampler::Poisson(double mean) {
  if (mean < kLeastMeanForRejection)
    return ByInversion(ExpOf(-mean), [=](std::int64_t k) { return mean / static_cast<double>(k); });
  const double b = 0.931 + 2.53 * std::sqrt(mean);
  const Hat hat{-0.059 + 0.02483 * b, b};
  const double whole = std::floor(mean);
  while (true) {
    const double u = Uniform() - 0.5;
    const double v = Uniform();
    const double edge = 0.5 - std::abs(u);
    const double step = hat.Step(u, mean - whole + 0.43);
    const bool surely = edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2);
    if (surely || (step >= -whole && (edge >= 0.013 || v <= edge) &&
                   LogOf(v * (1.1239 + 1.1328 / (b - 3.4)) / hat.Slope(edge)) <=
                       LogPoisson(whole + step, mean, step - (mean - whole))))
      return static_cast<std::int64_t>(whole) + static_cast<std::int64_t>(step);
  }
}

std::int64_t Sampler::Binomial(std::int64_t n, double p) {
  if (p > 0.5) return n - Binomial(n, 1 - p);
  const auto trials = static_cast<double>(n);
  const double mean = trials * p;
  if (mean < kLeastMeanForRejection) {
    return ByInversion(ExpOf(trials * Sleef_cinz_log1pd1_u10purec(-p)), [=](std::int64_t k) {
      return static_cast<double>(n - k + 1) / static_cast<double>(k) * (p / (1 - p));
    });
  }
  const double deviation = std::sqrt(mean * (1 - p));
  const double b = 1.15 + 2.53 * deviation;
  const Hat hat{-0.0873 + 0.0248 * b + 0.01 * p, b};
  const double whole = std::floor(mean);
  // Up to a constant: the successes and the failures are two Poisson counts, given their sum.
  const auto log_chance = [&](double step) {
    const double excess = step - (mean - whole);
    return LogPoisson(whole + step, mean, excess) +
           LogPoisson(trials - whole - step, trials - mean, -excess);
  };
  while (true) {
    const double u = Uniform() - 0.5;
    const double v = Uniform();
    const double edge = 0.5 - std::abs(u);
    const double step = hat.Step(u, mean - whole + 0.5);
    if (step < -whole || step > trials - whole) continue;
    if ((edge >= 0.07 && v <= 0.92 - 4.2 / b) ||
        LogOf(v * (2.83 + 5.1 / b) * deviation / hat.Slope(edge)) <=
            log_chance(step) - log_chance(std::floor(mean - whole + p)))
      return static_cast<std::int64_t>(whole) + static_cast<std::int64_t>(step);
  }
}

}  // namespace orrery::internal

// Draws from distributions. Each is exact, and a function of its seed alone: it uses only IEEE
// arithmetic and SLEEF's reproducible exp and log. Changing anything here changes users'
// simulations.

#pragma once

#include <cstdint>

namespace orrery::internal {

// The arguments must be finite, and in the ranges that NumPy's functions of the same names accept.
class Sampler {
 public:
  // So that a count fits an i64.
  static constexpr double kGreatestMean = 1e18;

  explicit Sampler(std::uint64_t seed) : state_(seed) {}

  double Exponential(double mean);
  double Gamma(double shape, double scale);
  double Beta(double a, double b);
  double Lognormal(double mu, double sigma);
  std::int64_t Poisson(double mean);
  std::int64_t Binomial(std::int64_t n, double p);

 private:
  double Uniform();  // In (0, 1).
  double Normal();
  double GammaFromOne(double shape);
  // `first` is P(0), and `ratio(k)` is P(k) / P(k - 1).
  template <class F>
  std::int64_t ByInversion(double first, F ratio);

  std::uint64_t state_;
};

}  // namespace orrery::internal

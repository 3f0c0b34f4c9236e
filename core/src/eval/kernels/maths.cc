// The C library's sin, exp and the like differ in the last bit between versions and processors.
// These come from SLEEF's "cinz" family, whose results are the same at every vector width. An f32
// goes through f64, so it is almost always correctly rounded.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "eval/evaluator.h"
#include "eval/kernels.h"
#include "eval/operations.h"
#include "eval/scalar_maths.h"
#include "orrery/morton.h"
#include "parallel/simd.h"

namespace orrery::internal::kernels {
namespace {

template <std::size_t kWidth>
using Doubles [[gnu::vector_size(kWidth * sizeof(double))]] = double;

// Works in place on `a`, whose length is a multiple of kWidest. A function of one value ignores
// `b`.
using Loop = void (*)(double* a, const double* b, std::size_t count);
constexpr std::size_t kWidest = 8;

template <class F>
void OneFloat(Call& call, F fn) {
  WithFloat(call.lane(0), [&]<class T>() {
    MapRows(call.count(), call.Out<decltype(fn(T()))>(), fn, call.In<T>(0));
  });
}

// Some releases of SLEEF return infinity for exp and pow above this, a little below the largest
// f64. The margin covers the rounding error in that threshold.
constexpr double kTopOfRange = 1.79769e308;
constexpr double kMargin = 3e-13;

// Recomputes such a result as the square of the one for half the exponent, on which all releases
// agree.
double NearTopOfRange(const Call& call, Loop loop, std::size_t row, double result) {
  if (call.evaluator().environment().state.progress.semantics < Semantics::kFormat2)
    return std::abs(result) > kTopOfRange * (1 + kMargin) ? result * INFINITY : result;
  const double x = call.In<double>(0)[row];
  const double y = call.arguments() == 1 ? 0 : call.In<double>(1)[row];
  if (y == 1) return x;
  std::array<double, kWidest> root;
  std::array<double, kWidest> exponent;
  root.fill(call.arguments() == 1 ? x / 2 : std::abs(x));
  exponent.fill(y / 2);
  loop(root.data(), exponent.data(), kWidest);
  return std::copysign(root[0] * root[0], result);
}

void MendTopOfRange(const Call& call, Loop loop, double* results) {
  const auto is_near = [](double result) { return std::abs(result) > kTopOfRange * (1 - kMargin); };
  if (std::count_if(results, results + call.count(), is_near) == 0) return;
  for (std::size_t row = 0; row < call.count(); ++row) {
    if (is_near(results[row])) results[row] = NearTopOfRange(call, loop, row, results[row]);
  }
}

// SLEEF computes e^x first, which overflows before e^x / 2 does. Recomputes those results.
void MendHyperbolic(const Call& call, double* results) {
  if (call.evaluator().environment().state.progress.semantics < Semantics::kFormat2) return;
  for (std::size_t row = 0; row < call.count(); ++row) {
    if (!std::isinf(results[row])) continue;
    const double root =
        Sleef_cinz_expd1_u10purec(std::min(std::abs(call.In<double>(0)[row]) / 2, 700.0));
    results[row] = std::copysign(root / 2 * root, results[row]);
  }
}

void Elementary(Call& call, Loop loop) {
  const BufferPool::Buffer buffer = call.evaluator().pool().Take();
  double* a = buffer.as<double>();
  double* b = a + kSliceRows;
  const std::size_t count = call.count();
  const std::size_t padded = (count + kWidest - 1) / kWidest * kWidest;
  WithFloat(call.node().lane, [&]<class T>() {
    for (std::size_t argument = 0; argument < call.arguments(); ++argument) {
      double* wide = argument == 0 ? a : b;
      MapRows(
          count, wide, [](T x) { return double{x}; }, call.In<T>(argument));
      std::fill(wide + count, wide + padded, 1.0);
    }
    loop(a, b, padded);
    if (std::is_same_v<T, double> && (call.node().kernel == Exp || call.node().kernel == Pow))
      MendTopOfRange(call, loop, a);
    if (std::is_same_v<T, double> && (call.node().kernel == Sinh || call.node().kernel == Cosh))
      MendHyperbolic(call, a);
    MapRows(
        count, call.Out<T>(), [](double x) { return static_cast<T>(x); }, a);
  });
}

}  // namespace

// SLEEF's header declares a width only when the whole file is compiled for it, so each is declared
// here, beside the loop that calls it.
#define ORRERY_ARGUMENTS_1(a, b) a
#define ORRERY_ARGUMENTS_2(a, b) a, b
#define ORRERY_SLEEF_LOOP(loop, function, arity, Type, attributes)                              \
  extern "C" attributes Type function(ORRERY_ARGUMENTS_##arity(Type, Type));                    \
  attributes static void loop(double* a, [[maybe_unused]] const double* b, std::size_t count) { \
    for (std::size_t i = 0; i < count; i += sizeof(Type) / sizeof(double)) {                    \
      Type x;                                                                                   \
      [[maybe_unused]] Type y;                                                                  \
      std::memcpy(&x, a + i, sizeof(Type));                                                     \
      if ((arity) == 2) std::memcpy(&y, b + i, sizeof(Type));                                   \
      x = function(ORRERY_ARGUMENTS_##arity(x, y));                                             \
      std::memcpy(a + i, &x, sizeof(Type));                                                     \
    }                                                                                           \
  }

#ifdef __x86_64__
#define ORRERY_SLEEF(Kernel, name, arity)                                                     \
  ORRERY_SLEEF_LOOP(Kernel##Baseline, Sleef_cinz_##name##d2_u10sse2, arity, Doubles<2>, )     \
  ORRERY_SLEEF_LOOP(Kernel##Avx, Sleef_cinz_##name##d4_u10avx, arity, Doubles<4>,             \
                    __attribute__((target("avx"))))                                           \
  ORRERY_SLEEF_LOOP(Kernel##Avx512, Sleef_cinz_##name##d8_u10avx512fnofma, arity, Doubles<8>, \
                    __attribute__((target("avx512f"))))                                       \
  void Kernel(Call& call) {                                                                   \
    constexpr Loop kLoops[] = {Kernel##Baseline, Kernel##Avx, Kernel##Avx512};                \
    Elementary(call, kLoops[static_cast<std::size_t>(CurrentSimdTarget().load())]);           \
  }
#else
#define ORRERY_SLEEF(Kernel, name, arity)                                              \
  ORRERY_SLEEF_LOOP(Kernel##Baseline, Sleef_cinz_##name##d1_u10purec, arity, double, ) \
  void Kernel(Call& call) { Elementary(call, Kernel##Baseline); }
#endif

ORRERY_SLEEF(Cbrt, cbrt, 1)
ORRERY_SLEEF(Exp, exp, 1)
ORRERY_SLEEF(Ln, log, 1)
ORRERY_SLEEF(Log2, log2, 1)
ORRERY_SLEEF(Log10, log10, 1)
ORRERY_SLEEF(Pow, pow, 2)
ORRERY_SLEEF(Sin, sin, 1)
ORRERY_SLEEF(Cos, cos, 1)
ORRERY_SLEEF(Tan, tan, 1)
ORRERY_SLEEF(Asin, asin, 1)
ORRERY_SLEEF(Acos, acos, 1)
ORRERY_SLEEF(Atan, atan, 1)
ORRERY_SLEEF(Atan2, atan2, 2)
ORRERY_SLEEF(Sinh, sinh, 1)
ORRERY_SLEEF(Cosh, cosh, 1)
ORRERY_SLEEF(Tanh, tanh, 1)

void Floor(Call& call) { OneFloat(call, operations::kFloor); }
void Ceil(Call& call) { OneFloat(call, operations::kCeil); }
void Trunc(Call& call) { OneFloat(call, operations::kTrunc); }
void Round(Call& call) { OneFloat(call, operations::kRound); }
void Sqrt(Call& call) { OneFloat(call, operations::kSqrt); }
void Square(Call& call) { OneFloat(call, operations::kSquare); }
void IsNan(Call& call) {
  OneFloat(call, [](auto x) -> Flag { return std::isnan(x); });
}

void Morton(Call& call) {
  const double* x = call.In<double>(0);
  const double* y = call.In<double>(1);
  const double* z = call.arguments() > 2 ? call.In<double>(2) : nullptr;
  auto* out = call.Out<std::uint64_t>();
  for (std::size_t i = 0; i < call.count(); ++i) {
    out[i] = z == nullptr ? orrery::Morton(x[i], y[i]) : orrery::Morton(x[i], y[i], z[i]);
  }
}

}  // namespace orrery::internal::kernels

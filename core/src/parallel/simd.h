// Loops are written once, and compiled for each instruction set that is worth having. Every version
// gives the same bits: nothing is fused or reordered.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

// Promises that no iteration of the next loop reads what an earlier iteration wrote. The loop may
// still run in place.
#ifdef __clang__
// Otherwise clang warns about each loop that still can't be vectorised, such as one over strings.
#pragma clang diagnostic ignored "-Wpass-failed"
#define ORRERY_INDEPENDENT_ROUNDS _Pragma("clang loop vectorize(assume_safety)")
#else
#define ORRERY_INDEPENDENT_ROUNDS _Pragma("GCC ivdep")
#endif

namespace orrery::internal {

enum class SimdTarget : std::uint8_t { kBaseline, kAvx2, kAvx512 };

// The widest target that this processor supports.
SimdTarget BestSimdTarget();

// The target in use. It starts as the best, and tests lower it.
std::atomic<SimdTarget>& CurrentSimdTarget();

#ifdef __x86_64__
template <class F>
[[gnu::target("avx2"), gnu::flatten]] auto RunAvx2(F loop) {
  return loop();
}

template <class F>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl"), gnu::flatten]] auto RunAvx512(F loop) {
  return loop();
}
#endif

// Runs `loop`, which should capture by value, as compiled for the current target.
template <class F>
auto Vectorized(F loop) {
#ifdef __x86_64__
  const SimdTarget target = CurrentSimdTarget().load(std::memory_order_relaxed);
  if (target == SimdTarget::kAvx512) return RunAvx512(loop);
  if (target == SimdTarget::kAvx2) return RunAvx2(loop);
#endif
  return loop();
}

// out[i] = fn(in[i]...)
template <class Out, class F, class... In>
void MapRows(std::size_t count, Out* out, F fn, const In*... in) {
  Vectorized([=] {
    ORRERY_INDEPENDENT_ROUNDS
    for (std::size_t i = 0; i < count; ++i) out[i] = fn(in[i]...);
  });
}

}  // namespace orrery::internal

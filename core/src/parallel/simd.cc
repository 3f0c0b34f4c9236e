#include "parallel/simd.h"

namespace orrery::internal {

SimdTarget BestSimdTarget() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    return SimdTarget::kAvx512;
  }
  if (__builtin_cpu_supports("avx2")) return SimdTarget::kAvx2;
#endif
  return SimdTarget::kBaseline;
}

std::atomic<SimdTarget>& CurrentSimdTarget() {
  static std::atomic<SimdTarget> target = BestSimdTarget();
  return target;
}

}  // namespace orrery::internal

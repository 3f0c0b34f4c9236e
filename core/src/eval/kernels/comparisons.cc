#include <functional>

#include "eval/evaluator.h"
#include "eval/kernels.h"
#include "eval/operations.h"
#include "parallel/simd.h"

namespace orrery::internal::kernels {
namespace {

template <class F>
void Compare(Call& call, F fn) {
  Flag* out = call.Out<Flag>();
  if (call.lane(0) != call.lane(1)) {
    for (std::size_t i = 0; i < call.count(); ++i)
      out[i] = fn(call.Integer(0, i), call.Integer(1, i));
    return;
  }
  WithLane(call.lane(0), [&]<class T>() {
    const T* a = call.In<T>(0);
    const T* b = call.In<T>(1);
    if constexpr (std::is_arithmetic_v<T>) {
      MapRows(call.count(), out, fn, a, b);
    } else {
      for (std::size_t i = 0; i < call.count(); ++i) {
        if constexpr (std::is_same_v<T, std::string_view>) Spend(a[i].size() / 16);
        out[i] = fn(a[i], b[i]);
      }
    }
  });
}

template <class F>
void Extreme(Call& call, F fn) {
  WithLane(call.node().lane, [&]<class T>() {
    MapRows(call.count(), call.Out<T>(), fn, call.In<T>(0), call.In<T>(1));
  });
}

}  // namespace

void Equal(Call& call) { Compare(call, std::equal_to<>()); }
void NotEqual(Call& call) { Compare(call, std::not_equal_to<>()); }
void Less(Call& call) { Compare(call, std::less<>()); }
void LessOrEqual(Call& call) { Compare(call, std::less_equal<>()); }

void Not(Call& call) {
  MapRows(
      call.count(), call.Out<Flag>(), [](Flag x) -> Flag { return x ^ 1; }, call.In<Flag>(0));
}

void Least(Call& call) { Extreme(call, operations::kLeast); }
void Greatest(Call& call) { Extreme(call, operations::kGreatest); }

}  // namespace orrery::internal::kernels

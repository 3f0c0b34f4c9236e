#pragma once

#include <cmath>
#include <type_traits>

namespace orrery::internal {

// The order of ORDER BY, min and max: `<`, with NaN after all numbers.
template <class T>
bool SortsBefore(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>) {
    return a < b || (std::isnan(b) && !std::isnan(a));
  } else {
    return a < b;
  }
}

}  // namespace orrery::internal

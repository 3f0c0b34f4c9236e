#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>
#include <type_traits>

#include "orrery/internal/interrupt.h"

namespace orrery::internal {

// The order of ORDER BY, min and max: `<`, with NaN after all numbers.
template <class T>
bool SortsBefore(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>) {
    return a < b || (std::isnan(b) && !std::isnan(a));
  } else {
    if constexpr (std::is_same_v<T, std::string_view>) Spend(std::min(a.size(), b.size()) / 8);
    return a < b;
  }
}

// Negative, zero or positive, for ORDER BY. NaN comes after all numbers, in either direction.
template <class T>
int CompareValues(const T& x, const T& y, bool descending) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(x) || std::isnan(y)) return int{std::isnan(x)} - int{std::isnan(y)};
  }
  if constexpr (std::is_same_v<T, std::string_view>) Spend(std::min(x.size(), y.size()) / 8);
  const int order = x < y ? -1 : y < x ? 1 : 0;
  return descending ? -order : order;
}

}  // namespace orrery::internal

// Finds runs in lists of numbers.

#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "parallel/simd.h"

namespace orrery::internal {

// The length of the longest prefix in which `indices[i]` equals `expected(i)`.
template <class F>
std::size_t CountMatching(std::span<const std::uint32_t> indices, F expected) {
  // Most runs are either very short or very long, so test a few singly, and then in blocks.
  constexpr std::size_t kAtOnce = 64;
  std::size_t done = 0;
  const auto one_by_one = [&](std::size_t end) {
    while (done < end && indices[done] == expected(done)) ++done;
    return done == end;
  };
  if (!one_by_one(std::min<std::size_t>(indices.size(), 4))) return done;
  done = Vectorized([=, all = indices.data(), count = indices.size()] {
    std::size_t first = 0;
    for (; first + kAtOnce <= count; first += kAtOnce) {
      std::uint32_t differs = 0;
      for (std::size_t i = first; i < first + kAtOnce; ++i) differs |= all[i] ^ expected(i);
      if (differs != 0) break;
    }
    return first;
  });
  one_by_one(indices.size());
  return done;
}

inline std::size_t CountConsecutive(std::span<const std::uint32_t> indices) {
  return CountMatching(indices, [first = indices[0]](std::size_t i) {
    return first + static_cast<std::uint32_t>(i);
  });
}

}  // namespace orrery::internal

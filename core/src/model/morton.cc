// A key is the signs, then the exponent of the largest coordinate, then the interleaved bits of all
// coordinates at that exponent. A smaller exponent means a square nearer the origin, which the
// curve visits first, so this is the order that interleaving the whole binary expansions would
// give.

#include "orrery/morton.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace orrery {
namespace {

template <int kAxes>
std::uint64_t Key(const std::array<double, kAxes>& point) {
  constexpr int kExponentBits = 11;
  constexpr int kBits = (64 - kAxes - kExponentBits) / kAxes;
  std::uint64_t key = 0;
  double largest = std::numeric_limits<double>::min();
  for (const double value : point) {
    if (!std::isfinite(value)) return std::numeric_limits<std::uint64_t>::max();
    key = key << 1 | (value < 0 ? 0 : 1);
    largest = std::max(largest, std::abs(value));
  }
  key = key << kExponentBits | std::bit_cast<std::uint64_t>(largest) >> 52;
  std::array<std::uint32_t, kAxes> cells;
  for (int axis = 0; axis < kAxes; ++axis) {
    cells[axis] = static_cast<std::uint32_t>(
        std::ldexp(std::abs(point[axis]), kBits - 1 - std::ilogb(largest)));
  }
  for (int bit = kBits - 1; bit >= 0; --bit) {
    for (int axis = kAxes - 1; axis >= 0; --axis) key = key << 1 | (cells[axis] >> bit & 1);
  }
  return key;
}

}  // namespace

std::uint64_t Morton(double x, double y) { return Key<2>({x, y}); }
std::uint64_t Morton(double x, double y, double z) { return Key<3>({x, y, z}); }

}  // namespace orrery

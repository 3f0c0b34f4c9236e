#pragma once

#include <cstdint>

namespace orrery {

// A key that sorts points along a Z-order curve, so that most points that are close in space are
// close in the order. Statements call it `morton`. Coordinates may have any scale: the key keeps 25
// bits of the larger coordinate, or 16 in three dimensions.
std::uint64_t Morton(double x, double y);
std::uint64_t Morton(double x, double y, double z);

}  // namespace orrery

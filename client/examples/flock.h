#pragma once

// What the flock and its viewer share.

#include "orrery/orrery.h"

namespace flock {

// The sky wraps around.
inline constexpr float kWidth = 160;
inline constexpr float kHeight = 80;

struct Position {
  float x, y;
};
struct Velocity {
  float x, y;
};
ORRERY_COMPONENT(Position, x, y);
ORRERY_COMPONENT(Velocity, x, y);

}  // namespace flock

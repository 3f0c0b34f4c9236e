// Component types for all tests.

#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "orrery/orrery.h"

namespace orrery::test {

struct Position {
  float x, y;
  friend bool operator==(const Position&, const Position&) = default;
};
struct Velocity {
  float x, y;
  friend bool operator==(const Velocity&, const Velocity&) = default;
};
struct Health {
  std::int32_t points = 100;
};
struct Label {
  std::string text;
};
struct Parent {
  Entity entity;
};
struct Frozen {};
ORRERY_COMPONENT(Position, x, y);
ORRERY_COMPONENT(Velocity, x, y);
ORRERY_COMPONENT(Health, points);
ORRERY_COMPONENT(Label, text);
ORRERY_COMPONENT(Parent, entity);
ORRERY_COMPONENT(Frozen);

}  // namespace orrery::test

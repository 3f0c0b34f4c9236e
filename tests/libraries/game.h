#pragma once

// What a program and its shared libraries both know.

#include <string>

#include "orrery/orrery.h"

namespace game {

struct Hp {
  int value;
};
struct Gold {
  int value;
};
struct Mana {
  int value;
};
struct Note {
  std::string text;
};
struct Unlisted {
  int value;
};
// The compiler writes this type's name with a cast in it.
enum class Team { kRed, kBlue };
template <Team>
struct Score {
  int value;
};
ORRERY_COMPONENT_AS(Score<Team::kBlue>, "BlueScore", value);
ORRERY_COMPONENT(Hp, value);
ORRERY_COMPONENT(Gold, value);
ORRERY_COMPONENT(Mana, value);
ORRERY_COMPONENT(Note, text);

inline constexpr const char* kRaise = "UPDATE Hp.value = Hp.value + 1 WHERE id = $e";

}  // namespace game

// Takes the entity's gold, and gives how much it was.
extern "C" [[gnu::visibility("default")]] int Rob(orrery::World& world, orrery::Entity entity);

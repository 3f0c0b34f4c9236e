#include "game.h"

namespace {

// The program has another type of this name.
struct Private {
  int value;
};

}  // namespace

int Rob(orrery::World& world, orrery::Entity entity) {
  // In another order than the program met them in.
  if (world.Find<game::Mana>(entity) != nullptr || world.Has<Private>(entity)) return -1;
  const int gold = world.Find<game::Gold>(entity)->value;
  orrery::OrThrow(world.Set(entity, game::Gold{0}));
  world.FindMutable<game::Unlisted>(entity)->value += 1;
  world.FindMutable<game::Score<game::Team::kBlue>>(entity)->value += 1;
  // These leave the library's types, pages and plans in the world.
  orrery::OrThrow(world.Add(entity, game::Note{std::string(100, 'x')}));
  orrery::OrThrow(world.SpawnMany(std::vector<game::Mana>(10'000)));
  orrery::OrThrow(world.Execute(game::kRaise, {{"e", entity}}));
  return gold;
}

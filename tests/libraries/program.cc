// usage: program [PLUGIN]
// Shares a world with a library that has its own copy of the core: one that it opens and closes, or
// else the one that it is linked to.

#include <dlfcn.h>

#include <cstdio>

#include "game.h"

namespace {

struct Private {
  int value;
};

using BlueScore = game::Score<game::Team::kBlue>;

int failures = 0;

void Expect(bool holds, const char* what) {
  if (!holds) std::fprintf(stderr, "wrong: %s\n", what);
  failures += holds ? 0 : 1;
}

int CallLibrary([[maybe_unused]] const char* plugin, orrery::World& world, orrery::Entity entity) {
#ifdef LINKED
  return Rob(world, entity);
#else
  void* library = dlopen(plugin, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  const int gold = reinterpret_cast<decltype(&Rob)>(dlsym(library, "Rob"))(world, entity);
  dlclose(library);
  return gold;
#endif
}

}  // namespace

int main(int /*argc*/, char** argv) {
  using orrery::OrThrow;
  {
    orrery::World world;
    const orrery::Entity e = OrThrow(
        world.Spawn(game::Hp{100}, game::Gold{7}, game::Unlisted{1}, Private{1}, BlueScore{4}));
    // With tables in the page directory.
    Expect(world.Access<game::Hp>().Find(e) != nullptr &&
               world.Access<game::Gold>().Find(e) != nullptr,
           "the spawn");

    Expect(CallLibrary(argv[1], world, e) == 7, "the gold that the library read");
    OrThrow(world.Execute(game::kRaise, {{"e", e}}));
    Expect(world.Find<game::Gold>(e)->value == 0, "the gold that it wrote");
    Expect(world.Find<game::Hp>(e)->value == 102, "the other component");
    Expect(world.Find<game::Unlisted>(e)->value == 2, "a type without the macro");
    Expect(world.Find<BlueScore>(e)->value == 5, "a template of an enumerator");
    const orrery::View view = OrThrow(world.View());
    OrThrow(world.Remove<game::Note>(e));
    Expect(view.Find<game::Note>(e)->text.size() == 100, "a type that the library brought");
    Expect(OrThrow(world.Count(orrery::With<game::Mana>())) == 10'000, "its entities");
    OrThrow(world.Reset());
  }
  Expect(orrery::MemoryInUse() == 0, "the memory that is left");
  return failures;
}

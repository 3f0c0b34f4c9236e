#pragma once

// Components that use storages, tracking, refs, finalizers and isotopes, and a kind.

#include "support/components.h"

namespace orrery::test {

struct Sheep;

struct Energy {
  float value = 10;
};
struct Burning {
  std::uint16_t ticks;
  std::string cause;
};
struct Rank {
  std::int32_t level;
};
struct Marked {};
struct Owner {
  Ref<> entity;
};
struct Child {
  Ref<void, OnDestroy::kCascade> parent;
};
struct Prey {
  Ref<Sheep, OnDestroy::kClear> sheep;
};
struct Unsaved {};
struct Cargo {
  float tons;
};
ORRERY_COMPONENT(Energy, value);
ORRERY_COMPONENT(Burning, ticks, cause);
ORRERY_COMPONENT(Rank, level);
ORRERY_COMPONENT(Marked);
ORRERY_COMPONENT(Owner, entity);
ORRERY_COMPONENT(Child, parent);
ORRERY_COMPONENT(Prey, sheep);
ORRERY_COMPONENT(Unsaved);
ORRERY_COMPONENT(Cargo, tons);
ORRERY_OPTIONS(Energy, .tracked = true);
ORRERY_OPTIONS(Burning, .storage = Storage::kSparse);
ORRERY_OPTIONS(Rank, .storage = Storage::kIndexed);
ORRERY_OPTIONS(Marked, .storage = Storage::kSparse);
ORRERY_OPTIONS(Unsaved, .finalizer = true);
ORRERY_OPTIONS(Cargo, .isotope = true);

struct Sheep
    : Kind<Position, Optional<Burning>, Optional<Prey>, Auto<Energy, "value: Position.x / 10">> {};
ORRERY_KIND(Sheep);

}  // namespace orrery::test

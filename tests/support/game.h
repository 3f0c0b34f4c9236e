// Components for the tests of indexes, constraints and hierarchies.

#pragma once

#include <string>

#include "orrery/orrery.h"

namespace orrery::test {

struct Account {
  std::int32_t user;
  std::int64_t gold;
  std::string login;
};
struct Membership {
  Ref<void, OnDestroy::kCascade> player;
  Ref<void, OnDestroy::kCascade> guild;
};
struct Inside {
  AcyclicRef<void, OnDestroy::kCascade> bag;
};
struct Road {
  Ref<> from;
  Ref<> to;
};
ORRERY_COMPONENT(Account, user, gold, login);
ORRERY_COMPONENT(Membership, player, guild);
ORRERY_COMPONENT(Inside, bag);
ORRERY_COMPONENT(Road, from, to);

}  // namespace orrery::test

#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "orrery/entity.h"
#include "orrery/schema.h"

namespace orrery {

// A committed change to one entity.
struct Event {
  enum class Kind : std::uint8_t {
    kSpawn,
    kDestroy,
    kAdd,
    kRemove,
    kExchange,  // Added and removed in one move.
    kSet,       // Overwritten by Set or UPDATE. Writes through references and pointers go unheard.
  };

  Kind kind = Kind::kSpawn;
  Entity entity;
  std::vector<ComponentId> added = {};
  std::vector<ComponentId> removed = {};
  ComponentId set = ComponentId::kNone;

  friend bool operator==(const Event&, const Event&) = default;
};

using Listener = std::function<void(const Event&)>;

enum class ListenerId : std::uint64_t {};

}  // namespace orrery

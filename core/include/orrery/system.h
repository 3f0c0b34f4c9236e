#pragma once

#include <cstdint>

#include "absl/status/status.h"

namespace orrery {

class World;

// C++ code that an embedded world runs on each tick. An orrery::Error that Init or Update throws,
// as OrThrow does, counts as the status that it returns.
class System {
 public:
  virtual ~System() = default;

  // Runs when the system is added. If it fails, the system is not.
  virtual absl::Status Init(World& /*world*/) { return absl::OkStatus(); }

  virtual absl::Status Update(World& world, double dt) = 0;

  // Runs when the system is removed, or its world destroyed. It must not throw.
  virtual void Cleanup(World& /*world*/) {}
};

enum class SystemId : std::uint64_t {};

}  // namespace orrery

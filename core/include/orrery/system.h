#pragma once

#include <cstdint>

#include "absl/status/status.h"

namespace orrery {

class World;

// C++ code that an embedded world runs on each tick. If Init or Update throws an orrery::Error, as
// OrThrow does, that is the same as returning the error's status.
class System {
 public:
  virtual ~System() = default;

  // Runs when the system is added. If it fails, the system is not added.
  virtual absl::Status Init(World& /*world*/) { return absl::OkStatus(); }

  virtual absl::Status Update(World& world, double dt) = 0;

  // Runs when the system is removed, or its world destroyed. It must not throw.
  virtual void Cleanup(World& /*world*/) {}
};

enum class SystemId : std::uint64_t {};

}  // namespace orrery

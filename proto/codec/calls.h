#pragma once

#include "orrery/v1/service.pb.h"

// What calls of many kinds have in common.

namespace orrery::codec {

// In a cluster, the world whose owner must run a call. `world` is null if any node can run it.
struct Target {
  const std::string* world = nullptr;
  std::uint64_t epoch = 0;
};
Target TargetOf(const v1::Call& call);

// Null unless the call is a write that must not be applied twice.
v1::Retry* RetryOf(v1::Call& call);

}  // namespace orrery::codec

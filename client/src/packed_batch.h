#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "orrery/remote_world.h"

namespace orrery::internal {

// A batch that is too large to be held twice. Its steps are packed as they come, into the pieces
// that will be sent.
class PackedBatch {
 public:
  // Both append steps. The steps must have no C++ types, and their placeholders are numbered across
  // the whole batch.
  void Add(const Batch& steps);
  void Add(PackedBatch&& later);

  // Returns the revision, and no handles.
  std::uint64_t Apply(const RemoteWorld& world, bool dry_run, const Stop& stop) &&;

 private:
  std::deque<std::string> pieces_;
};

}  // namespace orrery::internal

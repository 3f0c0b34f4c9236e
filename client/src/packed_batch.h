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
  // Each adds steps at the end. They have no C++ types, and their placeholders count through the
  // whole.
  void Add(const Batch& steps);
  void Add(PackedBatch&& later);

  // Gives the revision, and no handles.
  std::uint64_t Apply(const RemoteWorld& world, bool dry_run, const Stop& stop) &&;

 private:
  std::deque<std::string> pieces_;
};

}  // namespace orrery::internal

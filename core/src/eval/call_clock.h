#pragma once

#include <cstdint>
#include <optional>

#include "orrery/internal/state_head.h"

namespace orrery::internal {

// The single time that now() returns throughout a call.
class CallClock {
 public:
  explicit CallClock(std::optional<std::int64_t> given = {}) : now_(given) {}

  std::int64_t Read(const Progress& progress);

  // Call this after the commit, so that no later call reads an earlier time.
  void RecordIn(Progress& progress) const {
    if (was_read_) progress.latest_now = *now_;
  }

 private:
  std::optional<std::int64_t> now_;
  bool was_read_ = false;
};

}  // namespace orrery::internal

#pragma once

#include <cstdint>
#include <optional>

#include "orrery/internal/state_head.h"

namespace orrery::internal {

// The one time that now() gives throughout a call.
class CallClock {
 public:
  explicit CallClock(std::optional<std::int64_t> given = {}) : now_(given) {}

  std::int64_t Read(const Progress& progress);

  // Call it when the call has committed, so that no later one reads an earlier time.
  void RecordIn(Progress& progress) const {
    if (was_read_) progress.latest_now = *now_;
  }

 private:
  std::optional<std::int64_t> now_;
  bool was_read_ = false;
};

}  // namespace orrery::internal

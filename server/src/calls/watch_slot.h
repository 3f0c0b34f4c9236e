#pragma once

#include <atomic>
#include <cstddef>

#include "hosting/host_context.h"
#include "orrery/internal/failure.h"

namespace orrery::server {

// Counts against --max-watches for as long as it lives.
class WatchSlot {
 public:
  explicit WatchSlot(const HostContext& context) : open_(context.meters.watches) {
    const std::size_t most = context.options.max_watches;
    if (++open_ <= most) return;
    --open_;
    internal::FailInPublic(Reason::kLimitExceeded, "the server has the ", most,
                           " watches that --max-watches allows");
  }
  WatchSlot(const WatchSlot&) = delete;
  WatchSlot& operator=(const WatchSlot&) = delete;
  ~WatchSlot() { --open_; }

 private:
  std::atomic<std::size_t>& open_;
};

}  // namespace orrery::server

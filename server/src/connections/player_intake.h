#pragma once

#include <cstddef>

#include "access/player_quota.h"
#include "orrery/v1/service.pb.h"

namespace orrery::server {

// Bounds what a player's stream can make the server read and refuse, which the limits on calls
// don't. Its caller lets one thread in at a time. It fails in public, which ends the stream.
class PlayerIntake {
 public:
  explicit PlayerIntake(const PlayerOptions& options) : options_(options) {}

  // Before a message is parsed, which any thread may do.
  static void ExpectSize(std::size_t bytes, const PlayerOptions& options);
  // After.
  void Count(const v1::SessionRequest& calls, std::size_t bytes);

  // For a message with an input. Gives for how long the next is unlikely to come.
  Clock::duration ExpectPause(Clock::time_point now);

  // No message is read before then.
  Clock::time_point next_read() const { return budget_.open_at(); }

  std::size_t most_lanes() const { return options_.watches + 64; }

 private:
  const PlayerOptions& options_;
  TokenBucket budget_{std::chrono::seconds(2)};
  Clock::time_point last_input_;
  Clock::duration shortest_pause_ = {};  // Of late.
};

}  // namespace orrery::server

#pragma once

#include <cstddef>

#include "access/player_quota.h"
#include "orrery/v1/service.pb.h"

namespace orrery::server {

// Bounds what a player's stream can make the server read and refuse, which the limits on calls
// don't. It is not thread-safe. Its errors end the stream, and players may see them.
class PlayerIntake {
 public:
  explicit PlayerIntake(const PlayerOptions& options) : options_(options) {}

  // Call it before a message is parsed, from any thread.
  static void ExpectSize(std::size_t bytes, const PlayerOptions& options);
  // Call it after the message is parsed.
  void Count(const v1::SessionRequest& calls, std::size_t bytes);

  // Call it for a message with an input. Returns a time within which the next message is unlikely
  // to arrive.
  Clock::duration ExpectPause(Clock::time_point now);

  // No message is read before then.
  Clock::time_point next_read() const { return budget_.open_at(); }

  std::size_t most_lanes() const { return options_.watches + 64; }

 private:
  const PlayerOptions& options_;
  TokenBucket budget_{std::chrono::seconds(2)};
  Clock::time_point last_input_;
  Clock::duration shortest_pause_ = {};  // Among recent inputs.
};

}  // namespace orrery::server

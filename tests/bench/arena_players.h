// Many players of the arena, each with a connection of its own, on one thread. They send what the
// client library would, and decode all that they get. Real players bring their own cores, and 200
// threads that each wait for a socket would take nearly one of the server's two.

#pragma once

#include <chrono>
#include <cstdint>
#include <future>
#include <string>
#include <vector>

namespace orrery::bench {

// What one player sent and got.
struct PlayerRecord {
  using Time = std::chrono::steady_clock::time_point;
  using Stamped = std::pair<std::uint64_t, Time>;  // A revision, and a time.

  std::vector<Stamped> inputs;  // When each was due.
  std::vector<Stamped> updates;
  std::vector<std::uint64_t> hits;  // Their revisions.
  std::size_t rows = 0;
  bool gap = false;
};

// Each watches its surroundings and its hits. From `start` to `end` it steers 20 times a second and
// shoots twice. They leave once they have heard of all up to the last revision.
std::vector<PlayerRecord> PlayArena(const std::string& address,
                                    const std::vector<std::string>& tokens,
                                    PlayerRecord::Time start, PlayerRecord::Time end,
                                    const std::shared_future<std::uint64_t>& last_revision);

}  // namespace orrery::bench

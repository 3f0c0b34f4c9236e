#pragma once

#include <cstdint>
#include <optional>

#include "durable/request_window.h"
#include "orrery/world.h"

namespace orrery::server {

// How a server ticks a world by itself.
struct Pace {
  double rate;
  double dt;
};

// All that a server has to remember about one world.
struct Image {
  World world;
  std::uint64_t epoch = 0;
  std::optional<Pace> pace = {};
  RequestWindow window = RequestWindow();
  // Writes may have been acknowledged before they were synced, so the log may lack its end.
  bool relaxed = false;
  World* lent = nullptr;  // While a program hosts its own world, that stands in for `world`.

  World& current() { return lent != nullptr ? *lent : world; }
};

// For a world that may have lost commits: clients must forget its handles, and repeats get no
// answer.
void BeginNewEpoch(Image& image);

// Never 0.
std::uint64_t NewEpoch();

}  // namespace orrery::server

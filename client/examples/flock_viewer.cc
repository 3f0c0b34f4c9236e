// usage: flock_viewer [HOST:PORT [FRAMES]]
// Draws the world of `flock` in the terminal, from a replica.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>

#include "flock.h"
#include "orrery/client.h"

namespace flock {
namespace {

using orrery::OrThrow;

constexpr int kColumns = 78;
constexpr int kLines = 22;

// Anyone may have written the position, so it can be anything.
int Cell(float at, float size, int cells) {
  return at >= 0 && at < size
             ? std::min(static_cast<int>(at / size * static_cast<float>(cells)), cells - 1)
             : 0;
}

char Glyph(const Velocity& v) {
  if (std::abs(v.x) > std::abs(v.y)) return v.x > 0 ? '>' : '<';
  return v.y > 0 ? 'v' : '^';
}

void View(const char* address, std::int64_t frames) {
  const orrery::RemoteWorld world = OrThrow(OrThrow(orrery::Connect(address)).Open("default"));
  const orrery::Replica birds =
      OrThrow(world.Replicate("SELECT Position, Velocity", {}, {.max_rate = 25}));
  std::cout << "\x1b[2J";
  for (std::int64_t frame = 0; frame < frames; ++frame) {
    const std::uint64_t revision = birds.Rows().revision;
    std::vector<std::string> sky(kLines, std::string(kColumns, ' '));
    int count = 0;
    OrThrow(birds.Each([&](const Position& p, const Velocity& v) {
      sky[Cell(p.y, kHeight, kLines)][Cell(p.x, kWidth, kColumns)] = Glyph(v);
      ++count;
    }));
    std::cout << "\x1b[H";
    for (const std::string& line : sky) std::cout << line << '\n';
    std::cout << count << " birds at revision " << revision << "\x1b[K" << std::endl;
    OrThrow(birds.WaitFor(revision + 1));
  }
}

}  // namespace
}  // namespace flock

int main(int argc, char** argv) {
  try {
    flock::View(argc > 1 ? argv[1] : "localhost:7411",
                argc > 2 ? std::strtoll(argv[2], nullptr, 10) : INT64_MAX);
  } catch (const orrery::Error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}

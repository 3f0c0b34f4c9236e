// usage: arena_bot HOST:PORT WORLD SECONDS TOKEN...
// Plays arena.orr, as one player for each token: it chases the nearest target, and shoots at it.

#include <orrery/client.h>

#include <chrono>
#include <cmath>
#include <future>
#include <iostream>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace arena {
namespace {

using orrery::OrThrow;
using Clock = std::chrono::steady_clock;

struct Aim {
  double x = 1;
  double y = 0;
  double distance = INFINITY;
};

// From the row of `me` to the nearest other one that can be hurt.
Aim AimIn(const orrery::Table& sight, orrery::Entity me) {
  const std::span<const orrery::Entity> ids = sight["id"].Values<orrery::Entity>();
  const std::span<const float> x = sight["Position.x"].Values<float>();
  const std::span<const float> y = sight["Position.y"].Values<float>();
  const std::size_t mine = std::ranges::find(ids, me) - ids.begin();
  Aim best;
  for (std::size_t row = 0; mine < ids.size() && row < ids.size(); ++row) {
    const Aim aim{x[row] - x[mine], y[row] - y[mine],
                  std::hypot(x[row] - x[mine], y[row] - y[mine])};
    if (row != mine && !sight["Health.hp"].IsNull(row) && aim.distance < best.distance) best = aim;
  }
  return best;
}

// Gives a line about how it went.
std::string Play(const std::string& address, const std::string& name, const std::string& token,
                 Clock::time_point end) {
  const orrery::RemoteWorld world =
      OrThrow(OrThrow(orrery::Connect(address, {.token = token})).Open(name));
  const orrery::Table purse = OrThrow(world.Call("purse")).rows;
  const orrery::Entity me = purse["id"].Values<orrery::Entity>()[0];
  const orrery::Replica sight = OrThrow(world.Replicate("CALL nearby(50)"));
  orrery::Watcher hits = OrThrow(world.Watch("CALL hits()"));
  OrThrow(world.Call("say", "good luck"));

  std::size_t shots = 0;
  std::uint64_t revision = 0;
  for (; Clock::now() < end; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    const Aim aim = AimIn(*sight.Rows().rows, me);
    revision = OrThrow(world.Call("steer", aim.x, aim.y)).revision;
    if (aim.distance > 30) continue;
    const absl::Status shot = world.Call("shoot", aim.x, aim.y).status();
    if (orrery::ReasonOf(shot) != orrery::Reason::kRequireFailed) OrThrow(shot);  // Or it reloads.
    shots += shot.ok() ? 1 : 0;
  }

  // Nothing was lost while the watch went unread.
  std::size_t heard = 0;
  for (std::uint64_t reached = 0; reached < revision;) {
    const orrery::WatchUpdate update = OrThrow(hits.Next());
    heard += update.enter.size();
    reached = update.revision;
  }
  return me.ToString() + " fired " + std::to_string(shots) + " shots, and heard of " +
         std::to_string(heard) + " hits";
}

}  // namespace
}  // namespace arena

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const int seconds = words.size() > 3 ? static_cast<int>(std::strtol(argv[3], nullptr, 10)) : 0;
  if (seconds <= 0) {
    std::cerr << "usage: arena_bot HOST:PORT WORLD SECONDS TOKEN...\n";
    return 2;
  }
  const auto end = arena::Clock::now() + std::chrono::seconds(seconds);
  std::vector<std::future<std::string>> players;
  for (const std::string& token : std::span(words).subspan(3))
    players.push_back(std::async(std::launch::async, arena::Play, words[0], words[1], token, end));
  try {
    for (std::future<std::string>& player : players) std::cout << player.get() << '\n';
  } catch (const orrery::Error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}

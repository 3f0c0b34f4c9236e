#include "bench.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>

#include "support/process.h"

namespace orrery::bench {

Arrays::Arrays(std::size_t entities) : positions(entities), velocities(entities) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> any(0, 100);
  for (Position& p : positions) p = {any(random), any(random), any(random)};
  for (Velocity& v : velocities) v = {any(random), any(random), any(random)};
}

std::vector<std::uint32_t> Shuffled(std::size_t count) {
  std::vector<std::uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(2));
  return order;
}

double SecondsOf(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double Percentile(std::vector<double> values, int percent) {
  std::sort(values.begin(), values.end());
  return values.at(values.size() * percent / 100);
}

Times Alternate(int rounds, const std::function<double()>& ours,
                const std::function<double()>& peer) {
  std::vector<double> our_times;
  std::vector<double> peer_times;
  for (int round = 0; round < rounds; ++round) {
    our_times.push_back(ours());
    peer_times.push_back(peer());
  }
  return {Percentile(our_times, 50), Percentile(peer_times, 50)};
}

Times Race(const std::function<void()>& ours, const std::function<void()>& peer) {
  const auto warm = [](const std::function<void()>& work) {
    work();
    return SecondsOf(work);
  };
  // As many rounds as fit in about three seconds.
  const double round = 2 * (SecondsOf(ours) + SecondsOf(peer));
  return Alternate(
      static_cast<int>(std::clamp(3 / round, 5.0, 41.0)) | 1, [&] { return warm(ours); },
      [&] { return warm(peer); });
}

void GiveBackMemory() { OrThrow(World().Shrink()); }

std::function<Times()> IfInstalled(const std::string& program, std::function<Times()> run) {
  return test::RunShell("command -v " + program, "").status == 0 ? std::move(run) : nullptr;
}

}  // namespace orrery::bench

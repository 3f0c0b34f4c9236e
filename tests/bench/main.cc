// usage: orrery_bench [--json] [WORD...]
// Runs the benchmarks whose names have one of the words, or all.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>

#include "bench.h"

namespace orrery::bench {

Arrays::Arrays() : positions(kEntities), velocities(kEntities) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> any(0, 100);
  for (Position& p : positions) p = {any(random), any(random), any(random)};
  for (Velocity& v : velocities) v = {any(random), any(random), any(random)};
}

double SecondsOf(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Times Alternate(int rounds, const std::function<double()>& ours,
                const std::function<double()>& peer) {
  std::vector<double> our_times;
  std::vector<double> peer_times;
  for (int round = 0; round < rounds; ++round) {
    our_times.push_back(ours());
    peer_times.push_back(peer());
  }
  std::sort(our_times.begin(), our_times.end());
  std::sort(peer_times.begin(), peer_times.end());
  return {our_times[rounds / 2], peer_times[rounds / 2]};
}

Times Race(const std::function<void()>& ours, const std::function<void()>& peer) {
  const auto warm = [](const std::function<void()>& work) {
    work();
    return SecondsOf(work);
  };
  return Alternate(
      41, [&] { return warm(ours); }, [&] { return warm(peer); });
}

namespace {

void Run(std::vector<std::string> words) {
  const bool json = std::erase(words, "--json") > 0;
  std::vector<Benchmark> all;
  for (const auto& some :
       {EmbeddedBenchmarks(), EntityModelBenchmarks(), RemoteBenchmarks(), DurableBenchmarks(),
        WatchBenchmarks(), NeighbourBenchmarks(), ImportBenchmarks()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  if (!json)
    std::printf("%-40s %9s  %-18s %9s %6s %7s\n", "1M entities", "ours", "peer", "", "ratio",
                "target");
  for (const Benchmark& benchmark : all) {
    const auto picks = [&](const std::string& word) {
      return benchmark.work.find(word) != std::string::npos;
    };
    if (!words.empty() && std::none_of(words.begin(), words.end(), picks)) continue;
    const Times times = benchmark.run();
    const double ratio = times.ours / times.peer;
    const Unit unit = benchmark.unit;
    std::printf(
        json
            ? R"({"work": "%s", "ours": %.3f, "unit": "%s", "peer": "%s", "theirs": %.3f, "ratio": %.3f, "target": %.3f, "verdict": "%s"})"
              "\n"
            : "%-40s %6.2f %s  %-18s %9.2f %6.2f %7.2f  %s\n",
        benchmark.work.c_str(), times.ours * unit.scale, unit.name, benchmark.peer.c_str(),
        times.peer * unit.scale, ratio, benchmark.target,
        benchmark.target == kNoTarget ? "no target"
        : ratio <= benchmark.target   ? "met"
                                      : "missed");
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace orrery::bench

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (!words.empty() && words[0] == "--serve-bare") orrery::bench::ServeBare();
    orrery::bench::Run(words);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}

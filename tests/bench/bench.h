// A benchmark is Orrery and a peer doing the same work, timed by turns in one run.

#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "orrery/orrery.h"

namespace orrery::bench {

inline constexpr std::size_t kEntities = 1'000'000;

struct Position {
  float x, y, z;
  friend bool operator==(const Position&, const Position&) = default;
};
struct Velocity {
  float x, y, z;
};
ORRERY_COMPONENT(Position, x, y, z);
ORRERY_COMPONENT(Velocity, x, y, z);

// kEntities of each, the same every time.
struct Arrays {
  Arrays();

  std::vector<Position> positions;
  std::vector<Velocity> velocities;
};

// The median seconds of each.
struct Times {
  double ours;
  double peer;
};

// Each timed run follows an untimed one of its own, so neither starts with the other's cache.
Times Race(const std::function<void()>& ours, const std::function<void()>& peer);

// The same for work that says what it took, and has no use for a warm cache.
Times Alternate(int rounds, const std::function<double()>& ours,
                const std::function<double()>& peer);

double SecondsOf(const std::function<void()>& work);

inline void Check(bool same_results) {
  if (!same_results) throw std::runtime_error("Orrery and its peer got different results");
}

// For a row that only informs a choice.
inline constexpr double kNoTarget = 0;

// How seconds, or bytes, are shown.
struct Unit {
  const char* name;
  double scale;
};
inline constexpr Unit kMilliseconds = {"ms", 1e3};
inline constexpr Unit kMegabytes = {"MB", 1e-6};

struct Benchmark {
  std::string work;
  std::string peer;
  double target;  // The most that our time may be, as a share of the peer's.
  std::function<Times()> run;
  Unit unit = kMilliseconds;
};

std::vector<Benchmark> EmbeddedBenchmarks();
std::vector<Benchmark> EntityModelBenchmarks();
std::vector<Benchmark> RemoteBenchmarks();
std::vector<Benchmark> DurableBenchmarks();
std::vector<Benchmark> WatchBenchmarks();
std::vector<Benchmark> NeighbourBenchmarks();
std::vector<Benchmark> ImportBenchmarks();

// Serves bare.proto on a loopback port, and says which as orreryd does.
[[noreturn]] void ServeBare();

}  // namespace orrery::bench

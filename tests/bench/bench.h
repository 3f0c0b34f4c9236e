// A benchmark is Orrery and a peer doing the same work, timed by turns in one run.

#pragma once

#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "orrery/orrery.h"

namespace orrery::bench {

// The size for which the targets are set. Those of the core also hold for a small world.
inline constexpr std::size_t kEntities = 1'000'000;
inline constexpr std::size_t kFewEntities = 10'000;

struct Position {
  float x, y, z;
  friend bool operator==(const Position&, const Position&) = default;
};
struct Velocity {
  float x, y, z;
};
ORRERY_COMPONENT(Position, x, y, z);
ORRERY_COMPONENT(Velocity, x, y, z);

inline constexpr float kDt = 0.016F;

inline void Move(Position& p, const Velocity& v) {
  p.x += v.x * kDt;
  p.y += v.y * kDt;
  p.z += v.z * kDt;
}

// Random values, the same every time.
struct Arrays {
  explicit Arrays(std::size_t entities);

  std::size_t size() const { return positions.size(); }

  std::vector<Position> positions;
  std::vector<Velocity> velocities;
};

// The numbers below `count`, in an order that is the same every time.
std::vector<std::uint32_t> Shuffled(std::size_t count);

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

double Percentile(std::vector<double> values, int percent);

// So that the next to allocate pays for its pages, whoever came before.
void GiveBackMemory();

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
inline constexpr Unit kMicroseconds = {"us", 1e6};
inline constexpr Unit kMegabytes = {"MB", 1e-6};
inline Unit NanosecondsEach(std::size_t count) { return {"ns", 1e9 / static_cast<double>(count)}; }

struct Benchmark {
  std::string work;
  std::string peer;
  double target;               // The most that our time may be, as a share of the peer's.
  std::function<Times()> run;  // Empty if the peer is not installed.
  Unit unit = kMilliseconds;
};

// `run`, if the program is on the PATH.
std::function<Times()> IfInstalled(const std::string& program, std::function<Times()> run);

// For a world of any size.
std::vector<Benchmark> ScanBenchmarks(std::size_t entities);
std::vector<Benchmark> ArchetypeBenchmarks(std::size_t entities);
std::vector<Benchmark> EntityBenchmarks(std::size_t entities);
std::vector<Benchmark> CornerBenchmarks(std::size_t entities);
std::vector<Benchmark> StorageBenchmarks(std::size_t entities);
std::vector<Benchmark> MemoryBenchmarks(std::size_t entities);
std::vector<Benchmark> RemoteBenchmarks(std::size_t entities);

// These have sizes of their own.
std::vector<Benchmark> EntityModelBenchmarks();
std::vector<Benchmark> DurableBenchmarks();
std::vector<Benchmark> WatchBenchmarks();
std::vector<Benchmark> CrowdBenchmarks();
std::vector<Benchmark> NeighbourBenchmarks();
std::vector<Benchmark> IndexBenchmarks();
std::vector<Benchmark> AgentBenchmarks();
std::vector<Benchmark> ImportBenchmarks();
std::vector<Benchmark> PythonBenchmarks();
std::vector<Benchmark> ArenaBenchmarks();
std::vector<Benchmark> ExplorerBenchmarks();
std::vector<Benchmark> ClusterBenchmarks();

// What this program does when it runs itself.
void PrintWeight(const std::string& what, std::size_t entities);
[[noreturn]] void ScanWithoutPause(const std::string& address);

}  // namespace orrery::bench

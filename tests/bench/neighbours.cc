// Counting each agent's neighbours, of which there are about 10, in the order of spawning; finding
// those near one point; and diffusion on a lattice.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "bench.h"

namespace orrery::bench {

struct Spot {
  float x, y;
};
struct Crowding {
  std::uint32_t neighbours;
};
ORRERY_COMPONENT(Spot, x, y);
ORRERY_COMPONENT(Crowding, neighbours);

namespace {

class Agents {
 public:
  explicit Agents(std::size_t count)
      : side_(std::sqrt(static_cast<float>(count) * std::numbers::pi_v<float> / 10)),
        spots_(count),
        counts_(count) {
    std::mt19937 random(1);
    std::uniform_real_distribution<float> any(0, side_);
    for (Spot& spot : spots_) spot = {any(random), any(random)};
    OrThrow(world_.SpawnMany(spots_, std::vector<Crowding>(count)));
  }

  // The agents count as having moved, so it has to build its grid, as the peer does.
  double ByStatement(const char* term = "") {
    OrThrow(world_.Execute("UPDATE Spot = Spot"));
    return SecondsOf([&] {
      OrThrow(world_.Execute(std::string("UPDATE Crowding.neighbours = (SELECT count(*) WHERE "
                                         "distance(Spot, outer.Spot) < 1") +
                             term + ")"));
    });
  }

  // A counting sort into cells as wide as the radius, and then three runs of cells for each agent.
  [[gnu::noinline]] double ByPlainGrid() {
    return SecondsOf([&] {
      const int across = static_cast<int>(side_) + 3;
      const auto cell_of = [across](Spot spot) {
        return (static_cast<int>(spot.y) + 1) * across + static_cast<int>(spot.x) + 1;
      };
      std::vector<std::uint32_t> starts(across * across + 2);
      for (const Spot spot : spots_) ++starts[cell_of(spot) + 2];
      std::partial_sum(starts.begin(), starts.end(), starts.begin());
      std::vector<Spot> sorted(spots_.size());
      for (const Spot spot : spots_) sorted[starts[cell_of(spot) + 1]++] = spot;
      for (std::size_t i = 0; i < spots_.size(); ++i) {
        const Spot me = spots_[i];
        std::uint32_t count = 0;
        for (const int cell : {cell_of(me) - across, cell_of(me), cell_of(me) + across}) {
          for (std::uint32_t j = starts[cell - 1]; j < starts[cell + 2]; ++j) {
            const float dx = sorted[j].x - me.x;
            const float dy = sorted[j].y - me.y;
            count += dx * dx + dy * dy < 1 ? 1 : 0;
          }
        }
        counts_[i] = count;
      }
    });
  }

  void CountNearPoints(const char* where) {
    for (std::size_t i = 0; i < kPoints; ++i) {
      const Value point = Value::Array{spots_[i].x, spots_[i].y};
      const auto results =
          OrThrow(world_.Execute(std::string("SELECT count(*) WHERE ") + where, {{"p", point}}));
      Check(results[0].rows.columns[0][0] == counts_[i]);
    }
  }

  static constexpr std::size_t kPoints = 20;

  void Compare(std::uint32_t itself) {
    OrThrow(world_.Each([&](Entity entity, const Crowding& crowding) {
      Check(crowding.neighbours + itself == counts_[entity.index()]);
    }));
  }

 private:
  const float side_;
  std::vector<Spot> spots_;
  std::vector<std::uint32_t> counts_;
  World world_{{.threads = 1}};
};

Times AgainstAPlainGrid(bool without_itself) {
  Agents agents(kEntities);
  const Times times = Alternate(
      9, [&] { return agents.ByStatement(without_itself ? " AND id != outer.id" : ""); },
      [&] { return agents.ByPlainGrid(); });
  agents.Compare(without_itself ? 1 : 0);
  return times;
}

Times NearOnePoint() {
  Agents agents(kEntities);
  agents.ByPlainGrid();
  return Race([&] { agents.CountNearPoints("distance(Spot, $p) < 1"); },
              [&] { agents.CountNearPoints("(distance(Spot, $p) < 1) IS TRUE"); });
}

constexpr int kSide = 500;

[[gnu::noinline]] void Diffuse(const std::vector<double>& heat, std::vector<double>& next) {
  for (std::ptrdiff_t y = 0; y < kSide; ++y) {
    const double* above = &heat[(y + kSide - 1) % kSide * kSide];
    const double* line = &heat[y * kSide];
    const double* below = &heat[(y + 1) % kSide * kSide];
    double* out = &next[y * kSide];
    const auto step = [&](int left, int x, int right) {
      out[x] = 0.5 * line[x] + 0.1 * (above[x] + line[left] + line[x] + line[right] + below[x]);
    };
    step(kSide - 1, 0, 1);
    for (int x = 1; x < kSide - 1; ++x) step(x - 1, x, x + 1);
    step(kSide - 2, kSide - 1, 0);
  }
}

Times Diffusion() {
  World world({.threads = 1});
  OrThrow(world.Execute(R"(
      CREATE COMPONENT Cell (x i32, y i32); CREATE COMPONENT Heat (v f64);
      SPAWN ($side * $side) OF Cell {x: index % $side, y: index / $side}, Heat {v: random()};
      CREATE SYSTEM diffuse {
        UPDATE Heat.v = 0.5 * Heat.v + 0.1 * (SELECT sum(Heat.v) WHERE distance(Cell, outer.Cell, $side) <= 1)
      })",
                        {{"side", kSide}}));
  const auto heat_of_world = [&] {
    const Table rows = OrThrow(world.Execute("SELECT Heat.v"))[0].rows;
    const std::span<const double> values = rows.columns[0].Values<double>();
    return std::vector(values.begin(), values.end());
  };
  std::vector<double> heat = heat_of_world();
  std::vector<double> next(heat.size());
  const Times times = Race([&] { OrThrow(world.Tick(1)); },
                           [&] {
                             Diffuse(heat, next);
                             std::swap(heat, next);
                           });
  Check(std::ranges::equal(heat, heat_of_world(),
                           [](double a, double b) { return std::abs(a - b) < 1e-12; }));
  return times;
}

Times TenTimesTheAgents() {
  Agents large(kEntities);
  Agents small(kEntities / 10);
  return Alternate(
      9, [&] { return large.ByStatement(); }, [&] { return small.ByStatement(); });
}

}  // namespace

std::vector<Benchmark> NeighbourBenchmarks() {
  return {{"neighbours: count about 10 each", "a plain grid", 1.5,
           [] { return AgainstAPlainGrid(false); }},
          {"neighbours: and id != outer.id", "a plain grid", 1.5,
           [] { return AgainstAPlainGrid(true); }},
          {"neighbours: 1M", "100,000", 15, TenTimesTheAgents},
          {"neighbours: of one point",
           "a scan",
           kNoTarget,
           NearOnePoint,
           {"us", 1e6 / Agents::kPoints}},
          {"neighbours: diffusion on a 500 x 500 torus", "a plain loop", 4, Diffusion}};
}

}  // namespace orrery::bench

// Counting each agent's neighbours, of which there are about 10, in the order of spawning.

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

  double ByStatement(const char* term = "") {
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

Times TenTimesTheAgents() {
  Agents large(kEntities);
  Agents small(kEntities / 10);
  return Alternate(
      9, [&] { return large.ByStatement(); }, [&] { return small.ByStatement(); });
}

}  // namespace

std::vector<Benchmark> NeighbourBenchmarks() {
  return {{"neighbours: count about 10 each", "a plain grid", 2,
           [] { return AgainstAPlainGrid(false); }},
          {"neighbours: and id != outer.id", "a plain grid", kNoTarget,
           [] { return AgainstAPlainGrid(true); }},
          {"neighbours: 1M", "100,000", 15, TenTimesTheAgents}};
}

}  // namespace orrery::bench

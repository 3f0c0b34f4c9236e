// Models whose agents act in turn. A run is timed with its set-up, so for Orrery with parsing and
// compiling, and all of them take the same seeds.

#include <cstdlib>
#include <filesystem>

#include "bench.h"
#include "support/plain_models.h"
#include "support/process.h"

namespace orrery::bench {
namespace {

struct Model {
  std::string name;
  int steps;
  std::map<std::string, double> settings;
  std::function<void(std::uint64_t seed)> plain;
};

template <class Plain>
Model ModelOf(const std::string& name, int steps, Plain plain) {
  return {name, steps, plain.Settings(), [=](std::uint64_t seed) { plain.Run(seed, steps); }};
}

// Gives the mean seconds of a run over so many seeds. Wolves and sheep differ much between them.
double MeanSeconds(int seeds, const std::function<double(std::uint64_t seed)>& run) {
  double seconds = 0;
  for (int seed = 0; seed < seeds; ++seed) seconds += run(seed) / seeds;
  return seconds;
}

double SecondsOfOrrery(const Model& model, int seeds) {
  const std::string text = test::ExampleInTurn(model.name, model.settings);
  return MeanSeconds(seeds, [&](std::uint64_t seed) {
    return SecondsOf([&] {
      World world({.seed = seed, .threads = 1});
      OrThrow(world.Execute(text));
      for (int step = 0; step < model.steps; ++step) OrThrow(world.Tick(1));
    });
  });
}

Times AgainstPlain(const Model& model, int seeds) {
  return Alternate(
      9, [&] { return SecondsOfOrrery(model, seeds); },
      [&] {
        return MeanSeconds(
            seeds, [&](std::uint64_t seed) { return SecondsOf([&] { model.plain(seed); }); });
      });
}

Times AgainstMesa(const Model& model, int seeds, const std::string& python) {
  std::string settings;
  for (const auto& [name, value] : model.settings)
    settings += " " + name + "=" + std::to_string(value);
  const auto run = [&](std::uint64_t seed) {
    const test::Finished finished = test::RunShell(
        "'" + python + "' '" ORRERY_SOURCE_DIR "/tests/bench/peers/mesa_models.py' " + model.name +
            " " + std::to_string(model.steps) + " " + std::to_string(seed) + settings,
        "");
    if (finished.status != 0) throw std::runtime_error("Mesa failed: " + finished.err);
    return std::stod(finished.out);
  };
  return Alternate(
      3, [&] { return SecondsOfOrrery(model, seeds); }, [&] { return MeanSeconds(seeds, run); });
}

}  // namespace

std::vector<Benchmark> AgentBenchmarks() {
  using test::FlockingModel, test::SchellingModel, test::WolvesModel;
  struct Sizes {
    Model small;
    Model large;
    Model tenfold;  // The large one's agents, at its density.
  };
  const Sizes models[] = {{ModelOf("schelling", 20, SchellingModel{}),
                           ModelOf("schelling", 20, SchellingModel{100, 8000, 2, 8}),
                           ModelOf("schelling", 20, SchellingModel{316, 80'000, 2, 8})},
                          {ModelOf("flocking", 100, FlockingModel{}),
                           ModelOf("flocking", 100, FlockingModel{150, 400, 15}),
                           ModelOf("flocking", 100, FlockingModel{474, 4000, 15})},
                          {ModelOf("wolves", 100, WolvesModel{}),
                           ModelOf("wolves", 100, WolvesModel{100, 10, 1000, 500, 0.4, 0.2}),
                           ModelOf("wolves", 100, WolvesModel{316, 10, 10'000, 5000, 0.4, 0.2})}};
  const char* given = std::getenv("ORRERY_MESA_PYTHON");
  const std::string python = given != nullptr && std::filesystem::exists(given) ? given : "";
  std::vector<Benchmark> rows;
  for (const Sizes& sizes : models) {
    for (const auto& [size, model, seeds] :
         {std::tuple("small", sizes.small, 8), {"large", sizes.large, 3}}) {
      const std::string work = "in turn: " + model.name + ", " + size;
      rows.push_back({work, "plain C++", 4,
                      [model = model, seeds = seeds] { return AgainstPlain(model, seeds); }});
      rows.push_back({work + ", Mesa", "Mesa", 1.0 / 30, nullptr});
      if (!python.empty())
        rows.back().run = [model = model, seeds = seeds, python] {
          return AgainstMesa(model, seeds, python);
        };
    }
    rows.push_back(
        {"in turn: " + sizes.large.name + ", ten times the agents", "the large one", 15, [sizes] {
           return Alternate(
               5, [&] { return SecondsOfOrrery(sizes.tenfold, 1); },
               [&] { return SecondsOfOrrery(sizes.large, 3); });
         }});
  }
  return rows;
}

}  // namespace orrery::bench

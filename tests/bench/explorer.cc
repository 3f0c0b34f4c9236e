// The explorer in Chromium, which shares the cores with its server. explorer.spec.ts measures.

#include <future>
#include <map>
#include <sstream>

#include "bench.h"
#include "support/process.h"

namespace orrery::bench {
namespace {

using ExplorerFigures = std::map<std::string, std::vector<double>>;

ExplorerFigures MeasureExplorer() {
  const test::Finished run = test::RunShell(
      "cd '" ORRERY_SOURCE_DIR "' && ORRERY_BIN_DIR='" ORRERY_BIN_DIR
      "' npx playwright test --config tests --project Benchmark --repeat-each 3 --reporter list",
      "");
  if (run.status != 0) throw std::runtime_error(run.out + run.err);
  ExplorerFigures figures;
  std::istringstream words(run.out);
  for (std::string word, name; words >> word;) {
    if (double seconds = 0; word == "figure" && words >> name >> seconds)
      figures[name].push_back(seconds);
  }
  return figures;
}

}  // namespace

std::vector<Benchmark> ExplorerBenchmarks() {
  const auto figures = std::async(std::launch::deferred, MeasureExplorer).share();
  const auto row = [&](const char* work, const char* figure, const char* peer, double seconds,
                       double target) {
    return Benchmark{work, peer, target, IfInstalled("chromium", [=] {
                       return Times{Percentile(figures.get().at(figure), 50), seconds};
                     })};
  };
  return {
      row("explorer: between drawn updates of 100,000 asteroids", "drawing", "10 Hz", 0.1, 1),
      row("explorer: from tick to tick meanwhile", "ticking", "29.5 Hz", 1 / 29.5, 1),
      row("explorer: p95 from a key to its frame meanwhile", "typing", "100 ms", 0.1, 1),
      row("explorer: showing a query's 1M rows", "loading", "a second", 1, kNoTarget),
      row("explorer: p95 from a key to its frame, as they move", "scrolling", "100 ms", 0.1, 1)};
}

}  // namespace orrery::bench

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "bench.h"
#include "peers/bare_service.h"

namespace orrery::bench {
namespace {

std::vector<Benchmark> Picked(std::size_t entities, const std::vector<std::string>& words) {
  std::vector<std::vector<Benchmark>> groups = {
      ScanBenchmarks(entities), ArchetypeBenchmarks(entities), EntityBenchmarks(entities),
      CornerBenchmarks(entities), StorageBenchmarks(entities)};
  const std::size_t of_core = groups.size();
  groups.insert(groups.end(), {MemoryBenchmarks(entities), RemoteBenchmarks(entities)});
  for (std::size_t i = entities == kFewEntities ? of_core : 0;
       entities != kEntities && i < groups.size(); ++i) {
    for (Benchmark& row : groups[i]) row.target = kNoTarget;
  }
  if (entities == kEntities) {
    groups.insert(groups.end(), {EntityModelBenchmarks(), DurableBenchmarks(), WatchBenchmarks(),
                                 CrowdBenchmarks(), NeighbourBenchmarks(), IndexBenchmarks(),
                                 AgentBenchmarks(), ImportBenchmarks(), PythonBenchmarks(),
                                 ArenaBenchmarks(), ExplorerBenchmarks(), ClusterBenchmarks()});
  }
  std::vector<Benchmark> picked;
  for (const std::vector<Benchmark>& group : groups) {
    std::copy_if(group.begin(), group.end(), std::back_inserter(picked), [&](const Benchmark& row) {
      return words.empty() || std::any_of(words.begin(), words.end(), [&](const std::string& word) {
               return row.work.find(word) != std::string::npos;
             });
    });
  }
  if (picked.empty()) throw std::runtime_error("no benchmark has one of those words in its name");
  return picked;
}

// Prints the row, and gives it as JSON.
nlohmann::ordered_json Run(const Benchmark& benchmark, std::size_t entities) {
  nlohmann::ordered_json row = {
      {"work", benchmark.work}, {"entities", entities}, {"peer", benchmark.peer}};
  if (!benchmark.run) {
    std::printf("%-48s skipped: %s is missing\n", benchmark.work.c_str(), benchmark.peer.c_str());
    row["verdict"] = "skipped";
    return row;
  }
  const Times times = benchmark.run();
  const double ratio = times.ours / times.peer;
  const Unit unit = benchmark.unit;
  row["unit"] = unit.name;
  row["ours"] = times.ours * unit.scale;
  row["theirs"] = times.peer * unit.scale;
  row["ratio"] = ratio;
  std::printf("%-48s %9.2f %-2s  %-24s %9.2f %7.3f", benchmark.work.c_str(),
              times.ours * unit.scale, unit.name, benchmark.peer.c_str(), times.peer * unit.scale,
              ratio);
  if (benchmark.target != kNoTarget) {
    const char* verdict = ratio <= benchmark.target ? "met" : "missed";
    row["target"] = benchmark.target;
    row["verdict"] = verdict;
    std::printf(" %7.3f  %s", benchmark.target, verdict);
  }
  std::printf("\n");
  return row;
}

int Main(int argc, char** argv) {
  std::vector<std::string> words;
  std::size_t entities = kEntities;
  std::string json_path;
  std::string weigh;
  CLI::App app("Races Orrery against its peers. Times in ns are for one entity.");
  app.add_option("WORD", words, "Run only the rows whose names have one of these");
  app.add_option("--entities", entities, "Run the rows that take any size at this one")
      ->check(CLI::Range(kFewEntities, std::size_t{100'000'000}));
  app.add_option("--json", json_path, "Also write the rows to this file, an object a line");
  app.add_flag_callback("--serve-bare", ServeBare)->group("");
  app.add_option_function<std::string>("--scan", ScanWithoutPause)->group("");
  app.add_option("--weigh", weigh)->group("");
  CLI11_PARSE(app, argc, argv);
  if (!weigh.empty()) {
    PrintWeight(weigh, entities);
    return 0;
  }

  const std::vector<Benchmark> picked = Picked(entities, words);
  std::ofstream json(json_path.empty() ? "/dev/null" : json_path);
  if (!json) throw std::runtime_error("can't write " + json_path);
  std::printf("%-48s %9s      %-24s %9s %7s %7s\n",
              (std::to_string(entities) + " entities").c_str(), "ours", "peer", "theirs", "ratio",
              "target");
  for (const Benchmark& benchmark : picked) {
    json << Run(benchmark, entities) << std::endl;
    std::fflush(stdout);
  }
  return 0;
}

}  // namespace
}  // namespace orrery::bench

int main(int argc, char** argv) {
  try {
    return orrery::bench::Main(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}

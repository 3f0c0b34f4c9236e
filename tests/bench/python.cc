// The Python package against the same calls in C++, and against DuckDB and Mesa.

#include <cstdlib>
#include <filesystem>

#include "bench.h"
#include "orrery/internal/failure.h"
#include "support/plain_models.h"
#include "support/process.h"

namespace orrery::bench {
namespace {

using internal::Cat;

bool HasInterpreter(const char* variable) {
  const char* given = std::getenv(variable);
  return given != nullptr && std::filesystem::exists(given);
}

double SecondsOfScript(const char* interpreter, const std::string& arguments) {
  const test::Finished finished = test::RunShell(
      Cat("\"$", interpreter, "\" -B '" ORRERY_SOURCE_DIR "'/tests/bench/", arguments), "");
  if (finished.status != 0) throw std::runtime_error("Python failed: " + finished.err);
  return std::stod(finished.out);
}

std::function<double()> InPython(const std::string& work, const std::string& statements = "") {
  return [=] {
    return SecondsOfScript("ORRERY_PYTHON", Cat("python_work.py ", work, " \"$(cat <<'END'\n",
                                                statements, "\nEND\n)\""));
  };
}

// As python_work.py times it: what the work gives is freed outside the time.
template <class F>
double MedianSeconds(F work) {
  std::vector<double> times;
  for (int round = 0; round < 9; ++round) {
    std::optional<std::invoke_result_t<F>> result;
    times.push_back(SecondsOf([&] { result.emplace(work()); }));
  }
  return Percentile(times, 50);
}

std::string Movers(std::size_t count) {
  return Cat(
      "CREATE COMPONENT Position (x f32, y f32, z f32); CREATE COMPONENT Velocity (x f32, y f32, z "
      "f32);"
      "SPAWN ",
      count,
      " OF Position {x: random()}, Velocity {x: random()};"
      "CREATE SYSTEM move { UPDATE Position += Velocity * dt }");
}

double SecondsToQuery() {
  World world({.threads = 1});
  OrThrow(world.Execute(Movers(kEntities)));
  return MedianSeconds([&] { return OrThrow(world.Execute("SELECT Position")); });
}

double SecondsToSpawnColumns() {
  const std::vector<float> values(kEntities, 0.5F);
  return MedianSeconds([&] {
    World world({.threads = 1});
    std::vector<ComponentColumns> columns = {{OrThrow(world.Register<Position>())}};
    for (const char* name : {"x", "y", "z"})
      columns[0].columns.push_back(Column::Of<float>(name, values));
    std::vector<Entity> spawned = OrThrow(world.SpawnMany(kEntities, std::move(columns)));
    return std::pair(std::move(world), std::move(spawned));
  });
}

double SecondsToSpawnStructs() {
  const Arrays arrays(kEntities);
  return MedianSeconds([&] {
    World world({.threads = 1});
    std::vector<Entity> spawned = OrThrow(world.SpawnMany(arrays.positions));
    return std::pair(std::move(world), std::move(spawned));
  });
}

double SecondsToTick(std::size_t entities) {
  World world({.threads = 1});
  OrThrow(world.Execute(Movers(entities)));
  return MedianSeconds([&] {
    for (std::size_t tick = 0; tick < 10 * kEntities / entities; ++tick) OrThrow(world.Tick(1));
    return 0;
  });
}

// For 250 runs, from the mean of a few.
double SecondsToSweepInMesa() {
  constexpr int kSeeds = 5;
  std::string settings;
  for (const auto& [name, value] : test::SchellingModel().Settings())
    settings += Cat(" ", name, "=", value);
  double seconds = 0;
  for (int seed = 0; seed < kSeeds; ++seed)
    seconds += SecondsOfScript("ORRERY_MESA_PYTHON",
                               Cat("peers/mesa_models.py schelling 20 ", seed, settings));
  return seconds / kSeeds * 250;
}

}  // namespace

std::vector<Benchmark> PythonBenchmarks() {
  const auto race = [](const std::function<double()>& ours, const std::function<double()>& peer,
                       const char* needed = "ORRERY_PYTHON") -> std::function<Times()> {
    if (!HasInterpreter("ORRERY_PYTHON") || !HasInterpreter(needed)) return nullptr;
    return [=] { return Alternate(5, ours, peer); };
  };
  const std::string town = test::ExampleInTurn("schelling", test::SchellingModel().Settings());
  const auto query = InPython("query", Movers(kEntities));
  const auto insert = InPython("insert");
  const auto serial = InPython("sweep-serial", town);
  return {
      {"python: a query into NumPy", "C++", 1.3, race(query, SecondsToQuery)},
      {"python: a query into NumPy, DuckDB", "DuckDB", kNoTarget,
       race(query, InPython("duckdb-query"))},
      {"python: insert", "SpawnMany of columns", 1.5, race(insert, SecondsToSpawnColumns)},
      {"python: insert, structs", "SpawnMany of structs", 1.5, race(insert, SecondsToSpawnStructs)},
      {"python: insert, DuckDB", "DuckDB", kNoTarget, race(insert, InPython("duckdb-insert"))},
      {"python: run", "Tick in C++", 1.1,
       race(InPython("run", Movers(kEntities)), [] { return SecondsToTick(kEntities); })},
      {"python: run, small", "Tick in C++", 1.1,
       race(InPython("run", Movers(kFewEntities)), [] { return SecondsToTick(kFewEntities); })},
      {"python: a sweep on two cores", "one core", 1 / 1.8, race(InPython("sweep", town), serial)},
      {"python: a sweep on one core", "Mesa", kNoTarget,
       race(serial, SecondsToSweepInMesa, "ORRERY_MESA_PYTHON")}};
}

}  // namespace orrery::bench

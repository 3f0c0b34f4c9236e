// `orrery import` into a durable server, from the command's start to its end.

#include <fstream>
#include <random>

#include "bench.h"
#include "orrery/client.h"
#include "orrery/internal/failure.h"
#include "support/process.h"

namespace orrery::bench {
namespace {

using internal::Cat;

// A number, a word and four decimals a row.
class AgentsFile {
 public:
  explicit AgentsFile(std::size_t rows) : rows_(rows) {
    std::mt19937 random(1);
    std::ofstream file(scratch_.path() + "/agents.csv");
    file << "number,species,x,y,vx,vy\n";
    for (std::size_t row = 0; row < rows; ++row) {
      file << row << (random() % 3 == 0 ? ",wolf" : ",sheep");
      for (int field = 0; field < 4; ++field)
        file << Cat(",", random() % 1000, ".", random() % 1000);
      file << '\n';
    }
  }

  struct Cost {
    double seconds;
    double bytes;  // The most that the command held, and the server, together.
    double world_bytes;
  };

  Cost ByOrrery() const {
    const test::ScratchDirectory data;
    const test::ServerProcess server({"--data-dir", data.path()});
    test::Finished run;
    const double seconds = SecondsOf(
        [&] { run = Run("orrery import agents.csv --into Agent --create", server.address()); });
    Check(Run("orrery -o csv query 'SELECT sum(Agent.number) AS sum'", server.address()).out ==
          Cat("sum\n", Sum(), "\n"));
    return {seconds, static_cast<double>(run.peak_kib + server.Status("VmHWM")) * 1024,
            static_cast<double>(OrThrow(OrThrow(Connect(server.address())).Worlds()).at(0).bytes)};
  }

  // It is told the types, and has no index.
  double BySqlite() const {
    Run("rm -f agents.db");
    const double seconds = SecondsOf([&] {
      Run("sqlite3 agents.db 'CREATE TABLE agents (number INTEGER, species TEXT, x REAL, y REAL, "
          "vx REAL, vy REAL)' '.import --csv --skip 1 agents.csv agents'");
    });
    Check(Run("sqlite3 agents.db 'SELECT sum(number) FROM agents'").out == Cat(Sum(), "\n"));
    return seconds;
  }

 private:
  test::Finished Run(const std::string& script, const std::string& server = "") const {
    return test::RunShell(Cat("cd ", scratch_.path(), "; ", script), server);
  }
  std::size_t Sum() const { return rows_ * (rows_ - 1) / 2; }

  const std::size_t rows_;
  const test::ScratchDirectory scratch_;
};

Times AgainstSqlite() {
  const AgentsFile agents(kEntities);
  return Alternate(
      7, [&] { return agents.ByOrrery().seconds; }, [&] { return agents.BySqlite(); });
}

Times MemoryAgainstWorld() {
  const AgentsFile::Cost cost = AgentsFile(10 * kEntities).ByOrrery();
  return {cost.bytes, cost.world_bytes};
}

Times TenTimesTheRows() {
  const AgentsFile large(10 * kEntities);
  const AgentsFile small(kEntities);
  return Alternate(
      5, [&] { return large.ByOrrery().seconds; }, [&] { return small.ByOrrery().seconds; });
}

}  // namespace

std::vector<Benchmark> ImportBenchmarks() {
  return {{"import: a CSV file of 6 columns", "sqlite3 .import", 0.5,
           IfInstalled("sqlite3", AgainstSqlite)},
          {"import: the time of 10M", "1M", 11, TenTimesTheRows},
          {"import: the memory of 10M", "the world", 3, MemoryAgainstWorld, kMegabytes}};
}

}  // namespace orrery::bench

// Each kind of work whose cost a request decides, against a deadline and against the memory limit.

#include <gmock/gmock.h>

#include <csignal>
#include <sstream>

#include "orrery/client.h"
#include "orrery/internal/failure.h"
#include "support/process.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

using internal::Cat;

// `text` so many times, with each # in it replaced by the count so far.
std::string Times(int count, const std::string& text, const std::string& between = ";") {
  std::string all;
  for (int i = 0; i < count; ++i) {
    if (i > 0) all += between;
    for (const char c : text) c == '#' ? all += std::to_string(i) : all += c;
  }
  return all;
}

std::string HeavyWorld() {
  std::string script = R"(
      CREATE COMPONENT P (x f64); CREATE COMPONENT S (text string); CREATE COMPONENT Wide (v f64[4000]);
      CREATE COMPONENT Up (to ref ON DESTROY CASCADE); CREATE COMPONENT N (n i32);
      CREATE COMPONENT Iso (n i32) STORAGE sparse ISOTOPE;
      SPAWN NAMED 'root'; SPAWN 400000 OF P {x: random()}, Up {to: @root}; SPAWN 2000 OF S;
      SPAWN 4096 OF N {n: index};
      CREATE SYSTEM fill { UPDATE S.text = repeat('a', 1000000) };)";
  script += Times(500, "SPAWN Iso[#]");
  for (int bit = 0; bit < 12; ++bit)
    script += Cat(";CREATE COMPONENT T", bit, ";ADD T", bit, " WHERE N.n / ", 1 << bit, " % 2 = 1");
  return script;
}

enum Cost { kTime = 1, kMemory = 2, kBoth = 3 };

struct Work {
  std::string name;
  Cost cost;
  std::function<absl::Status(const RemoteWorld&)> run;
};

// It writes first, so that there is something to undo.
Work Script(std::string name, Cost cost, const std::string& script) {
  return {std::move(name), cost, [script](const RemoteWorld& world) {
            return world.Execute("SPAWN P;" + script).status();
          }};
}

Work Query(std::string name, Cost cost, const std::string& select) {
  return {std::move(name), cost, [select](const RemoteWorld& world) {
            return world.Query(select, {}, [](auto&&...) { return absl::OkStatus(); }).status();
          }};
}

// Each takes at least ten times the deadline, or several times the memory that is left.
std::vector<Work> CostlyWork() {
  const std::string keys = Times(40, "floor(P.x * 1e#)", ",");
  const std::string pairs = "(SELECT count(*) WHERE P.x < outer.P.x)";
  return {
      Script("parsing many statements", kBoth, Times(1'600'000, "SELECT 1")),
      Script("parsing long statements", kBoth,
             Times(20, "SELECT 1 IN (" + Times(200'000, "1", ",") + ")")),
      Script("keeping a long system", kBoth,
             "CREATE SYSTEM long {" + Times(500'000, "UPDATE P.x = 1") + "}"),
      Script("binding wide values", kBoth, "UPDATE Wide = " + Times(25, "sin(Wide)", "+")),
      Query("matching archetypes", kTime,
            "SELECT count(*) WITH " +
                Times(40, "(" + Times(100, "T1 XOR T2", " XOR ") + ")", " OR ")),
      {"counting by a long filter", kTime,
       [](const RemoteWorld& world) {
         Filter filter;
         const ComponentId iso = OrThrow(world.Describe("Iso")).id;
         for (int term = 0; term < 2000; ++term) filter = std::move(filter) ^ With({iso});
         return world.Count(filter).status();
       }},
      Script("a cascade", kTime, "DESTROY WHERE id = @root"),
      Script("many changes of schema", kTime,
             Times(3000, "ALTER COMPONENT N ADD f i8; ALTER COMPONENT N DROP f")),
      Script("widening a component", kBoth, "ALTER COMPONENT P ADD more f64[400]"),
      Script("making archetypes", kBoth,
             Times(6, "CREATE COMPONENT U#; SPAWN N, U# FOR EACH WITH N") + ";" +
                 Times(2000, "CREATE COMPONENT V#; ADD V# WITH N WHERE random() < 0.5")),
      Script("spawning", kBoth, "SPAWN 100000000 OF P {x: sin(index)}"),
      Script("naming", kBoth, "SPAWN 2000000 OF P NAMED repeat('n', 100) || index"),
      Script("storing long strings", kBoth, "UPDATE S.text = repeat('a', 1000000)"),
      Query("grouping by a long string", kTime,
            "SELECT count(*) WITH P GROUP BY repeat('a', 16000000)"),
      Query("matching a pattern", kTime,
            "SELECT repeat('a', 1000000) LIKE '%' || repeat('a_', 20000) || 'b%'"),
      Query("sorting", kBoth, "SELECT " + keys + " ORDER BY P.x"),
      Query("grouping", kBoth, "SELECT count(*) GROUP BY " + keys),
      Query("distinct values", kBoth, "SELECT " + Times(40, "count(DISTINCT P.x + #)", ",")),
      Query("windows", kBoth, "SELECT " + Times(60, "rank() OVER (ORDER BY P.x + #)", "+")),
      Script("rearranging", kBoth, "REARRANGE WITH P BY " + keys),
      Query("a nested loop", kTime, "SELECT sum(P.x + " + pairs + ")"),
      Query("a crowded grid", kTime,
            "SELECT sum(P.x + (SELECT count(*) WHERE abs(P.x - outer.P.x) < 0.5))"),
      Script("the rows of one search", kTime,
             "LET $c = 0; REPEAT 5 { LET $most = (SELECT max(" +
                 Times(60, "(" + Times(60, "sin(P.x + #)", "+") + ") * (P.x - #)", "+") +
                 ") WHERE floor(P.x) = $c) }"),
      Script("keeping a result", kBoth, "SELECT " + Times(200, "P.x + #", ",")),
      {"a watch", kBoth,
       [](const RemoteWorld& world) {
         return world.Watch("SELECT " + Times(200, "P.x + #", ",")).status();
       }},
      {"a dry run", kBoth,
       [](const RemoteWorld& world) {
         Batch batch;
         batch.Execute("SPAWN 100000000 OF P {x: sin(index)}");
         batch.DryRun();
         return world.Apply(batch).status();
       }},
      {"a tick", kBoth, [](const RemoteWorld& world) { return world.Tick(1); }},
  };
}

class Costly : public testing::Test {
 protected:
  Costly() {
    ServerProcess server({"--data-dir", data.path()});
    const RemoteWorld world = Open(server);
    OrThrow(world.Execute(HeavyWorld()));
    server.Signal(SIGTERM);
    server.Wait();
  }

  static RemoteWorld Open(const ServerProcess& server) {
    return OrThrow(OrThrow(Connect(server.address())).Open("default"));
  }

  static std::string Backup(const RemoteWorld& world) {
    std::ostringstream bytes;
    OrThrow(world.Save(bytes));
    return bytes.str();
  }

  void ExpectAllRefused(Cost cost, const std::string& flag, const std::string& limit) {
    const ServerProcess server({"--data-dir", data.path(), flag, limit});
    const RemoteWorld world = Open(server);
    const std::string before = Backup(world);
    for (const Work& work : CostlyWork()) {
      if ((work.cost & cost) == 0) continue;
      const absl::Status status = work.run(world);
      EXPECT_EQ(status.code(), absl::StatusCode::kResourceExhausted) << work.name;
      EXPECT_THAT(internal::MessageOf(status), testing::HasSubstr(flag)) << work.name;
      ASSERT_TRUE(Backup(world) == before) << work.name << " has changed the world";
    }
    peak_kib = server.Status("VmHWM");
  }

  ScratchDirectory data;
  std::size_t peak_kib = 0;
};

TEST_F(Costly, WorkIsRefusedAtItsDeadlineAndChangesNothing) {
  ExpectAllRefused(kTime, "--statement-timeout", "10ms");
}

TEST_F(Costly, WorkIsRefusedNearTheMemoryLimitAndChangesNothing) {
  ExpectAllRefused(kMemory, "--max-memory", "96MiB");
  EXPECT_LT(peak_kib, 3 * (96 << 10));
}

TEST_F(Costly, WorkThatRunsOutOfMemoryPausesNoOtherWorld) {
  const ServerProcess server({"--data-dir", data.path(), "--max-memory", "96MiB"});
  const RemoteWorld other = OrThrow(OrThrow(Connect(server.address())).Create("other"));
  OrThrow(other.Execute(
      "CREATE COMPONENT P (x f64); SPAWN 100000 OF P; CREATE SYSTEM s { UPDATE P.x = P.x + 1 }"));
  OrThrow(other.Run(500));
  for (const Work& work : CostlyWork()) {
    if ((work.cost & kMemory) == 0) continue;
    EXPECT_FALSE(work.run(Open(server)).ok());
    ASSERT_TRUE(OrThrow(other.Stats()).clock.running) << work.name << "\n" << server.Log();
  }
  const std::uint64_t revision = OrThrow(other.Revision());
  EXPECT_TRUE(Eventually([&] { return OrThrow(other.Revision()) > revision; }));
}

TEST(RunningWorld, ThatHasOutgrownTheLimitPausesThoughAnotherCallIsOpen) {
  const ServerProcess server({"--max-memory", "64MiB"});
  const Client client = OrThrow(Connect(server.address()));
  const RemoteWorld other = OrThrow(client.Create("other"));
  OrThrow(other.Execute("SPAWN 500000"));
  const RemoteWorld world = OrThrow(OrThrow(Connect(server.address())).Open("default"));
  OrThrow(world.Execute("CREATE COMPONENT P (x f64); CREATE SYSTEM s { SPAWN 500000 OF P }"));
  bool paused = false;
  const auto stall = [&](auto&&...) {
    OrThrow(world.Run(1000));
    paused = Eventually([&] { return !OrThrow(world.Stats()).clock.running; });
    return absl::CancelledError();
  };
  EXPECT_FALSE(other.Query("SELECT id, repeat('a', 1000)", {}, stall).ok());
  EXPECT_TRUE(paused);
}

}  // namespace
}  // namespace orrery::test

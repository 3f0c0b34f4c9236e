// Indexes, constraints and walks along refs must agree with SQLite's indexes, constraints and
// recursive queries, while both are written at random.

#include <memory>
#include <random>

#include "absl/strings/substitute.h"

#include "core/language/sqlite_peer.h"

namespace orrery::test {
namespace {

constexpr int kNodes = 60;

// $0 and $1 are nodes, and $2 is a small number.
struct Twins {
  const char* ours;
  const char* theirs;
};

constexpr char kPairs[] =
    "WITH RECURSIVE under(top, k, hops) AS (SELECT up, k, 1 FROM n WHERE up IS NOT NULL UNION "
    "SELECT top, n.k, hops + 1 FROM under JOIN n ON n.up = under.k), "
    "reach(start, k, hops) AS (SELECT k, k, 0 FROM n UNION "
    "SELECT start, b, hops + 1 FROM reach JOIN e ON a = k WHERE hops < 4), "
    "anyhow(k) AS (SELECT $0 UNION SELECT b FROM anyhow JOIN e ON a = k) ";

constexpr Twins kQuestions[] = {
    {"SELECT N.k WHERE N.team = $2", "SELECT k FROM n WHERE team = $2"},
    {"SELECT N.k WHERE N.code IN ($0, $1, $2.5, NULL) OR N.team = $2.0",
     "SELECT k FROM n WHERE code IN ($0, $1, $2.5, NULL) OR team = $2"},
    {"SELECT N.k WHERE N.code IN (SELECT N.gold WHERE N.team = $2)",
     "SELECT k FROM n WHERE code IN (SELECT gold FROM n WHERE team = $2)"},
    {"SELECT N.k, (SELECT N.k WHERE N.code = outer.N.gold + $2)",
     "SELECT k, (SELECT k FROM n WHERE code = o.gold + $2) FROM n o"},
    {"SELECT N.k, (SELECT sum(N.gold) WHERE N.team = outer.N.code % 4 AND N.k < outer.N.k)",
     "SELECT k, (SELECT sum(gold) FROM n WHERE team = o.code % 4 AND k < o.k) FROM n o"},
    {"SELECT count(*) WHERE E.a = @n$0 AND E.b = @n$1",
     "SELECT count(*) FROM e WHERE a = $0 AND b = $1"},
    {"SELECT (SELECT count(*) WHERE Up.to = outer.id) WHERE id = @n$0",
     "SELECT count(*) FROM n WHERE up = $0"},
    {"SELECT N.k WHERE id IN descendants(@n$0, Up.to)", "SELECT k FROM under WHERE top = $0"},
    {"SELECT N.k WHERE id IN ancestors(@n$0, Up.to) AND N.team != $2",
     "SELECT top FROM under JOIN n ON n.k = top WHERE under.k = $0 AND team != $2"},
    {"SELECT N.k, depth(Up.to)",
     "SELECT k, (SELECT count(*) FROM under WHERE under.k = n.k) FROM n"},
    {"SELECT N.k, (SELECT sum(N.gold) WHERE id IN descendants(outer.id, Up.to))",
     "SELECT k, (SELECT sum(gold) FROM under JOIN n USING (k) WHERE top = o.k) FROM n o"},
    {"SELECT N.k, (SELECT N.k WHERE id IN ancestors(outer.id, Up.to) AND N.team = $2 ORDER BY "
     "depth(Up.to) DESC LIMIT 1)",
     "SELECT k, (SELECT top FROM under JOIN n ON n.k = top WHERE under.k = o.k AND team = $2 ORDER "
     "BY hops LIMIT 1) FROM n o"},
    {"SELECT N.k WHERE id IN reachable(@n$0, E.a, E.b)", "SELECT k FROM anyhow"},
    {"SELECT N.k WHERE @n$1 IN reachable(id, E.a, E.b, $2)",
     "SELECT DISTINCT start FROM reach WHERE k = $1 AND hops <= $2"},
    {"SELECT N.k, (SELECT count(*) WHERE id IN reachable(outer.id, E.a, E.b, outer.N.team))",
     "SELECT k, (SELECT count(DISTINCT k) FROM reach WHERE start = o.k AND hops <= o.team) FROM n "
     "o"},
};

// SQLite checks each row as it goes, so each of these writes one. A trigger stands for ACYCLIC.
constexpr Twins kWrites[] = {
    {"UPDATE N.code = $1 + $2 WHERE N.k = $0", "UPDATE n SET code = $1 + $2 WHERE k = $0"},
    {"UPDATE N.gold = N.gold - 9 * $2 + 9, N.team = $2 WHERE N.code = $1",
     "UPDATE n SET gold = gold - 9 * $2 + 9, team = $2 WHERE code = $1"},
    {"UPDATE Up.to = @n$1 WHERE N.k = $0", "UPDATE n SET up = $1 WHERE k = $0"},
    {"UPDATE Up.to = @n$1 WHERE N.k = $1 / (2 + $2)",
     "UPDATE n SET up = $1 WHERE k = $1 / (2 + $2)"},
    {"SPAWN E {a: @n$0, b: @n$1}", "INSERT INTO e VALUES ($0, $1)"},
    {"SPAWN E {a: @n$2, b: @n$2}", "INSERT INTO e VALUES ($2, $2)"},
    {"DESTROY WHERE E.a = @n$0 AND E.b->N.team = $2",
     "DELETE FROM e WHERE a = $0 AND b IN (SELECT k FROM n WHERE team = $2)"},
};

class SqliteRelations : public testing::TestWithParam<const char*> {};

TEST_P(SqliteRelations, TheSameWritesAreRefusedAndTheSameRowsFound) {
  sqlite3* opened = nullptr;
  ASSERT_EQ(sqlite3_open(":memory:", &opened), SQLITE_OK);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database(opened, sqlite3_close);
  const auto run = [&](const std::string& sql) {
    return sqlite3_exec(opened, sql.c_str(), nullptr, nullptr, nullptr);
  };
  ASSERT_EQ(run(absl::Substitute(R"(
      CREATE TABLE n (k, code UNIQUE, team, gold CHECK (gold >= 0), up); CREATE TABLE e (a, b, UNIQUE (a, b));
      WITH RECURSIVE c(k) AS (SELECT 0 UNION SELECT k + 1 FROM c WHERE k + 1 < $0)
        INSERT INTO n SELECT k, 2 * k, k % 4, k % 20, CASE WHEN k > 1 THEN k / 2 END FROM c;
      CREATE TRIGGER acyclic BEFORE UPDATE OF up ON n BEGIN
        SELECT RAISE(ABORT, 'a cycle') WHERE new.k IN (
          WITH RECURSIVE above(k) AS (SELECT new.up UNION SELECT up FROM above JOIN n USING (k)) SELECT k FROM above);
      END)",
                                 kNodes)),
            SQLITE_OK);
  World world;
  OrThrow(world.Execute(absl::Substitute(R"(
      CREATE COMPONENT N (k i32, code i64, team u8, gold i32) STORAGE $1;
      CREATE COMPONENT Up (to ref ACYCLIC) STORAGE $1; CREATE COMPONENT E (a ref, b ref);
      CREATE UNIQUE INDEX by_code ON N (code); CREATE INDEX by_team ON N (team); CREATE UNIQUE INDEX once ON E (a, b);
      ALTER COMPONENT N ADD CONSTRAINT solvent CHECK (N.gold >= 0);
      SPAWN $0 OF N {k: index, code: 2 * index, team: index % 4, gold: index % 20}, Up NAMED 'n' || index;
      UPDATE Up.to = (SELECT id WHERE N.k = outer.N.k / 2) WHERE N.k > 1)",
                                         kNodes, GetParam())));

  std::mt19937 random(GetParam()[0]);
  int refused = 0;
  std::size_t rows = 0;
  for (std::size_t round = 0; round < 450; ++round) {
    const std::array numbers = {random() % kNodes, random() % kNodes, random() % 4};
    const auto fill = [&](const std::string& text) {
      return absl::Substitute(text, numbers[0], numbers[1], numbers[2]);
    };
    const Twins write = kWrites[random() % std::size(kWrites)];
    const Reason reason = ReasonOf(world.Execute(fill(write.ours)).status());
    const int code = run(fill(write.theirs));
    ASSERT_EQ(reason, code == SQLITE_OK ? Reason::kNone : Reason::kConstraintViolated)
        << fill(write.ours);
    refused += code == SQLITE_CONSTRAINT ? 1 : 0;

    const Twins question = kQuestions[round % std::size(kQuestions)];
    const Lines ours = AskOurs(world, fill(question.ours));
    ASSERT_THAT(ours, testing::UnorderedElementsAreArray(
                          AskTheirs(opened, fill(std::string(kPairs) + question.theirs))))
        << fill(question.ours);
    rows += ours.size();
  }
  EXPECT_GT(refused, 80);
  EXPECT_GT(rows, 10'000U);
}

INSTANTIATE_TEST_SUITE_P(Storages, SqliteRelations, testing::Values("table", "sparse", "indexed"));

}  // namespace
}  // namespace orrery::test

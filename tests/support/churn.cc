#include "support/churn.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

#include "support/rows.h"

namespace orrery::test {

const char* const kChurnWorld = R"(
    CREATE COMPONENT P (x i32, key i32); CREATE COMPONENT E (v f32) TRACKED;
    CREATE COMPONENT S (n i32) STORAGE sparse; CREATE COMPONENT I (text string) STORAGE indexed;
    CREATE COMPONENT A; CREATE COMPONENT B; CREATE COMPONENT Far (target entity);
    CREATE COMPONENT Own (boss ref ON DESTROY CLEAR); CREATE RESOURCE Limit (x i32 = 5);
    SPAWN P {x: 3, key: -1} NAMED 'base';
    SPAWN 9000 OF P {x: index % 500, key: index};
    SPAWN 40 OF P {x: index, key: index * 200}, E, A, Far {target: @base};
    CREATE SYSTEM drift { UPDATE E.v = E.v + 1 WHERE P.x < 3 })";

std::string RandomWrite(std::mt19937& random) {
  // Keys are multiples of 100, and so meet rows that the queries show, on every page.
  static const std::vector<std::string> writes = {
      "UPDATE P.x = %n WHERE P.key = %k",
      "UPDATE P.x = P.x WHERE P.key = %k",
      "UPDATE P.x = %n WHERE id = @base",
      "UPDATE P.x = P.x + 1 WHERE P.x = %n",
      "UPDATE E.v = %n.0 / (%n % 2) WHERE P.x = %n",
      "UPDATE S.n = %n WHERE P.x = %n",
      "UPDATE I.text = 'b%n' WHERE P.x = %n",
      "UPDATE Limit.x = %n",
      "ADD E {v: %n} WHERE P.key = %k",
      "ADD S {n: %n} WHERE P.x = %n",
      "ADD I {text: 'a%n'} WHERE P.key = %k",
      "ADD A WHERE P.key = %k",
      "ADD B WHERE P.x = %n",
      "REMOVE E WHERE P.x = %n",
      "REMOVE S WHERE P.key % 3 = %n",
      "REMOVE I WHERE P.x = %n",
      "REMOVE B WHERE P.x = %n",
      "DESTROY WHERE P.key = %k",
      "DESTROY WHERE P.x = %n AND P.key >= 0",
      "SPAWN %n OF P {x: index, key: %k}",
      "SPAWN P {x: %n, key: %k} NAMED 'e%k'",
      "SPAWN P {x: %n}, Far {target: id}, Own {boss: id} FOR EACH WHERE P.key = %k",
      "REARRANGE WITH P BY P.x % (%n + 2)",
      "SHRINK",
      "DESTROY WITH A; REQUIRE false",
  };
  std::vector<std::string> script(1 + random() % 3);
  for (std::string& statement : script) {
    const std::string& write = writes[random() % writes.size()];
    const std::string n = std::to_string(random() % 10);
    statement =
        absl::StrReplaceAll(write, {{"%n", n}, {"%k", std::to_string(random() % 90 * 100)}});
  }
  return absl::StrJoin(script, "; ");
}

const std::vector<std::string>& ChurnQueries() {
  static const std::vector<std::string> queries = {
      "SELECT id, P WHERE P.x < 4",
      "SELECT id, name, P.x WITH A OR B",
      "SELECT id, E?.v, has(B) WHERE P.x < Limit.x AND P.key % 100 = 0",
      "SELECT id, S.n, I?.text WITHOUT A",
      "SELECT id, P.key WITH I OR S WHERE P.x > 2",
      "SELECT id, Far.target->P.x, Own?.boss",
      "SELECT id WHERE P.x = @base->P.x",
      "SELECT id, P.x WITH A WHERE P.x > (SELECT avg(P.x) WITH A)",
      "SELECT id, E.v WHERE changed(E, 1)",
      "SELECT id, P.x, E?.v WITH A ORDER BY P.x DESC LIMIT 7",
      "SELECT P.x, count(*) WHERE P.x < 10 GROUP BY P.x ORDER BY P.x",
      "SELECT DISTINCT S.n",
      "SELECT id, P WHERE distance([P.x, P.key], [3, 2000]) < 30",
      "SELECT id, P.x WHERE id IN descendants(@base, Own.boss)",
  };
  return queries;
}

std::string Canonical(const std::string& query, const Table& rows) {
  std::vector<std::string> lines = absl::StrSplit(Spell(rows), " | ");
  if (query.find("ORDER BY") == std::string::npos) std::sort(lines.begin(), lines.end());
  return absl::StrJoin(lines, " | ");
}

}  // namespace orrery::test

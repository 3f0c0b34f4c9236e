#include "support/random_scripts.h"

#include <cctype>
#include <map>

namespace orrery::test {
namespace {

using Grammar = std::map<std::string, std::vector<std::string>, std::less<>>;

// <name> stands for one of that rule's alternatives. Deep down the first is taken, so the first
// must not lead back to its rule. An alternative that is listed twice is twice as likely.
const Grammar& Rules() {
  // clang-format off
  static const Grammar rules = {
      {"world", {"<create_a>; <create_b>; <create_tag>; <create_iso>; <create_up>; <create_fin>; <create_r>; "
                 "SPAWN 4 OF A {x: random(), n: index}, B, Iso[1] NAMED 'e' || index; SPAWN <many> OF A, Tag; "
                 "CREATE KIND K (<members>); <create_f>; <create_p>; CREATE EVENT Ev (n i64, s string, e entity) KEEP 5; <create_q>"}},
      {"many", {"3", "20", "60", "4100"}},
      {"script", {"<statement>", "<statement>", "<statement>; <statement>", "<write>; <select>"}},
      {"statement", {"<write>", "<write>", "<write>", "<definition>", "<redeclaration>", "<system>", "<housekeeping>",
                     "<program>", "<program>", "<routine>"}},

      {"storage", {"", "STORAGE table", "STORAGE sparse", "STORAGE indexed"}},
      {"tracked", {"TRACKED", "TRACKED", ""}},
      {"acyclic", {"ACYCLIC", ""}},
      {"on_destroy", {"CLEAR", "CASCADE", "RESTRICT"}},
      {"create_a", {"CREATE COMPONENT IF NOT EXISTS A (x f64, n i32, v f64[3] = [1, 2, 3]) <storage> TRACKED"}},
      {"create_b", {"CREATE COMPONENT IF NOT EXISTS B (y f32 = -0.0, s string = 'añb', e entity) <storage> <tracked>"}},
      {"create_tag", {"CREATE COMPONENT IF NOT EXISTS Tag <storage> <tracked>"}},
      {"create_iso", {"CREATE COMPONENT IF NOT EXISTS Iso (n i16) <storage> <tracked> ISOTOPE"}},
      {"create_up", {"CREATE COMPONENT IF NOT EXISTS Up (to ref <acyclic> ON DESTROY <on_destroy>) <storage>"}},
      {"create_fin", {"CREATE COMPONENT IF NOT EXISTS Fin <storage> FINALIZER"}},
      {"create_r", {"CREATE RESOURCE IF NOT EXISTS R (n i32, x f64, v f64[2], best ref ON DESTROY CLEAR)"}},
      {"type", {"A", "B", "Tag", "Iso", "Up", "Fin"}},
      {"definition", {
          "<create_a>; <create_b>; <create_tag>; <create_iso>; <create_up>; <create_fin>; <create_r>",
          "DROP COMPONENT <type>; <create_a>; <create_b>; <create_tag>; <create_iso>; <create_up>; <create_fin>",
          "DROP COMPONENT IF EXISTS Extra",
          "CREATE COMPONENT Extra (raw bytes = x'00ff', on bool) <storage>; ADD Extra <filter>",
          "CREATE RESOURCE IF NOT EXISTS Clock (on date[2]); UPDATE Clock.on[0] = <date>",
          "DROP RESOURCE R; <create_r>",
          "ALTER COMPONENT <altered> ADD more u8 = 7",
          "ALTER COMPONENT <altered> ADD words string[2]; ALTER COMPONENT <altered> DROP words",
          "ALTER COMPONENT A RENAME x TO z; ALTER COMPONENT A RENAME z TO x",
          "ALTER COMPONENT A CHANGE n <integer_type>",
          "ALTER COMPONENT A DROP v; ALTER COMPONENT A ADD v f64[<length>]",
          "ALTER RESOURCE R CHANGE n <integer_type>",
          "DROP KIND IF EXISTS K; CREATE KIND K (<members>)",
          "DROP KIND IF EXISTS L; CREATE KIND L (AUTO A {x: <initial>}, OPTIONAL Up); SPAWN L",
          "ALTER EVENT Ev KEEP <many>",
          "ALTER EVENT Ev CHANGE n i8; ALTER EVENT Ev CHANGE n i64",
          
          "ALTER EVENT Ev ADD words string[2]; ALTER EVENT Ev DROP words",
          "ALTER KIND K ADD AUTO Tag",
          "ALTER KIND K DROP <type>"}},
      {"redeclaration", {
          "CREATE INDEX IF NOT EXISTS by_n ON A (n); CREATE INDEX IF NOT EXISTS by_iso ON Iso (n)",
          "CREATE UNIQUE INDEX IF NOT EXISTS by_e ON B (s, e)",
          "CREATE INDEX IF NOT EXISTS by_x ON A (x); DROP INDEX IF EXISTS by_n; DROP INDEX IF EXISTS by_e",
          "ALTER COMPONENT A ADD CONSTRAINT IF NOT EXISTS low CHECK (A.n < 4100 AND A.x IS NOT NULL)",
          "ALTER COMPONENT Iso ADD CONSTRAINT IF NOT EXISTS some CHECK (Iso.n != 3); ALTER COMPONENT A DROP CONSTRAINT IF EXISTS low",
          "ALTER COMPONENT <type> SET STORAGE <storage_name>",
          "ALTER COMPONENT <type> SET TRACKED",
          "ALTER COMPONENT Tag SET UNTRACKED",
          "ALTER COMPONENT Tag RENAME TO Aa; ALTER COMPONENT Fin RENAME TO Tag; ALTER COMPONENT Aa RENAME TO Fin",
          "ALTER COMPONENT Iso RENAME TO Zz; REMOVE Zz[0]; ALTER COMPONENT Zz RENAME TO Iso",
          "ALTER COMPONENT B ADD IF NOT EXISTS armor i32"}},
      {"storage_name", {"table", "sparse", "indexed"}},
      {"altered", {"A", "B", "Iso"}},
      {"integer_type", {"i64", "i16", "u8"}},
      {"length", {"3", "1", "5"}},
      {"members", {
          "AUTO A {x: <initial>, n: <index>}, OPTIONAL B, OPTIONAL Up, OPTIONAL Iso, OPTIONAL Fin",
          "AUTO B {y: A.v[<index>], s: <label>, e: <target>}, AUTO A {x: <initial>}, OPTIONAL Iso, OPTIONAL Up",
          "AUTO A {x: B.y + coalesce(Iso[<index>]?.n, 0)}, AUTO B {y: <initial>}, OPTIONAL Iso, OPTIONAL Tag"}},
      {"initial", {"random()", "R.x + tick", "R.v[<index>]", "coalesce(<name>->A.x, 0)", "coalesce(R.best->A.v[<index>], dt)"}},

      {"system", {
          "CREATE OR REPLACE SYSTEM <system_name> <timing> { <step> }",
          "CREATE OR REPLACE SYSTEM <system_name> { <step>; <step> }",
          "CREATE OR REPLACE SYSTEM s ON ERROR SKIP { <program> }; ALTER SYSTEM <system_name> <timing>",
          "DROP SYSTEM IF EXISTS <system_name>"}},
      {"timing", {"ENABLE", "DISABLE", "EVERY 2 TICKS", "ON ERROR SKIP", "ON ERROR PAUSE", "BEFORE s", "AFTER s"}},
      {"system_name", {"s", "t", "u"}},
      {"step", {
          "<write>", "<write>",
          "UPDATE A.v[<index>] = <number>",
          "UPDATE R.n = R.n + 1",
          "ADD Iso[<index>] {n: <integer>} <filter>",
          "UPDATE R.x = (SELECT count(*) WHERE <change>(A))",
          "FOR EACH $h IN Ev LIMIT 9 { UPDATE R.x += $h.n; EMIT Ev {s: $h.s} }",
          "UPDATE A.x += (SELECT count(*) WHERE Ev.e = outer.id)",
          "REQUIRE EXISTS (SELECT * <filter>) OR tick > 1"}},
      {"change", {"changed", "added", "removed"}},

      {"create_f", {"CREATE OR REPLACE FUNCTION f($x f64) AS $x * random() + <initial>"}},
      {"create_p", {"CREATE OR REPLACE PROCEDURE p($a entity, $k i32) { IF $k > 0 AND has($a->A) { <act>; CALL p($a, $k - 1) } }"}},
      {"create_q", {"CREATE OR REPLACE QUERY q($k i64) AS SELECT count(*) WHERE A.n > $k AND caller() IS NULL"}},
      {"routine", {"<create_f>", "<create_q>; GRANT q, p TO PLAYERS", "REVOKE q FROM PLAYERS", "CREATE OR REPLACE PROCEDURE hello() ON CONNECT { CALL q(1) }",
                    "<create_p>", "DROP PROCEDURE p; DROP FUNCTION f; <create_f>; <create_p>"}},
      {"program", {
          "FOR EACH $a WITH A <order> LIMIT 9 { <act> }",
          "FOR EACH $a WITH A <order> LIMIT 70 { <act>; IF NOT alive($a) { CONTINUE } <act> }",
          "LET $n = 0; REPEAT 3 { UPDATE $n += 1; <write> } UNTIL $n = 2",
          "REPEAT 9 { UPDATE A.n /= 16 } UNTIL UNCHANGED",
          "LET $a = SPAWN A, B; IF R.n > 0 { RETURN } ELSE IF tick > 2 { <act> } ELSE { <write> }",
          "CALL p(<name>, 2)",
          "UPDATE B.e->A.x += 1 WHERE has(B.e->A)"}},
      {"order", {"", "ORDER BY random()", "WHERE <condition> ORDER BY A.x DESC"}},
      {"act", {
          "UPDATE $a->A.x += f(1), $a->A.v[<index>] = <initial>",
          "UPDATE $a->A.n = (SELECT count(*) WHERE A.n = $a->A.n) & 7 | 1 << 3",
          "UPDATE $a->A.v = unit($a->A.v) * (SELECT count(*) WHERE distance(A.v, $a->A.v) < 1)",
          "UPDATE R.best = pick(SELECT id, abs(A.n) WHERE id != $a), R.n += random_int(-1, 1)",
          "ADD <extra> TO $a",
          "REMOVE Tag FROM $a",
          "IF random() < 0.1 AND $a->name IS NULL { DESTROY $a }",
          "REPEAT 2 { SPAWN A = $a->A, Up {to: $a}; BREAK }"}},

      {"housekeeping", {"SHRINK", "REARRANGE WITH A BY <number> DESC", "REARRANGE WITH A BY morton(A.x, A.n)",
                        "ALTER WORLD RANDOM PER SYSTEM", "ALTER WORLD RANDOM PER WORLD", "RESET; SPAWN 3 OF A, B NAMED 'e' || index"}},

      {"write", {
          "UPDATE A.x = <number> <filter>",
          "UPDATE A.v = A.v * <number>, A.n = <integer>",
          "UPDATE A.v[<index>] = <number> WHERE id = <name>",
          "UPDATE A.n = row_number() OVER (PARTITION BY A.n % 2 ORDER BY A.x)",
          "UPDATE B.y = <number>, B.s = <text>, B.e = <target> <filter>",
          "UPDATE Iso[<index>].n = <integer>",
          "UPDATE Up.to = <target> <filter>",
          "UPDATE R.n = <index>, R.x = <initial>",
          "UPDATE R.best = (SELECT id WITH A ORDER BY A.x LIMIT 1)",
          "UPDATE name = <label> WHERE id = (SELECT id SAMPLE 1)",
          "SPAWN <few> OF A {x: <initial>, n: index}, <extra>",
          "SPAWN <few> OF K",
          "SPAWN K, Up {to: <target>} NAMED <label>",
          "SPAWN B {e: id, s: <text>}, Up {to: id} FOR EACH WITH A WHERE <condition> AND random() < 0.01 + 3.0 / (SELECT count(*))",
          "ADD <extra> <filter>",
          "REMOVE <type> <filter>",
          "REMOVE Iso[<index>]",
          "EMIT Ev {n: <integer>, s: <text>, e: id} FOR EACH <filter>",
          "EMIT Ev {n: (CALL q(R.n)), s: <label>}",
          "DESTROY WHERE <condition> AND name IS NULL AND random() < 0.5",
          "DESTROY WHERE id = <name>",
          "REQUIRE <integer> >= 0 ELSE 'negative'; UPDATE R.x = R.x + 1"}},
      {"few", {"1", "5", "(R.n % 3 + 3)"}},
      {"extra", {"Tag", "B", "Fin", "Up {to: <target>}", "Iso[<index>] {n: 4}"}},

      {"select", {"SELECT * LIMIT 3", "SELECT count(*), sum(<number>) <filter>", "SELECT DISTINCT <integer> ORDER BY 1 LIMIT 5",
                  "SELECT A.n, avg(A.v) GROUP BY 1 HAVING count(*) > 1 LIMIT 4", "EXPLAIN <write>",
                  "CALL q(<index>)", "SELECT Ev ORDER BY Ev.n LIMIT 3",
                  "SELECT quantile(<number>, [0.1, 0.5]), corr(A.x, A.n), arg_max(A, <number>)",
                  "SELECT lag(<number>) OVER (ORDER BY A.x) LIMIT 3"}},
      {"filter", {"", "WITH A", "WITH <type> OR Tag", "WITHOUT <type>", "WHERE <condition>", "WHERE id = <name>"}},
      {"condition", {"random() < 0.5", "<number> < <number>", "has(<type>)", "Up.to = <target>", "changed(A, 2)",
                     "<text> LIKE '%1%'", "EXISTS (SELECT * WITH Iso[<index>])", "id IN (SELECT B.e)",
                     "A.n IN (1, <index>)", "id IN descendants(<target>, Up.to)", "<name> IN reachable(id, id, Up.to, 2)",
                     "abs(A.x - R.x) + abs(A.n - 2) <= 1"}},

      // What a statement takes for a constant, though a commit or a tick may change it.
      {"index", {"0", "1", "tick", "tick % 3", "R.n", "R.n - 1", "(SELECT count(*) WITH Fin)"}},
      {"name", {"@e0", "@e1", "@e2"}},
      {"target", {"NULL", "<name>", "R.best"}},
      {"label", {"'e2'", "'e' || tick", "'r' || R.n || '-' || floor(random() * 1000)"}},

      {"integer", {"2", "<index>", "A.n % 5", "coalesce(Iso[<index>]?.n, -1)", "length(<text>)",
                   "poisson(20) - binomial(40, 0.5)", "day_of_year(<date>)"}},
      {"date", {"DATE '2024-02-29'", "make_date(1999, 12, 31) + <index>"}},
      {"number", {"0.5", "A.x", "A.v[<index>]", "<initial>", "<integer>", "normal(1, 2)", "gamma(0.5, 2) * beta(2, 3)", "<number> * <number>",
                  "sin(<number>)", "f(<number>)", "norm(A.v)", "exp(<number> + 709)", "sqrt(-A.x)", "coalesce(Up?.to->A.x, 1)", "depth(Up.to)",
                  "(SELECT count(*) WHERE id IN ancestors(outer.id, Up.to))",
                  "(SELECT count(*) WITH B WHERE A.n = outer.A.n)",
                  "CASE WHEN <condition> THEN <number> ELSE 0 END",
                  "(SELECT count(*) WITH B WHERE distance([A.x, A.n], [outer.A.x, outer.A.n]) < 0.1)"}},
      {"text", {"'a1'", "coalesce(name, '')", "<label>", "repeat('ñ', 20) || <integer>", "left(B.s, 9)"}},
  };
  // clang-format on
  return rules;
}

std::string NameOf(std::string_view rule, const std::string& alternative) {
  return std::string(rule) + ": " + alternative;
}

}  // namespace

std::set<std::string> RandomScripts::AllAlternatives() {
  std::set<std::string> all;
  for (const auto& [rule, alternatives] : Rules()) {
    for (const std::string& alternative : alternatives) all.insert(NameOf(rule, alternative));
  }
  return all;
}

std::string RandomScripts::Generate(std::string_view pattern) {
  used_.clear();
  return Expand(pattern, 0);
}

std::string RandomScripts::Expand(std::string_view pattern, int depth) {
  constexpr int kDeep = 8;
  std::string text;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '<' || std::islower(pattern[at + 1]) == 0) {
      text += pattern[at];
      continue;
    }
    const std::string rule(pattern.substr(at + 1, pattern.find('>', at) - at - 1));
    const std::vector<std::string>& alternatives = Rules().at(rule);
    const std::string& chosen = alternatives[depth < kDeep ? random_() % alternatives.size() : 0];
    used_.insert(NameOf(rule, chosen));
    text += Expand(chosen, depth + 1);
    at += rule.size() + 1;
  }
  return text;
}

}  // namespace orrery::test

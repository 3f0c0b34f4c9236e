// Random statements over random worlds must agree with SQLite on the same rows. There, a world is
// one table with nulls for absent components. Floats are small binary fractions, so no sum rounds.

#include <sqlite3.h>

#include <cmath>
#include <memory>
#include <random>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"

#include "core/language/sqlite_peer.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

using absl::StrCat;

// One thing, said in both languages.
struct Both {
  std::string ours;
  std::string theirs;
};

template <class... Parts>
Both Say(const char* ours, const char* theirs, const Parts&... parts) {
  return {absl::Substitute(ours, parts.ours...),
          absl::Substitute(theirs == nullptr ? ours : theirs, parts.theirs...)};
}

class Generator {
 public:
  // SQLite runs a correlated subquery as a nested loop, so only a small world can have those.
  Generator(unsigned seed, bool correlates) : random_(seed), correlates_(correlates) {}

  int Below(int limit) { return static_cast<int>(random_() % limit); }
  std::string IntegerLiteral() { return StrCat("(", Below(21) - 10, ")"); }
  std::string FloatLiteral() {
    return StrCat("(", Below(17) - 8, Below(2) == 0 ? ".25" : ".5", ")");
  }
  std::string TextLiteral() {
    return StrCat("'", std::string("abAcb a").substr(Below(7), Below(4)), "'");
  }

  Both Select() {
    required_.clear();
    const int shape = Below(correlates_ ? 7 : 5);
    Both query;
    if (shape == 0) {
      query = Say("SELECT Key.k, $0, $1 $$W", nullptr, Any(3), Any(2));
    } else if (shape == 1) {
      query = Say("SELECT DISTINCT $0, $1 $$W", nullptr, Any(1), Condition(1));
    } else if (shape == 2) {
      const Both window =
          Same(StrCat(Below(2) == 0 ? " DESC" : "", " NULLS ", Below(2) == 0 ? "FIRST" : "LAST",
                      ", Key.k LIMIT ", Below(90), " OFFSET ", Below(5)));
      query = Say("SELECT Key.k, $0 AS o $$W ORDER BY o$1", nullptr, Any(2), window);
    } else if (shape == 4) {
      query = Say("SELECT Key.k, $0, $1 $$W", nullptr, Window(), Window());
    } else if (shape > 4) {
      query = Say("SELECT Key.k, $0 $$W", nullptr, Correlated());
    } else {
      query = Below(3) == 0 ? Say("SELECT $0, $1 $$W", nullptr, Aggregate(), Aggregate())
                            : Say("SELECT $0 AS g, $1, $2 $$W GROUP BY g HAVING count(*) > 1",
                                  nullptr, Any(1), Aggregate(), Aggregate());
    }
    ordered_ = shape == 2;
    const Both where = Covering();
    query.ours.replace(query.ours.find("$W"), 2, where.ours);
    query.theirs.replace(query.theirs.find("$W"), 2, "FROM e AS Key " + where.theirs);
    return query;
  }

  Both Write() {
    required_.clear();
    const int kind = Below(4);
    if (kind == 0) required_.insert("a");
    // SQLite lets a subquery see the rows that its statement has changed.
    subqueries_ = false;
    const Both value = kind < 2 ? Say("coalesce($0, 0) % 11", nullptr, Integer(2)) : Both();
    Both where = Covering();
    subqueries_ = true;
    if (kind == 0) return Say("UPDATE A.i = $0 $1", "UPDATE e AS Key SET a = $0 $1", value, where);
    if (kind == 1)
      return Say("ADD A {i: $0} $1", "UPDATE e AS Key SET a = $0 $1 AND a IS NULL", value, where);
    if (kind == 2)
      return Say("REMOVE F $0 AND Key.k % 3 = 0", "UPDATE e AS Key SET f = NULL $0 AND k % 3 = 0",
                 where);
    return Say("DESTROY $0 AND Key.k % 7 = 0", "DELETE FROM e AS Key $0 AND k % 7 = 0", where);
  }

  bool ordered() const { return ordered_; }

 private:
  static Both Same(const std::string& text) { return {text, text}; }
  Both OneOf(std::initializer_list<const char*> words) {
    return Same(words.begin()[Below(static_cast<int>(words.size()))]);
  }

  Both Field(const char* component, const char* field, const char* column) {
    const bool optional = Below(3) > 0;
    if (!optional) required_.insert(column);
    return {StrCat(component, optional ? "?." : ".", field), column};
  }

  Both Integer(int depth) {
    switch (Below(depth <= 0 ? 3 : 11)) {
      case 0:
        return Same(IntegerLiteral());
      case 1:
        return Field("A", "i", "a");
      case 2:
        return Same("(Key.k % 13)");
      case 3:
        return Say("($0 $1 $2)", nullptr, Integer(depth - 1), OneOf({"+", "-", "*"}),
                   Integer(depth - 1));
      case 4:
        return Say("($0 $1 nullif($2, 0))", nullptr, Integer(depth - 1), OneOf({"/", "%"}),
                   Integer(depth - 1));
      case 5:
        return Say("CASE WHEN $0 THEN $1 ELSE $2 END", nullptr, Condition(depth - 1),
                   Integer(depth - 1), Integer(depth - 1));
      case 6:
        return Say("coalesce($0, abs($1))", nullptr, Integer(depth - 1), Integer(depth - 1));
      case 7:
        return Say("length($0)", nullptr, Text(depth - 1));
      case 8:
        return Say("CASE $0 WHEN 1 THEN $1 END", nullptr, Integer(depth - 1), Integer(depth - 1));
      case 9:
        if (subqueries_) return {"(Key.to->A.i)", "(SELECT t.a FROM e AS t WHERE t.k = Key.link)"};
        [[fallthrough]];
      default:
        if (!subqueries_) return Integer(0);
        return Say("(SELECT $0(A.i) WHERE A.i < $1)", "(SELECT $0(t.a) FROM e AS t WHERE t.a < $1)",
                   OneOf({"max", "count"}), Same(IntegerLiteral()));
    }
  }

  Both Float(int depth) {
    switch (Below(depth <= 0 ? 2 : 5)) {
      case 0:
        return Same(FloatLiteral());
      case 1:
        return Field("F", "f", "f");
      case 2:
        return Say("($0 $1 $2)", nullptr, Float(depth - 1), OneOf({"+", "-", "*"}),
                   Below(2) == 0 ? Float(depth - 1) : Integer(0));
      case 3:
        return Say("$0($1)", nullptr, OneOf({"floor", "ceil", "abs", "-"}), Float(depth - 1));
      default:
        return Say("coalesce($0, $1)", nullptr, Float(depth - 1), Float(depth - 1));
    }
  }

  Both Text(int depth) {
    switch (Below(depth <= 0 ? 2 : 5)) {
      case 0:
        return Same(TextLiteral());
      case 1:
        return Field("S", "s", "s");
      case 2:
        return Say("($0 || $1)", nullptr, Text(depth - 1),
                   Below(2) == 0 ? Text(depth - 1) : Integer(0));
      case 3:
        return Say("$0($1)", nullptr, OneOf({"upper", "lower", "trim"}), Text(depth - 1));
      default:
        return Say("substr(replace($0, 'a', 'bb'), $1, 2)", nullptr, Text(depth - 1),
                   OneOf({"1", "2"}));
    }
  }

  Both Condition(int depth) {
    const Both compare = OneOf({"=", "<>", "<", "<=", ">", ">="});
    switch (Below(depth <= 0 ? 4 : 11)) {
      case 0:
        return Say("($0 $1 $2)", nullptr, Integer(depth - 1), compare, Integer(depth - 1));
      case 1:
        return Say("($0 $1 $2)", nullptr, Float(depth - 1), compare,
                   Below(2) == 0 ? Float(depth - 1) : Integer(0));
      case 2:
        return Say("($0 $1 $2)", nullptr, Text(depth - 1), compare, Text(depth - 1));
      case 3:
        return {"has(T)", "(t IS NOT NULL)"};
      case 4:
      case 5:
        return Say("($0 $1 $2)", nullptr, Condition(depth - 1), OneOf({"AND", "OR", "AND NOT"}),
                   Condition(depth - 1));
      case 6:
        return Say("($0 IS $1 NULL)", nullptr, Any(depth - 1), OneOf({"", "NOT"}));
      case 7:
        return Say("($0 $1 BETWEEN $2 AND $3)", nullptr, Integer(depth - 1), OneOf({"", "NOT"}),
                   Integer(0), Integer(0));
      case 8:
        return Say("($0 $1 IN ($2))", nullptr, Integer(depth - 1), OneOf({"", "NOT"}),
                   OneOf({"1, 2, NULL", "0, 3", "1,2,3,4,5,6,7,8,9,10,11,12,-1"}));
      case 9:
        if (subqueries_)
          return Say("($0 IN (SELECT A?.i WITH T WHERE Key.k < 30))",
                     "($0 IN (SELECT t.a FROM e AS t WHERE t.t AND t.k < 30))", Integer(0));
        [[fallthrough]];
      default:
        return Say("($0 LIKE $1)", nullptr, Text(depth - 1),
                   OneOf({"'a%'", "'%b'", "'_b%'", "'%a%c%'", "''"}));
    }
  }

  Both Any(int depth) {
    const int type = Below(4);
    return type == 0   ? Integer(depth)
           : type == 1 ? Float(depth)
           : type == 2 ? Text(depth)
                       : Condition(depth);
  }

  Both Aggregate() {
    switch (Below(5)) {
      case 0:
        return Say("count($0)", nullptr, Below(2) == 0 ? Same("*") : Any(1));
      case 1:
        return Say("$0($1)", nullptr, OneOf({"sum", "avg"}), Below(2) == 0 ? Integer(2) : Float(1));
      case 2:
        return Say("$0($1)", nullptr, OneOf({"min", "max"}), Any(1));
      case 3:
        return Say("count_if($0)", "count(*) FILTER (WHERE $0)", Condition(1));
      default:
        return Say("$0(DISTINCT $1)", nullptr, OneOf({"count", "sum"}), Integer(1));
    }
  }

  Both Window() {
    const Both partition = Below(3) == 0 ? Both() : Say("PARTITION BY $0", nullptr, Any(0));
    const auto order = [&] {
      return Say("ORDER BY $0 $1", nullptr, Any(1),
                 OneOf({"NULLS LAST", "DESC NULLS FIRST", "DESC NULLS LAST"}));
    };
    if (Below(4) == 0) return Say("row_number() OVER ($0 $1, Key.k)", nullptr, partition, order());
    if (Below(3) == 0)
      return Say("$0() OVER ($1 $2)", nullptr, OneOf({"rank", "dense_rank"}), partition, order());
    return Say("$0($1) OVER ($2 $3)", nullptr, OneOf({"count", "sum", "avg", "min", "max"}),
               Below(2) == 0 ? Integer(1) : Float(1), partition, Below(2) == 0 ? order() : Both());
  }

  Both Link() {
    const Both links[] = {
        {"A?.i = outer.A.i", "n.a = Key.a"},
        {"S?.s = outer.S.s AND Key.k % 2 = outer.Key.k % 2", "n.s = Key.s AND n.k % 2 = Key.k % 2"},
        {"Key.to = outer.id", "n.link = Key.k"},
        {"F?.f BETWEEN outer.F.f - 2 AND outer.F.f + 0.25",
         "n.f BETWEEN Key.f - 2 AND Key.f + 0.25"},
        {"abs(A?.i - outer.A.i) <= 2 AND abs(outer.F.f - F?.f) < 3",
         "abs(n.a - Key.a) <= 2 AND abs(Key.f - n.f) < 3"},
        {"distance([A?.i, F?.f], [outer.A.i, outer.F.f]) <= 3",
         "(n.a - Key.a) * (n.a - Key.a) + (n.f - Key.f) * (n.f - Key.f) <= 9"},
        {"(A?.i < outer.A.i OR has(outer.T) AND has(T))",
         "(n.a < Key.a OR Key.t IS NOT NULL AND n.t IS NOT NULL)"}};
    return links[Below(std::size(links))];
  }

  // Inside it, what is said of `Key` is said of its own row.
  Both Correlated() {
    const std::set<std::string> outside = std::exchange(required_, {});
    subqueries_ = false;
    const int shape = Below(6);
    Both item = shape == 0 ? Aggregate() : shape == 1 ? Same("count(*) AS c") : Integer(1);
    Both rest = shape == 1 ? Say("GROUP BY $0 HAVING count(*) > 1 ORDER BY c DESC LIMIT 1", nullptr,
                                 Field("A", "i", "a"))
                : shape == 2 ? Say("ORDER BY $0 DESC NULLS LAST, Key.k LIMIT 1 OFFSET $1", nullptr,
                                   Field("F", "f", "f"), OneOf({"0", "2"}))
                // SQLite 3.40 ignores DISTINCT in a scalar subquery, even with an OFFSET.
                : shape == 3
                    ? Say("$0", "GROUP BY 1 $0", Same("ORDER BY 1 NULLS LAST LIMIT 1 OFFSET 1"))
                    : Both();
    Both condition = Condition(1);
    for (const std::string& column : required_)
      condition.theirs += " AND " + column + " IS NOT NULL";
    for (Both* part : {&item, &rest, &condition})
      absl::StrReplaceAll({{"Key.", "n."}}, &part->theirs);
    subqueries_ = true;
    required_ = outside;
    const Both select = Say("(SELECT $0 $1 WITH Key WHERE $2 AND $3 $4)",
                            "(SELECT $0 $1 FROM e AS n WHERE $2 AND $3 $4)",
                            Same(shape == 3 ? "DISTINCT" : ""), item, Link(), condition, rest);
    return shape == 4   ? Say("EXISTS $0", nullptr, select)
           : shape == 5 ? Say("($0 IN $1)", nullptr, Integer(0), select)
                        : select;
  }

  // Comes last, when it is known which components the statement needs.
  Both Covering() {
    const Both filters[] = {{"WITH Key", "1"},
                            {"WITH A OR S", "(a IS NOT NULL OR s IS NOT NULL)"},
                            {"WITH F XOR T WITHOUT S", "(f IS NULL) != (t IS NULL) AND s IS NULL"},
                            {"WITH NOT (A AND T), Key", "NOT (a IS NOT NULL AND t IS NOT NULL)"}};
    Both where = Say("$0 WHERE $1", "WHERE $0 AND $1", filters[Below(4)],
                     Below(4) == 0 ? Same("true") : Condition(2));
    for (const std::string& column : required_) where.theirs += " AND " + column + " IS NOT NULL";
    return where;
  }

  std::mt19937 random_;
  const bool correlates_;
  std::set<std::string> required_;
  bool ordered_ = false;
  bool subqueries_ = true;
};

void Populate(Generator& generate, int count, World& world, sqlite3* database) {
  std::string script =
      "CREATE COMPONENT Key (k i32, to entity); CREATE COMPONENT A (i i16); CREATE COMPONENT F (f "
      "f64);"
      "CREATE COMPONENT S (s string); CREATE COMPONENT T;";
  AskTheirs(database, "PRAGMA case_sensitive_like = ON");
  AskTheirs(
      database,
      "CREATE TABLE e (k INTEGER PRIMARY KEY, link INTEGER, a INTEGER, f REAL, s TEXT, t INTEGER)");
  for (int k = 0; k < count; ++k) {
    const int link = generate.Below(count + 5);
    Lines values = {StrCat(k), StrCat(link)};
    script += StrCat("SPAWN Key {k: ", k, ", to: @", link, "v1}");
    const auto maybe = [&](const char* component, const std::string& value) {
      // In a large world nearly all are alike, so that one archetype has several pages.
      const bool has = generate.Below(count > 1000 ? 30 : 3) > 0;
      values.push_back(has ? value : "NULL");
      if (has) script += absl::Substitute(component, value);
    };
    maybe(", A {i: $0}", generate.IntegerLiteral());
    maybe(", F {f: $0}", generate.FloatLiteral());
    maybe(", S {s: $0}", generate.TextLiteral());
    maybe(", T /* $0 */", "1");
    script += ";";
    AskTheirs(database, "INSERT INTO e VALUES (" + absl::StrJoin(values, ", ") + ")");
  }
  OrThrow(world.Execute(script));
}

class Sqlite : public testing::TestWithParam<unsigned> {};

TEST_P(Sqlite, RandomStatementsGiveTheSameRows) {
  const bool large = GetParam() % 4 == 3;
  Generator generate(GetParam(), !large);
  sqlite3* opened = nullptr;
  ASSERT_EQ(sqlite3_open(":memory:", &opened), SQLITE_OK);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database(opened, sqlite3_close);
  World world;
  Populate(generate, large ? 6000 : 120, world, opened);
  std::size_t rows = 0;
  for (int i = 0; i < (large ? 60 : 600); ++i) {
    const bool writes = i % 15 == 14;
    const Both statement = writes ? generate.Write() : generate.Select();
    SCOPED_TRACE(statement.ours + "\n" + statement.theirs);
    Lines ours = AskOurs(world, statement.ours);
    Lines theirs = AskTheirs(opened, statement.theirs);
    if (!generate.ordered()) {
      std::sort(ours.begin(), ours.end());
      std::sort(theirs.begin(), theirs.end());
    }
    ASSERT_EQ(ours, theirs);
    rows += ours.size();
  }
  EXPECT_GT(rows, 3000U);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Sqlite, testing::Range(0U, 8U));

}  // namespace
}  // namespace orrery::test

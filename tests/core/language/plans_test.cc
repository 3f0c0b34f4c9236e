// A plan is kept, and gives what a fresh one would.

#include <gmock/gmock.h>

#include <random>

#include "support/components.h"
#include "support/rows.h"
#include "world/engine.h"

namespace orrery::test {
namespace {

class Plans : public testing::Test {
 protected:
  Plans() {
    OrThrow(world.Execute(
        "CREATE COMPONENT A (v i32, f f32, a i16[3]); CREATE COMPONENT C (n i32) ISOTOPE TRACKED;"
        "CREATE COMPONENT T (n i32) TRACKED; CREATE RESOURCE R (n i32, s string, a u8[3] = [7, 8, "
        "9]);"
        "SPAWN 3 OF A {v: index, f: index, a: [1, 2, 3]} NAMED 'a' || index"));
  }

  std::string Run(std::string_view script, const Parameters& parameters = {}) {
    return Rows(world, script, parameters);
  }
  std::uint64_t Binds() const { return internal::Engine::Of(world).scripts->binds(); }

  World world;
};

TEST_F(Plans, AStatementBindsOnceForAllValuesInAWorldItsViewsAndItsForks) {
  const char* text = "SELECT A.v + $n + R.n + tick + A.a[$n] WHERE id = $e AND id != @a0";
  const Entity a1 = OrThrow(world.Named("a1"));
  EXPECT_EQ(Run(text, {{"n", 0}, {"e", a1}}), "2");
  const View before = OrThrow(world.View());
  Run("UPDATE R.n = 100");
  OrThrow(world.Tick(1));
  World fork = OrThrow(world.Fork());
  const std::uint64_t binds = Binds();
  EXPECT_EQ(Run(text, {{"n", 2}, {"e", a1}}), "107");
  EXPECT_EQ(Rows(before, text, {{"n", 2}, {"e", a1}}), "6");
  EXPECT_EQ(Rows(fork, text, {{"n", 1}, {"e", OrThrow(world.Named("a2"))}}), "106");
  OrThrow(world.SetName(OrThrow(world.Named("a0")), ""));
  OrThrow(world.SetName(a1, "a0"));
  EXPECT_EQ(Run(text, {{"n", 2}, {"e", a1}}), "");
  EXPECT_EQ(Binds(), binds);
}

TEST_F(Plans, ASystemBindsOnceUntilTheSchemaChanges) {
  Run("CREATE SYSTEM s { UPDATE A.v = A.a[tick % 3] + R.n + dt, A.f = 0 WHERE NOT changed(T); "
      "UPDATE R.n = R.n + 1 }");
  const auto binds = [&] {
    return internal::Engine::Of(world).state().systems->front().script->binds();
  };
  for (int i = 0; i < 5; ++i) OrThrow(world.Tick(10 * i));
  EXPECT_EQ(Run("SELECT A.v LIMIT 1"), "46");
  EXPECT_EQ(binds(), 2U);
  Run("ALTER COMPONENT A CHANGE v i64");
  OrThrow(world.Tick(0));
  EXPECT_EQ(Run("SELECT A.v LIMIT 1"), "8");
  EXPECT_EQ(binds(), 4U);
}

TEST_F(Plans, AKeptPlanMeetsEachChangeOfSchema) {
  const char* text = "SELECT X.b";
  Run("CREATE COMPONENT X (a i32 = 1, b i32 = 2); SPAWN X");
  EXPECT_EQ(Run(text), "2");
  World fork = OrThrow(world.Fork());
  OrThrow(fork.Execute("ALTER COMPONENT X CHANGE b f64"));
  Run("ALTER COMPONENT X DROP a");
  EXPECT_EQ(Run(text), "2");
  EXPECT_EQ(Rows(fork, text), "2.0");
  Run("DROP COMPONENT X");
  EXPECT_FAILS(world.Execute(text), kUnknownComponent, "no component named X");

  Batch undone;
  undone.Execute("CREATE COMPONENT X (b bool); SPAWN X");
  undone.Execute(text);
  undone.Execute("REQUIRE false");
  EXPECT_FAILS(world.Apply(undone), kRequireFailed, "");
  Run("CREATE COMPONENT X (b string = 'new'); SPAWN X");
  EXPECT_EQ(Run(text), "'new'");
}

TEST_F(Plans, ResourcesAreReadAsTheyWereBeforeTheStatement) {
  Run("CREATE RESOURCE Q (n i32 = 5)");
  EXPECT_EQ(Run("UPDATE R.n = Q.n, Q.n = R.n; SELECT R.n, Q.n"), "5, 0");
}

TEST_F(Plans, AnIndexThatIsGivenFailsOnlyWhereItIsUsed) {
  Run("UPDATE R.n = -1");
  EXPECT_EQ(Run("SELECT CASE WHEN R.n >= 0 THEN A.a[R.n] + R.a[R.n] ELSE 0 END LIMIT 1"), "0");
  EXPECT_FAILS(world.Execute("SELECT A.a[R.n]"), kArithmetic, "no element -1");
  EXPECT_FAILS(world.Execute("SELECT R.a[R.n]"), kArithmetic, "no element -1");
}

// The model is the same text with the values written into it, in a world that keeps nothing for it.
TEST_F(Plans, GiveTheRowsTypesAndErrorsOfTheirValuesAsLiterals) {
  const std::vector<std::string> scripts = {
      "SELECT A.f * $p + $q",
      "SELECT A.v WHERE A.v < $p OR $q = A.f",
      "SELECT A.a[$p], R.a[$q]",
      "SELECT [1, 2][$p]",
      "SELECT A.v WHERE id = $p",
      "SELECT $p->A.v, $q IS NULL",
      "SELECT A.v WHERE A.v IN ($p, $q)",
      "SELECT A.v WHERE A.v IN ($p, $q, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14)",
      "SELECT A.v + $p, count(*) GROUP BY A.v + $q",
      "SELECT A.v ORDER BY A.v DESC LIMIT $p",
      "UPDATE A.a[$p] = 5, A.a[$q] = 6; SELECT A.a",
      "UPDATE A.f = $p - $q; SELECT A.f",
      "UPDATE A.v = $p WHERE id = @a1; SELECT A.v",
      "ADD C[$p] {n: $q}; SELECT C[$p].n, has(C[$q])",
      "ADD T; SELECT count(*) WHERE changed(T, $p)",
      "SELECT distance(A.f, $q, $p)",
      "UPDATE R.s = $p; SELECT R.s->A.v",
      "SELECT $p || $q, greatest($p, $q)"};
  const std::vector<Value> values = {0,
                                     1,
                                     2,
                                     7,
                                     -1,
                                     0.1,
                                     2.0,
                                     Value(),
                                     true,
                                     "1v1",
                                     "x",
                                     Entity(2, 1),
                                     Value::Array{1, 2},
                                     ~std::uint64_t{0}};
  std::mt19937 random(1);
  int succeeded = 0;
  for (int round = 0; round < 3000; ++round) {
    const std::string& script = scripts[random() % scripts.size()];
    const auto pick = [&] { return values[random() % (random() % 2 == 0 ? 3 : values.size())]; };
    const Parameters parameters = {{"p", pick()}, {"q", pick()}};
    if (script.find("IN (") != std::string::npos &&
        (parameters.at("p").If<Value::Array>() || parameters.at("q").If<Value::Array>()))
      continue;
    std::string literal = script;
    for (const auto& [name, value] : parameters) {
      for (std::size_t at = 0; (at = literal.find("$" + name)) != std::string::npos;)
        literal.replace(at, 2, "(" + value.ToString() + ")");
    }
    auto kept = OrThrow(world.Fork()).Execute(script, parameters);
    auto fresh = OrThrow(world.Fork()).Execute(literal + std::string(round, ' '));
    ASSERT_EQ(kept.ok(), fresh.ok()) << literal << "\n" << kept.status() << fresh.status();
    if (!kept.ok()) continue;
    ++succeeded;
    for (auto* results : {&kept, &fresh}) {
      for (Column& column : (*results)->back().rows.columns) column.name.clear();
    }
    ASSERT_EQ(kept->back().rows, fresh->back().rows) << literal;
  }
  EXPECT_GT(succeeded, 1000);
}

TEST_F(Plans, TheCacheIsBounded) {
  const auto text = [](int n) { return "SELECT A.v + " + std::to_string(n); };
  for (int n = 0; n < 3000; ++n) Run(text(n));
  const std::uint64_t binds = Binds();
  Run(text(2999));
  EXPECT_EQ(Binds(), binds);
  Run(text(0));
  EXPECT_EQ(Binds(), binds + 1);
}

TEST_F(Plans, AComparisonWithAFieldIsRightAtTheEdgesOfItsType) {
  Run("CREATE COMPONENT E (i i32, f f32, g f32); CREATE COMPONENT D (d f64)");
  const double infinity = std::numeric_limits<double>::infinity();
  const std::vector<Value> integers = {0, -1, 1, INT32_MIN, INT32_MAX};
  const std::vector<Value> floats = {0.0,       -0.0,         1.5,   infinity,
                                     -infinity, std::nan(""), 1e-45, 3.4e38};
  for (std::size_t n = 0; n < 40; ++n)
    Run("SPAWN E {i: $i, f: $f}, D {d: $f}", {{"i", integers[n % 5]}, {"f", floats[n % 8]}});
  std::vector<Value> bounds = {INT64_MIN, INT64_MAX, std::int64_t{INT32_MIN} - 1,
                               std::int64_t{INT32_MAX} + 1};
  bounds.insert(bounds.end(), integers.begin(), integers.end());
  bounds.insert(bounds.end(), floats.begin(), floats.end());
  for (const std::string field : {"E.i", "E.f", "D.d"}) {
    for (const std::string op : {" < $b", " <= $b", " > $b", " >= $b", " = $b"}) {
      for (const Value& bound : bounds) {
        ASSERT_EQ(Run("SELECT " + field + op, {{"b", bound}}),
                  Run("SELECT coalesce(" + field + ")" + op, {{"b", bound}}))
            << field << op << bound;
      }
    }
  }
}

TEST_F(Plans, AViewAndAForkMatchTheirOwnArchetypes) {
  const char* count = "SELECT count(*) WITH A";
  const View early = OrThrow(world.View());
  World fork = OrThrow(world.Fork());
  OrThrow(fork.Execute("SPAWN 5 OF T"));
  EXPECT_THAT(Run("SPAWN A, C[1]; REQUIRE (SELECT count(*) WITH A) = 0"),
              testing::StartsWith("error"));
  EXPECT_EQ(Run("SPAWN 7 OF T; SPAWN A, T; SELECT count(*) WITH A"), "4");
  EXPECT_EQ(Rows(early, count), "3");
  EXPECT_EQ(Rows(fork, count), "3");
  const View late = OrThrow(world.View());
  Run("DESTROY WITHOUT A; SHRINK");
  EXPECT_EQ(Run(count), "4");
  EXPECT_EQ(Rows(late, count), "4");
}

}  // namespace
}  // namespace orrery::test

#include "support/rows.h"

namespace orrery::test {
namespace {

using testing::HasSubstr;

// Each case is an expression list and its values, or "error: " and some words of the message.
void Check(std::initializer_list<std::pair<std::string, std::string>> cases) {
  World world;
  OrThrow(world.Execute(R"(
      CREATE COMPONENT P (x f32, y f32); CREATE COMPONENT D (x f64, y f64); CREATE COMPONENT Tag;
      CREATE COMPONENT N (i i32, u u64, slots u8[3], to entity); CREATE COMPONENT Absent (v i32);
      SPAWN P {x: 0.1, y: 4}, D {x: 3, y: 4}, N {i: 2, u: 18446744073709551615, slots: [5, 6, 7], to: @0v1} NAMED 'me')"));
  for (const auto& [expressions, expected] : cases) {
    const std::string got =
        Rows(world, "SELECT " + expressions, {{"half", 0.5}, {"list", Value::Array{1, 2}}});
    if (expected.starts_with("error: ")) {
      EXPECT_THAT(got, testing::AllOf(testing::StartsWith("error: "), HasSubstr(expected.substr(7)),
                                      testing::EndsWith("^")))
          << expressions;
    } else {
      EXPECT_EQ(got, expected) << expressions;
    }
  }
}

TEST(Expressions, IntegersAreExact) {
  Check({{"7 / 2, -7 / 2, -7 % 3, wrap(-7, 3), 2 + 3 * 4, 1_000", "3, -3, -1, 2, 14, 1000"},
         {"9007199254740993 + 0, -9223372036854775808", "9007199254740993, -9223372036854775808"},
         {"N.u - 1, N.u > -1, N.u / 2, N.u % 10, N.u = -1",
          "18446744073709551614, true, 9223372036854775807, 5, false"},
         {"9223372036854775807 + 1", "error: overflow"},
         {"-9223372036854775808 / -1", "error: overflow"},
         {"abs(-9223372036854775808)", "error: overflow"},
         {"N.u * N.u", "error: overflow"},
         {"-N.u", "error: overflow"},
         {"1 / (N.i - 2)", "error: division by zero, at entity 0v1 (me)"},
         {"99999999999999999999", "error: out of range"}});
}

TEST(Expressions, ALiteralTakesItsPartnersFloatType) {
  Check({{"P.x = 0.1, P.x * 3, P.x * (0.1 + 0.2), P.x + $half", "true, 0.3, 0.030000001, 0.6"},
         {"P.x + D.x, 0.1 + 0.2, P.x * N.i", "3.100000001490116, 0.30000000000000004, 0.2"},
         {"P.x * CASE WHEN N.i > 0 THEN 0.5 ELSE 2 END", "0.05"},
         {"1.0 / 0, -0.0, 0.0 / 0 = 0.0 / 0, isnan(sqrt(-1))",
          "CAST('Infinity' AS f64), -0.0, false, true"}});
}

TEST(Expressions, NullBehavesAsInSql) {
  Check(
      {{"Absent?.v + 1, Absent?.v IS NULL, coalesce(Absent?.v, 3), has(Absent)",
        "NULL, true, 3, false"},
       {"NULL AND false, NULL AND true, NULL OR true, NULL OR false, NOT NULL, NULL = NULL",
        "false, NULL, true, NULL, NULL, NULL"},
       {"1 IN (1, NULL), 2 IN (1, NULL), 2 NOT IN (1, 3), 2 IN $list", "true, NULL, true, true"},
       {"N.i IN (3,4,5,6,7,8,9,10,11,12,13,14,2), N.i IN (3,4,5,6,7,8,9,10,11,12,13,14,NULL)",
        "true, NULL"},
       {"least(2, NULL, 1), greatest(NULL, NULL), nullif(1, 1), concat('a', NULL, 1), 'a' || NULL",
        "1, NULL, NULL, 'a1', NULL"},
       {"(SELECT Absent.v), EXISTS (SELECT id WITH Absent), 2 IN (SELECT N.i)",
        "NULL, false, true"}});
}

TEST(Expressions, IsComparesNullsAsValues) {
  Check({{"NULL IS TRUE, true IS NOT FALSE, 1 IS DISTINCT FROM NULL, NULL IS NOT DISTINCT FROM "
          "Absent?.v /* a /* b */ c */",
          "false, true, true, true"},
         {"count(*) FILTER (WHERE N.i > 5), sum(N.i) FILTER (WHERE N.i > 1)", "0, 2"}});
}

TEST(Expressions, RoundingToDigitsIsDecimalAndLosesNothingElse) {
  Check(
      {{"round(1.005, 2), round(-0.285, 2), round(P.x, 9), round(1e300, 10), round(1.5, 400), "
        "round(1.5, -400), round(999.5, 0)",
        "1.01, -0.29, 0.1, 1e+300, 1.5, 0.0, 1000.0"},
       {"round(9007199254740993, 0), round(1234567890123456789, -1), round(-15, -1), round(5, -99)",
        "9007199254740993, 1234567890123456790, -20, 0"},
       {"round(9223372036854775807, -1)", "error: overflow"}});
}

TEST(Expressions, RowsThatAreLeftOutRaiseNoErrors) {
  Check(
      {{"CASE WHEN N.i = 2 THEN 0 ELSE 1 / (N.i - 2) END, CASE WHEN N.i = 2 THEN 0 ELSE 1 / 0 END",
        "0, 0"},
       {"N.i != 2 AND 1 / (N.i - 2) > 0, N.i = 2 OR 1 / 0 > 0, coalesce(N.i, 1 / 0)",
        "false, true, 2"},
       {"CASE N.i WHEN 2 THEN 'two' ELSE CAST((SELECT 1 / 0) AS string) END", "'two'"},
       {"1 / 0 WITH Absent", ""},
       {"id WHERE false AND name = CAST(1 / 0 AS string)", ""},
       {"1 / (N.i - 2) WHERE N.i != 2", ""}});
}

TEST(Expressions, ComponentsAndArraysWorkElementByElement) {
  Check(
      {{"D * 2 - D, D = [3, 4], distance(D, [0, 0]), wrap(D, 3)", "3.0, 4.0, true, 5.0, 0.0, 1.0"},
       {"N.slots, N.slots[0], N.slots[N.i], [8, 9, 10][N.i], N.slots + 1",
        "[5, 6, 7], 5, 7, 10, [6, 7, 8]"},
       {"N.slots[N.i + 1]", "error: no element 3"},
       {"N.slots[-1]", "error: no element -1"},
       {"P + D", "error: can't pair fields of f32 and f64"},
       {"P + N.slots", "error: can't pair 2 values with 3"},
       {"1 WHERE P > 1", "error: single values"},
       {"Tag", "error: has(Tag)"}});
}

TEST(Expressions, AnArrowFollowsAnEntityOrGivesNull) {
  Check({{"N.to->N.to->D.x, N.to->name, @me->N.slots[N.i], has(N.to->Tag), N.to = '0v1'",
          "3.0, 'me', 7, false, true"},
         {"@5v1->P.x, @me->Absent.v, @5v1->id, has(@5v1->P)", "NULL, NULL, NULL, false"},
         {"@nobody", "error: no entity named nobody"},
         {"N.i->P.x", "error: must be an entity"}});
}

TEST(Expressions, CastsRoundParseAndRefuse) {
  Check({{"CAST(2.5 AS i32), CAST(' 12 ' AS u8), CAST(P.x AS string), true::i8, '3v4'::entity, "
          "x'6869'::string",
          "3, 12, '0.1', 1, @3v4, 'hi'"},
         {"CAST(256 AS u8)", "error: 256 doesn't fit u8"},
         {"CAST(9223372036854775808.0 AS i64)", "error: doesn't fit i64"},
         {"CAST(0.0 / 0 AS i64)", "error: doesn't fit"},
         {"CAST('12x' AS i32)", "error: '12x' is not a valid i32"},
         {"CAST(x'ff' AS string)", "error: not a valid string"},
         {"1 = 'a'", "error: can't mix i64 and string"}});
}

TEST(Expressions, MathsFunctions) {
  Check({{"floor(-1.5), ceil(1.2), round(2.5), round(3.14159, 2), round(1250, -2), trunc(-1.7), "
          "sign(-3), abs(-2.5)",
          "-2.0, 2.0, 3.0, 3.14, 1300, -1.0, -1, 2.5"},
         {"2 ^ 10, log(1000), log(2, 8), exp(ln(1)), cbrt(27), sin(0), degrees(atan2(1, 1)), "
          "clamp(7, 0, 5), mod(7.5, 2)",
          "1024.0, 3.0, 3.0, 1.0, 3.0, 0.0, 45.0, 5, 1.5"},
         {"wrap(-1.5, 10), wrap(10.0, 10), wrap(-1e-30, 10)", "8.5, 0.0, 0.0"},
         {"exp(709.782712) BETWEEN 1.79769e308 AND 1.797693e308, exp(709.79)",
          "true, CAST('Infinity' AS f64)"},
         {"sqroot(2)", "error: no function named sqroot; did you mean sqrt?"},
         {"sqrt(1, 2)", "error: takes 1 argument, not 2"}});
}

TEST(Expressions, StringFunctionsCountCharacters) {
  Check(
      {{"length('añb'), substr('añbc', 2, 2), left('añb', 2), right('añb', -1), strpos('añb', "
        "'b'), upper('a'), 'it''s'",
        "3, 'ñb', 'añ', 'ñb', 3, 'A', 'it''s'"},
       {"trim('  a '), ltrim('xya', 'yx'), replace('aXbX', 'X', '--'), repeat('ab', 2), "
        "starts_with('ab', 'a')",
        "'a', 'a', 'a--b--', 'abab', true"},
       {R"('añb' LIKE 'a_b', 'abcbd' LIKE '%b_', 'a%' LIKE 'a\%', 'ab' LIKE 'a\%', 'AB' LIKE 'ab', 'AB' ILIKE 'ab')",
        "true, true, true, false, false, true"},
       {"repeat('x', 1000000000000)", "error: longer than"}});
}

TEST(Expressions, MistakesOfSyntaxAreNamed) {
  Check({{"1 +", "error: expected a value, but found the end"},
         {"'open", "error: never closed"},
         {"id FROM P", "error: there is no FROM"},
         {"id WHER true", "error: did you mean WHERE?"},
         {"1 == 1", "error: one = compares"},
         {"slots", "error: did you mean N.slots?"},
         {"1 AS k, 2 AS k ORDER BY k", "error: more than one column is called k"},
         {"12v3", "error: an entity is written @12v3"},
         {"1 < 2 < 3", "error: don't chain"},
         {"$missing", "error: no value was given for $missing"},
         {"P.z", "error: P has no field named z; it has x, y"},
         {"\"text\"", "error: a string takes single quotes"},
         {"dt", "error: first tick"},
         {std::string(100'000, '(') + "1", "error: nested more than"},
         {"1" +
              [] {
                std::string s;
                while (s.size() < 100'000) s += "+1";
                return s;
              }(),
          "error: nested more than"},
         {"1 WITH " + std::string(100'000, '('), "error: nested more than"}});
}

TEST(Expressions, ASignedAndAnUnsignedIntegerCompareExactlyEverywhere) {
  Check({{"N.i - 3 < N.u, N.i - 3 IN (SELECT N.u), N.u IN (SELECT N.i - 3)", "true, false, false"},
         {"N.i - 3 IN (N.u, 0), N.i - 3 BETWEEN -1 AND N.u", "false, true"},
         {"greatest(N.i - 3, N.u), least(N.i - 3, N.u)", "18446744073709551615, -1"},
         {"clamp(N.u, N.i - 3, 7)", "7"}});
}

TEST(Expressions, FunctionsAreFiniteUpToTheLargestFloat) {
  Check({{"round(sinh(710) / 1e308, 3), round(cosh(-710) / 1e308, 3)", "1.117, 1.117"},
         {"round(sinh(-710.47) / 1e308, 3), round(exp(709.782712) / 1e308, 4)", "-1.787, 1.7977"},
         {"cosh(710.48) > 1.7976931348623157e308", "true"}});
}

TEST(Expressions, PostgreSqlsOtherSpellingsWork) {
  Check({{"'5%' LIKE '5!%' ESCAPE '!', '5x' LIKE '5!%' ESCAPE '!', 'a\\b' ILIKE 'A\\B' ESCAPE ''",
          "true, false, true"},
         {"trunc(2.789, 2), trunc(-2.789, 1), trunc(1299, -2), trunc(0.29, 2)",
          "2.78, -2.7, 1200, 0.29"},
         {"substring('añbcd' FROM 2 FOR 2), substring('añbcd' FROM 4), substring('añbcd' FOR 1)",
          "'ñb', 'cd', 'a'"},
         {"'t'::bool, ' NO '::bool, 'on'::bool, '0'::bool", "true, false, true, false"},
         {"'o'::bool", "error: 'o'"},
         {"N.i LIMIT ALL OFFSET 0", "2"}});
}

TEST(Expressions, ThoseThatDifferFromPostgreSqlStayAsTheManualLists) {
  Check({{"sum(N.i) / 4, floor(7) / 2, nullif(1, 2.5) / 2, 2.5::f64::i32", "0, 3, 0, 3"},
         {"16777217 = 16777216::f32, sqrt(-1) IS DISTINCT FROM sqrt(-1)", "true, true"}});
}

TEST(Expressions, AHintForAnotherLanguagesWordHelps) {
  Check({{"percentile_cont(0.5) WITHIN GROUP (ORDER BY P.x)", "error: quantile"},
         {"normalize(P)", "error: did you mean unit?"},
         {"length(P)", "error: norm()"},
         {"rpois(3)", "error: did you mean poisson?"}});
}

}  // namespace
}  // namespace orrery::test

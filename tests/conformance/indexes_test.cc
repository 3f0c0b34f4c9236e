// Indexes, and the constraints UNIQUE and CHECK.

#include "conformance/fixture.h"
#include "support/game.h"

namespace orrery::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

CONFORMANCE_SUITE(ConformanceIndexes);

TYPED_TEST(ConformanceIndexes, ATypedLookUpGivesTheSameWithOrWithoutAnIndex) {
  auto& world = this->host.world;
  EXPECT_EQ(OrThrow(world.template LookUp<&Account::user>(1)), Entity());
  const Entity ann = OrThrow(world.Spawn(Account{-1, 5, "ann"}));
  const Entity bob = OrThrow(world.Spawn(Account{2, 5, "bob"}));
  const Entity link = OrThrow(world.Spawn(Membership{ann, bob}));
  for (const char* script :
       {"",
        "CREATE UNIQUE INDEX by_user ON Account (user); CREATE INDEX by_gold ON Account (gold);"
        "CREATE UNIQUE INDEX by_login ON Account (login); CREATE UNIQUE INDEX once ON Membership "
        "(player, guild)"}) {
    OrThrow(world.Execute(script));
    // Often enough for the quickest way to be taken.
    for (int i = 0; i < 100; ++i)
      ASSERT_EQ(OrThrow(world.template LookUp<&Account::user>(-1)), ann);
    EXPECT_EQ(OrThrow(world.template LookUp<&Account::user>(3)), Entity());
    EXPECT_EQ(OrThrow(world.template LookUp<&Account::login>("bob")), bob);
    EXPECT_EQ(OrThrow(world.template LookUp<&Membership::player, &Membership::guild>(ann, bob)),
              link);
    EXPECT_EQ(OrThrow(world.template LookUp<&Membership::guild, &Membership::player>(bob, ann)),
              link);
    EXPECT_EQ(OrThrow(world.template LookUp<&Membership::player, &Membership::guild>(bob, ann)),
              Entity());
    EXPECT_THAT(OrThrow(world.template LookUpAll<&Account::gold>(5)), ElementsAre(ann, bob));
    EXPECT_FAILS(world.template LookUp<&Account::gold>(5), kInvalidValue, "use LookUpAll");
  }
  OrThrow(world.Set(ann, Account{7, 0, "anna"}));
  OrThrow(world.Destroy(bob));
  EXPECT_EQ(OrThrow(world.template LookUp<&Account::user>(7)), ann);
  for (const int gone : {-1, 2})
    EXPECT_EQ(OrThrow(world.template LookUp<&Account::user>(gone)), Entity());
}

TYPED_TEST(ConformanceIndexes, AUniqueKeyIsRefusedTwiceButTwoRowsMaySwapTheirs) {
  auto& world = this->host.world;
  const Entity ann = OrThrow(world.Spawn(Account{1}));
  const Entity bob = OrThrow(world.Spawn(Account{1}));
  OrThrow(world.SetName(ann, "ann"));
  const char* create = "CREATE UNIQUE INDEX by_user ON Account (user)";
  const char* refusal =
      "the index by_user is UNIQUE, but entities 0v1 (ann) and 1v1 would both have Account.user = "
      "1";
  EXPECT_FAILS(world.Execute(create), kConstraintViolated, refusal);
  OrThrow(world.Set(bob, Account{2}));
  OrThrow(world.Execute(create));
  const std::uint64_t hash = OrThrow(world.Hash());
  EXPECT_FAILS(world.Set(bob, Account{1}), kConstraintViolated, refusal);
  EXPECT_FAILS(world.Spawn(Account{2}), kConstraintViolated, "by_user");
  EXPECT_FAILS(world.Execute("SPAWN 3000 OF Account {user: 1}"), kConstraintViolated,
               "and 2999 more would all");
  EXPECT_EQ(OrThrow(world.Hash()), hash);

  OrThrow(world.Execute("UPDATE Account.user = 3 - Account.user"));
  EXPECT_EQ(Rows(world, "SELECT name WHERE Account.user = 2"), "'ann'");
  Batch swap;
  swap.Set(ann, Account{1});
  swap.Set(bob, Account{2});
  OrThrow(world.Apply(swap));
  OrThrow(
      world.Execute("DROP INDEX by_user; UPDATE Account.user = 0; DROP INDEX IF EXISTS by_user"));
  EXPECT_FAILS(world.Execute("DROP INDEX by_user"), kInvalidRequest, "no index named by_user");
}

TYPED_TEST(ConformanceIndexes, ZerosAreOneKeyAndSoAreNaNsButNullIsNone) {
  auto& world = this->host.world;
  OrThrow(world.Execute(R"(
      CREATE COMPONENT F (x f32); CREATE UNIQUE INDEX by_x ON F (x);
      CREATE COMPONENT E (to entity, n u8); CREATE UNIQUE INDEX by_to ON E (to, n);
      SPAWN F {x: -0.0}; SPAWN F {x: 0.0 / 0}; SPAWN F {x: 0.1}; SPAWN 2 OF E)"));
  EXPECT_FAILS(world.Execute("SPAWN F {x: 0}"), kConstraintViolated, "by_x");
  EXPECT_FAILS(world.Execute("SPAWN F {x: -sqrt(-1)}"), kConstraintViolated, "F.x = ");
  EXPECT_EQ(Rows(world, "SELECT id WHERE F.x IN (0, 0.0 / 0, NULL)"), "@0v1");
  EXPECT_EQ(Rows(world, "SELECT id WHERE F.x = 0.1"), "@2v1");
  EXPECT_EQ(Rows(world, "SELECT id WHERE F.x = 0.1::f64"), "");
  EXPECT_EQ(Rows(world, "SELECT id WHERE E.to = NULL AND E.n = 0"), "");
  EXPECT_EQ(Rows(world, "SELECT id WHERE E.to = @0v1 AND E.n = 256"), "");
}

TYPED_TEST(ConformanceIndexes, ACheckHoldsAtTheEndOfACommitAndAfterEachSystem) {
  auto& world = this->host.world;
  const Entity ann = OrThrow(world.Spawn(Account{1, -5}));
  const char* add = "ALTER COMPONENT Account ADD CONSTRAINT solvent CHECK (Account.gold >= $least)";
  const char* refusal =
      "the constraint solvent is CHECK (Account.gold >= 0), but entity 0v1 would have Account.gold "
      "= -5";
  EXPECT_FAILS(world.Execute(add, {{"least", 0}}), kConstraintViolated, refusal);
  OrThrow(world.Set(ann, Account{1, 3}));
  OrThrow(world.Execute(add, {{"least", 0}}));
  EXPECT_FAILS(world.Set(ann, Account{1, -5}), kConstraintViolated, refusal);
  EXPECT_FAILS(world.SpawnMany(std::vector<Account>(2, {0, -1})), kConstraintViolated, "solvent");
  OrThrow(
      world.Execute("UPDATE Account.gold = -5; UPDATE Account.gold = 1; SPAWN Account {gold: -1}; "
                    "DESTROY WHERE Account.gold < 0"));
  OrThrow(
      world.Execute("CREATE SYSTEM borrow { UPDATE Account.gold = -5 }; CREATE SYSTEM repay { "
                    "UPDATE Account.gold = 9 }"));
  EXPECT_FAILS(world.Tick(1), kConstraintViolated, "system borrow failed: the constraint solvent");
  EXPECT_EQ(Rows(world, "SELECT Account.gold, tick"), "1, 0");
  OrThrow(world.Execute("ALTER COMPONENT Account DROP CONSTRAINT solvent"));
  OrThrow(world.Tick(1));
}

TYPED_TEST(ConformanceIndexes, ACheckReadsOnlyItsOwnComponentAndNullPasses) {
  auto& world = this->host.world;
  OrThrow(
      world.Execute("CREATE COMPONENT A (n i32, v i32[2], to entity) ISOTOPE; CREATE COMPONENT B "
                    "(n i32); CREATE RESOURCE R (n i32)"));
  const auto add = [&](const std::string& condition) {
    return world.Execute("ALTER COMPONENT A ADD CONSTRAINT c CHECK (" + condition + ")");
  };
  for (const char* foreign :
       {"B.n > 0", "R.n > 0", "A.to->B.n > 0", "tick > 0", "id != A.to", "random() < 2",
        "exponential(1) < 9", "poisson(2) >= 0", "has(A)", "(SELECT 1) = 1", "A.to != @x",
        "A.to != @9v1", "A[1].n > 0", "A.to IN ancestors(A.to, A.to)"})
    EXPECT_FAILS(add(foreign), kInvalidStatement, "reads only the fields of its own component")
        << foreign;
  EXPECT_FAILS(add("n > 0"), kInvalidStatement, "did you mean A.n?");
  EXPECT_FAILS(world.Execute("CREATE COMPONENT C (n i32 CHECK (n > 0))"), kSyntax,
               "ADD CONSTRAINT");
  EXPECT_FAILS(world.Execute("ALTER COMPONENT B ADD CONSTRAINT u UNIQUE (n)"), kSyntax,
               "CREATE UNIQUE INDEX");
  EXPECT_FAILS(add("A.n"), kInvalidStatement, "must be a bool");
  OrThrow(add("A.to != A.to AND A.v[A.n] < 5"));
  OrThrow(world.Execute("SPAWN A[1] {n: 1, v: [7, 4]}"));
  EXPECT_FAILS(world.Execute("SPAWN A[2] {v: [7, 4]}"), kConstraintViolated, "A[2].v = [7, 4]");
  EXPECT_FAILS(world.Execute("UPDATE A[1].n = 2"), kConstraintViolated, "there is no element 2");
}

TYPED_TEST(ConformanceIndexes, OnlyATypeWithAnIndexOrACheckRefusesMutablePointers) {
  auto& world = this->host.world;
  OrThrow(world.Spawn(Account{}, Health{}, Position{}));
  OrThrow(
      world.Execute("CREATE INDEX i ON Account (user); ALTER COMPONENT Health ADD CONSTRAINT c "
                    "CHECK (Health.points > 0)"));
  const absl::Status keyed = world.Each([](Account& account) { account.user = 5; });
  const absl::Status checked = world.Each([](Health& health) { health.points = 0; });
  if constexpr (std::is_same_v<decltype(world), World&>) {
    EXPECT_FAILS(keyed, kInvalidRequest, "Account has an index");
    EXPECT_FAILS(checked, kInvalidRequest, "Health has a CHECK");
  } else {  // A remote Each writes by Set.
    OrThrow(keyed);
    EXPECT_TRUE(OrThrow(world.template LookUp<&Account::user>(5)));
    EXPECT_FAILS(checked, kConstraintViolated, "Health.points = 0");
  }
  OrThrow(world.Each([](Position& p, const Account&, const Health& h) { p.x = h.points; }));
  OrThrow(world.Execute("DROP INDEX i"));
  OrThrow(world.Each([](Account& account, const Position& p) { account.gold = p.x; }));
  EXPECT_EQ(Rows(world, "SELECT Account.gold"), "100");
}

TYPED_TEST(ConformanceIndexes, ASchemaDeclaresThemAndStatsAndExplainShowThem) {
  auto& world = this->host.world;
  const Schema schema{.name = "Cell",
                      .fields = {{"at", {ScalarType::kI16, 2}}, {"heat", {ScalarType::kF32}}},
                      .indexes = {{"by_place", {"at"}, true}, {"by_heat", {"heat"}}},
                      .checks = {{"warm", "Cell.heat >= 0"}}};
  OrThrow(world.Register(schema));
  OrThrow(world.Register(schema));
  EXPECT_EQ(OrThrow(world.Describe("Cell")).schema, schema);
  OrThrow(world.Execute("SPAWN 6 OF Cell {at: [index % 3, index / 3], heat: index % 2}"));
  const ComponentStats stats = OrThrow(world.Stats()).components.at(0);
  EXPECT_THAT(stats.checks, ElementsAre("warm"));
  EXPECT_THAT(stats.indexes,
              ElementsAre(testing::FieldsAre("by_place", true, 6, 6, testing::Gt(0)),
                          testing::FieldsAre("by_heat", false, 6, 2, testing::Gt(0))));
  EXPECT_THAT(Rows(world, "EXPLAIN SELECT id WHERE Cell.heat = 1 AND Cell.at = [2, 1]"),
              HasSubstr("look-up by unique index by_place"));
  EXPECT_THAT(
      Rows(world, "EXPLAIN SELECT (SELECT count(*) WHERE Cell.heat = outer.Cell.heat)"),
      AllOf(HasSubstr("look-up in index by_heat"), HasSubstr("by Cell.heat = outer.Cell.heat")));

  Schema other{.name = "Other", .fields = schema.fields, .indexes = {schema.indexes[0]}};
  EXPECT_FAILS(world.Register(other), kAlreadyExists, "already an index named by_place, on Cell");
  other.indexes = {};
  other.checks = {{"c", "true; RESET"}};
  EXPECT_FAILS(world.Register(other), kSyntax, "the end of the expression");
  EXPECT_FAILS(world.Execute("CREATE INDEX i ON Cell (haet)"), kUnknownField, "did you mean heat?");
  EXPECT_FAILS(world.Execute("CREATE INDEX i ON Cell (heat, heat)"), kInvalidValue, "twice");
  OrThrow(
      world.Execute("CREATE INDEX IF NOT EXISTS by_heat ON Cell (heat); DROP COMPONENT Cell;"
                    "CREATE COMPONENT Cell (heat i8); CREATE INDEX by_heat ON Cell (heat)"));
}

}  // namespace
}  // namespace orrery::test

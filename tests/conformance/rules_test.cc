// Kinds, refs and finalizers.

#include "conformance/fixture.h"
#include "support/farm.h"

namespace orrery::test {
namespace {

using testing::ElementsAre;

CONFORMANCE_SUITE(ConformanceRules);

TYPED_TEST(ConformanceRules, AKindIsFixedAtSpawnAndStoredApart) {
  auto& world = this->host.world;
  const Ref<Sheep> dolly = OrThrow(world.Spawn(Sheep{}, Position{50, 0}));
  const Ref<Sheep> given = OrThrow(world.Spawn(Sheep{}, Position{50, 0}, Energy{1}));
  const Entity stray = OrThrow(world.Spawn(Position{}, Energy{}, Frozen{}));
  EXPECT_EQ(OrThrow(world.template Get<Energy>(dolly)).value, 5);
  EXPECT_EQ(OrThrow(world.template Get<Energy>(given)).value, 1);
  OrThrow(world.Add(dolly, Burning{}));
  const Entity plain = dolly;
  EXPECT_FAILS(world.Add(plain, Frozen{}), kKindMismatch, "can't have Frozen");
  EXPECT_FAILS(world.template Remove<Energy>(plain), kKindMismatch,
               "which the kind Sheep requires");
  EXPECT_FAILS(world.template Remove<Sheep>(plain), kKindMismatch, "fixed at spawn");
  EXPECT_FAILS(world.Add(stray, Sheep{}), kKindMismatch, "fixed at spawn");
  EXPECT_FAILS(world.Execute("SPAWN Sheep"), kKindMismatch, "requires Position");
  EXPECT_FAILS(world.template As<Sheep>(stray), kKindMismatch, "not of kind Sheep");
  EXPECT_EQ(OrThrow(world.template As<Sheep>(plain)), dolly);
  std::vector<Ref<Sheep>> flock;
  OrThrow(world.Each([&](Ref<Sheep> sheep, const Position&) { flock.push_back(sheep); }));
  EXPECT_THAT(flock, ElementsAre(dolly, given));
  EXPECT_EQ(OrThrow(world.Stats()).kinds.at(0).entities, 2);
  EXPECT_EQ(OrThrow(world.Describe()).kinds.at(0).schema, SchemaOf<Sheep>());
}

TYPED_TEST(ConformanceRules, InitializersRunAfterWhatTheyReadAndACycleIsRefused) {
  auto& world = this->host.world;
  OrThrow(
      world.Execute("CREATE COMPONENT A (n i8); CREATE COMPONENT B (n i8) STORAGE sparse; CREATE "
                    "COMPONENT C (n i8 = 1)"));
  EXPECT_FAILS(world.Execute("CREATE KIND K (AUTO C {n: A.n}, AUTO A {n: B.n}, AUTO B {n: A.n})"),
               kInvalidValue, "a cycle: ");
  EXPECT_FAILS(world.Execute("CREATE KIND K (AUTO A {n: A.n})"), kInvalidValue, "A reads A");
  EXPECT_FAILS(world.Execute("CREATE KIND K (AUTO A {n: B.n})"), kKindMismatch,
               "B is not in the kind");
  EXPECT_FAILS(world.Execute("CREATE KIND K (OPTIONAL B, AUTO A {n: B.n})"), kKindMismatch,
               "read it with ?");
  OrThrow(world.Execute("CREATE KIND K (AUTO A {n: B.n * $by}, AUTO B {n: C.n + 1}, AUTO C)",
                        {{"by", 10}}));
  EXPECT_EQ(
      Rows(world, "SPAWN K; SPAWN K, B {n: 5}; SPAWN 2 OF K, C {n: index + 2}; SELECT A, B, C"),
      "20, 2, 1 | 50, 5, 1 | 30, 3, 2 | 40, 4, 3");
  EXPECT_FAILS(world.Execute("SPAWN K, C {n: 100}"), kInvalidValue, "in the initializer of K's A");
  EXPECT_FAILS(world.Execute("ALTER COMPONENT C RENAME n TO m"), kInUse,
               "the kind K would no longer work");
  EXPECT_FAILS(world.Execute("DROP COMPONENT C"), kInUse, "in the kind K");
  EXPECT_EQ(OrThrow(world.Count()), 4);
}

TYPED_TEST(ConformanceRules, AlterKindReachesTheLivingEntities) {
  auto& world = this->host.world;
  const Entity dolly = OrThrow(world.Spawn(Sheep{}, Position{50, 0}));
  OrThrow(
      world.Execute("CREATE COMPONENT Wool (kg f32 = 3); CREATE COMPONENT Age (years f32); CREATE "
                    "COMPONENT Shorn;"
                    "ALTER KIND Sheep ADD Wool; ALTER KIND Sheep ADD AUTO Age {years: Wool.kg * 2};"
                    "ALTER KIND Sheep ADD OPTIONAL Shorn; ADD Shorn"));
  EXPECT_EQ(Rows(world, "SELECT Wool, Age, has(Shorn)"), "3.0, 6.0, true");
  EXPECT_FAILS(world.Spawn(Sheep{}, Position{}), kKindMismatch, "requires Wool");
  EXPECT_FAILS(world.Execute("ALTER KIND Sheep DROP Wool"), kKindMismatch,
               "Wool is not in the kind");
  EXPECT_EQ(Rows(world, "ALTER KIND Sheep DROP Age; SELECT has(Age)"), "false");
  EXPECT_FAILS(world.Execute("DROP KIND Sheep"), kInUse, "Prey.sheep is a ref<Sheep>");
  EXPECT_TRUE(OrThrow(world.IsAlive(dolly)));
  EXPECT_EQ(Rows(world,
                 "CREATE KIND Bare (Wool); SPAWN Bare, Wool; DROP KIND Bare; REMOVE Wool WITHOUT "
                 "Sheep; SELECT count(*)"),
            "2");
}

TYPED_TEST(ConformanceRules, RestrictNamesTheHoldersUnlessTheyGoInTheSameBatch) {
  auto& world = this->host.world;
  const Entity king = OrThrow(world.Spawn());
  const Entity castle = OrThrow(world.Spawn(Owner{king}));
  OrThrow(world.SetName(castle, "castle"));
  EXPECT_FAILS(world.Destroy(king), kInUse,
               "can't destroy entity 0v1, which is the target of Owner.entity of 1v1 (castle)");
  Batch usurp;
  usurp.Destroy(king);
  usurp.Spawn(Owner{castle});
  EXPECT_FAILS(world.Apply(usurp), kInUse, "castle");
  usurp.DryRun();
  EXPECT_FAILS(world.Apply(usurp), kInUse, "castle");
  EXPECT_FAILS(
      world.Execute("CREATE COMPONENT F (x f32); ADD F; DESTROY WITHOUT Owner; UPDATE F = F + 1"),
      kInUse, "castle");
  Batch both;
  both.Destroy(king);
  both.Destroy(castle);
  OrThrow(world.Apply(both));
  EXPECT_FAILS(world.Spawn(Owner{king}), kEntityNotFound,
               "Owner.entity is a ref, but entity 0v1 was destroyed");
}

TYPED_TEST(ConformanceRules, ClearNullsTheFieldAndARefChecksItsTargetsKind) {
  auto& world = this->host.world;
  const Ref<Sheep> dolly = OrThrow(world.Spawn(Sheep{}, Position{}));
  const Entity wolf = OrThrow(world.Spawn(Prey{dolly}));
  OrThrow(world.Execute(
      "CREATE RESOURCE Best (pair ref<Sheep>[2] ON DESTROY CLEAR); UPDATE Best.pair[1] = @0v1"));
  EXPECT_FAILS(world.Set(wolf, Prey{Ref<Sheep>(wolf)}), kKindMismatch,
               "Prey.sheep is a ref<Sheep>, but entity 1v1 has no kind");
  EXPECT_FAILS(world.Execute("UPDATE Prey.sheep = id"), kKindMismatch, "has no kind");
  EXPECT_FAILS(world.Execute("CREATE COMPONENT Bad (to ref<Sheap>)"), kUnknownComponent,
               "did you mean Sheep?");
  EXPECT_FAILS(world.Each([](Prey&) {}), kInvalidRequest, "no mutable pointer");
  OrThrow(world.Destroy(dolly));
  EXPECT_EQ(Rows(world, "SELECT Prey.sheep, Best.pair[1]"), "NULL, NULL");
}

TYPED_TEST(ConformanceRules, ACascadeTakesDescendantsAndCyclesAndHoldersAreLookedUp) {
  auto& world = this->host.world;
  Batch batch;
  const Entity root = batch.Spawn(Child{});
  const Entity left = batch.Spawn(Child{root});
  batch.Spawn(Child{root}, Owner{left});
  const Entity leaf = batch.Spawn(Child{left});
  batch.Set(root, Child{leaf});
  batch.Spawn(Position{});
  const std::vector<Entity> e = OrThrow(world.Apply(batch)).spawned;
  EXPECT_THAT(OrThrow(world.Entities(RefersTo<Child>(e[0]))), ElementsAre(e[1], e[2]));
  EXPECT_THAT(OrThrow(world.Entities(RefersTo(e[1]))), ElementsAre(e[3], e[2]));
  EXPECT_EQ(Rows(world, "SELECT id WHERE Child.parent IN (@1v1, @3v1)"), "@0v1 | @3v1");
  EXPECT_EQ(OrThrow(world.Stats()).components.at(0).references, 4);
  EXPECT_FAILS(world.Execute("DESTROY WHERE id = @1v1; REQUIRE false"), kRequireFailed, "");
  Batch ends;
  ends.Destroy(e[1]);
  ends.Destroy(e[3]);
  OrThrow(world.Apply(ends));
  EXPECT_THAT(OrThrow(world.Entities()), ElementsAre(e[4]));
}

TYPED_TEST(ConformanceRules, AFieldBecomesARefOnlyIfNoValueDangles) {
  auto& world = this->host.world;
  OrThrow(world.Execute(
      "CREATE COMPONENT Link (to entity); SPAWN; SPAWN Link {to: @0v1}; SPAWN Link {to: @9v1}"));
  EXPECT_FAILS(world.Execute("ALTER COMPONENT Link CHANGE to ref"), kEntityNotFound, "9v1");
  EXPECT_EQ(
      Rows(world,
           "DESTROY WHERE Link.to = @9v1; ALTER COMPONENT Link CHANGE to ref ON DESTROY CASCADE;"
           "DESTROY WITHOUT Link; SELECT count(*)"),
      "0");
}

TYPED_TEST(ConformanceRules, AnEntityWithFinalizersGoesWithTheLastOfThem) {
  auto& world = this->host.world;
  const Entity parent = OrThrow(world.Spawn());
  const Entity file = OrThrow(world.Spawn(Unsaved{}, Position{1, 2}, Child{parent}));
  const Entity part = OrThrow(world.Spawn(Child{file}));
  OrThrow(world.Execute("CREATE COMPONENT Open FINALIZER STORAGE sparse; ADD Open WITH Unsaved"));
  OrThrow(world.Destroy(parent));
  OrThrow(world.Destroy(file));
  EXPECT_EQ(Rows(world, "SELECT Position, Child.parent WITH Terminating"), "1.0, 2.0, NULL");
  EXPECT_EQ(OrThrow(world.Stats()).entities.terminating, 1);
  EXPECT_FAILS(world.template Remove<Terminating>(file), kInvalidRequest, "built in");
  EXPECT_FAILS(world.Add(part, Terminating{}), kInvalidRequest, "built in");
  OrThrow(world.template Remove<Unsaved>(file));
  EXPECT_FAILS(world.Execute("REMOVE Open; REQUIRE false"), kRequireFailed, "");
  EXPECT_TRUE(OrThrow(world.template Has<Terminating>(file)));
  EXPECT_EQ(Rows(world, "REMOVE Open; SELECT count(*)"), "0");
}

}  // namespace
}  // namespace orrery::test

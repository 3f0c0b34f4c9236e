#include <thread>

#include "support/components.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

using testing::ElementsAre;

class Diary final : public System {
 public:
  explicit Diary(std::string& log) : log_(log) {}

  absl::Status Init(World&) override { return Note("init "); }
  absl::Status Update(World& world, double) override {
    return Note(Rows(world, "SELECT Health") + " ");
  }
  void Cleanup(World&) override { log_ += "cleanup "; }

 private:
  absl::Status Note(const std::string& words) {
    log_ += words;
    return absl::OkStatus();
  }

  std::string& log_;
};

Batch Destroying(Entity entity) {
  Batch batch;
  batch.Destroy(entity);
  return batch;
}

TEST(Systems, BothKindsRunInOneOrderAsOneRevision) {
  std::string log;
  {
    World world;
    OrThrow(world.Spawn(Health{1}));
    OrThrow(world.Execute("CREATE SYSTEM first { UPDATE Health.points = Health.points + 1 }"));
    OrThrow(world.AddSystem("diary", std::make_shared<Diary>(log)));
    OrThrow(world.Execute(
        "CREATE SYSTEM last { UPDATE Health.points = Health.points * 10 };"
        "CREATE OR REPLACE SYSTEM first { UPDATE Health.points = Health.points + 2 }"));
    const std::uint64_t revision = world.Revision();
    OrThrow(world.Tick(1));
    OrThrow(world.Tick(1));
    EXPECT_EQ(world.Revision(), revision + 2);
    const std::vector<SystemStats> systems = world.Stats().systems;
    ASSERT_EQ(systems.size(), 3U);
    EXPECT_TRUE(systems[1].native && systems[1].runs == 2 && systems[1].last_seconds > 0);
  }
  EXPECT_EQ(log, "init 3 32 cleanup ");
}

TEST(Systems, OneIsAddedOnceAndRemovalRunsItsCleanup) {
  World world;
  std::string log;
  const auto diary = std::make_shared<Diary>(log);
  const SystemId id = OrThrow(world.AddSystem("a", diary));
  EXPECT_FAILS(world.AddSystem("b", diary), kAlreadyExists, "already added, as a");
  EXPECT_FAILS(world.AddSystem("a", std::make_shared<Diary>(log)), kAlreadyExists, "named a");
  EXPECT_FAILS(world.Execute("CREATE OR REPLACE SYSTEM a {}"), kAlreadyExists, "C++ system");
  OrThrow(world.RemoveSystem(id));
  EXPECT_FAILS(world.RemoveSystem(id), kSystemNotFound, "no such system");
  OrThrow(world.AddSystem("a", diary));
  OrThrow(world.RemoveSystem(*diary));
  EXPECT_EQ(log, "init cleanup init cleanup ");
}

TEST(Systems, ATickWithCppStopsAtAFailureAndKeepsTheWorkBeforeIt) {
  World world;
  OrThrow(world.Spawn(Health{0}));
  OrThrow(world.Execute("CREATE SYSTEM before { UPDATE Health.points = 1 }"));
  OrThrow(world.AddSystem("broken", [](World& w, double) {
    EXPECT_FAILS(w.Tick(1), kLocked, "during a tick");
    OrThrow(w.Named("nobody"));
    return absl::OkStatus();
  }));
  OrThrow(world.Execute("CREATE SYSTEM after { UPDATE Health.points = 2 }"));
  EXPECT_FAILS(world.Tick(1), kEntityNotFound, "system broken failed: no entity named nobody");
  EXPECT_EQ(Rows(world, "SELECT tick, Health"), "0, 1");
  EXPECT_EQ(world.Stats().failure.value().system, "broken");
}

TEST(Systems, AViewFromTheMiddleOfATickIsNoBasisForAConditionalWrite) {
  World world;
  Batch batch;
  OrThrow(world.AddSystem("s", [&](World& w, double) {
    batch.RequireRevision(OrThrow(w.View()).Revision());
    return w.Spawn().status();
  }));
  OrThrow(world.Tick(1));
  EXPECT_FAILS(world.Apply(batch), kConflict, "at revision 1, not 0");
}

TEST(Deferring, AListenerThatThrowsDoesNotHideABatchsResult) {
  World world;
  world.AddListener([](const Event&) { throw std::range_error("mine"); });
  auto outcome = world.Defer(internal::BatchOf([](Batch& batch) { batch.Spawn(); }));
  EXPECT_THROW(world.Flush().IgnoreError(), std::range_error);
  EXPECT_EQ(OrThrow(outcome.get()).spawned.size(), 1U);
}

TEST(Systems, WhatOneUsesCantBeDroppedWithoutIt) {
  World world;
  OrThrow(world.Execute(
      "CREATE COMPONENT P (x f32); CREATE COMPONENT V (x f32); CREATE RESOURCE G (g f32);"
      "CREATE SYSTEM move { UPDATE P = P + V * G.g WHERE id != @later }"));
  for (const char* change : {"DROP COMPONENT V", "DROP RESOURCE G",
                             "ALTER RESOURCE G RENAME g TO h", "ALTER COMPONENT P ADD y f32"}) {
    EXPECT_FAILS(world.Execute(change), kInUse, "system move") << change;
  }
  EXPECT_TRUE(world.Execute("ALTER COMPONENT P ADD y f32; ALTER COMPONENT V ADD y f32").ok());
  EXPECT_TRUE(world.Execute("DROP COMPONENT V; DROP SYSTEM move").ok());
  EXPECT_FAILS(world.Execute("CREATE SYSTEM s { UPDATE P.z = 1 }"), kUnknownField, "in system s");
  EXPECT_FAILS(world.Execute("CREATE SYSTEM s { SELECT 1 }"), kInvalidStatement,
               "a system can have only");
}

TEST(Deferring, ABatchIsAppliedWhenItsSystemEndsAndTellsItsHandles) {
  World world;
  OrThrow(world.Spawn(Health{}));
  std::future<absl::StatusOr<BatchResult>> outcome;
  OrThrow(world.AddSystem("breed", [&](World& w, double) {
    return w.Each([&](Entity e, const Health&) {
      Batch batch;
      batch.Spawn(Parent{e});
      outcome = w.Defer(std::move(batch));
    });
  }));
  OrThrow(world.AddSystem("count", [](World& w, double) {
    EXPECT_EQ(OrThrow(w.Count(With<Parent>())), 1U);
    return absl::OkStatus();
  }));
  OrThrow(world.Tick(1));
  EXPECT_THAT(OrThrow(outcome.get()).spawned, ElementsAre(Entity(1, 1)));
}

TEST(Deferring, ABatchWhoseEntityAnEarlierOneDestroyedFailsCleanlyOrSkips) {
  World world;
  const Entity e = OrThrow(world.Spawn());
  Batch lenient = Destroying(e);
  lenient.SkipDeadEntities();
  std::thread([&] { world.Defer(Destroying(e)); }).join();
  auto strict = world.Defer(Destroying(e));
  auto skipping = world.Defer(lenient);
  EXPECT_TRUE(world.IsAlive(e));
  EXPECT_FAILS(world.Flush(), kEntityNotFound, "0v1");
  EXPECT_FAILS(strict.get(), kEntityNotFound, "0v1");
  EXPECT_EQ(OrThrow(skipping.get()).skipped, 1U);
}

TEST(Listeners, HearEachChangeWithWhatWasAddedAndRemoved) {
  using enum Event::Kind;
  World world;
  const ComponentId health = OrThrow(world.Register<Health>());
  const ComponentId frozen = OrThrow(world.Register<Frozen>());
  std::vector<Event> heard;
  const ListenerId id = world.AddListener([&](const Event& event) { heard.push_back(event); });
  const Entity e = OrThrow(world.Spawn(Health{}));
  OrThrow(world.Set(e, Health{}));
  OrThrow(world.Execute("UPDATE Health.points = 1"));
  OrThrow(world.Exchange<Health>(e, Frozen{}));
  OrThrow(world.Execute("ADD Health; REMOVE Frozen; DESTROY ALL"));
  OrThrow(world.RemoveListener(id));
  OrThrow(world.Spawn());
  EXPECT_THAT(heard,
              ElementsAre(Event{kSpawn, e, {health}}, Event{kSet, e, {}, {}, health},
                          Event{kSet, e, {}, {}, health}, Event{kExchange, e, {frozen}, {health}},
                          Event{kAdd, e, {health}}, Event{kRemove, e, {}, {frozen}},
                          Event{kDestroy, e, {}, {health}}));
}

TEST(Listeners, SeeFinalValuesMayWriteAndHearNothingOfAFailedBatch) {
  World world;
  std::vector<int> seen;
  world.AddListener([&](const Event& event) {
    seen.push_back(OrThrow(world.Get<Health>(event.entity)).points);
    if (event.kind == Event::Kind::kSpawn) OrThrow(world.Add(event.entity, Frozen{}));
  });
  Batch batch;
  batch.Set(batch.Spawn(Health{1}), Health{2});
  Batch failing = batch;
  failing.Destroy(Entity(9, 9));
  EXPECT_FALSE(world.Apply(failing).ok());
  EXPECT_THAT(seen, ElementsAre());
  OrThrow(world.Apply(batch));
  EXPECT_THAT(seen, ElementsAre(2, 2, 2));
}

TEST(Dependents, OneThatAValueHasBrokenHoldsUpOnlyTheChangesThatWouldBreakIt) {
  World world;
  OrThrow(world.Execute(R"(
      CREATE COMPONENT H (v f64[3]); CREATE COMPONENT A (x f64); CREATE RESOURCE R (n i32);
      CREATE KIND K (H, AUTO A {x: H.v[R.n]}); CREATE SYSTEM s { UPDATE H.v[R.n] = 1 };)"));
  OrThrow(world.Execute("UPDATE R.n = -1"));
  EXPECT_EQ(Rows(world, "CREATE COMPONENT Other (x f32); ALTER COMPONENT Other ADD y f32"), "");
  EXPECT_FAILS(world.Execute("DROP RESOURCE R"), kInUse, "the kind K would no longer work");
  EXPECT_FAILS(world.Execute("DROP KIND K; DROP RESOURCE R"), kInUse, "system s would no longer");
  EXPECT_FAILS(world.Execute("CREATE COMPONENT New (x f32); CREATE SYSTEM t { UPDATE New.x = 1 };"
                             "DROP COMPONENT New"),
               kInUse, "system t would no longer");
}

}  // namespace
}  // namespace orrery::test

#include <sstream>

#include "support/busy_world.h"
#include "support/farm.h"
#include "support/rows.h"
#include "world/engine.h"

namespace orrery::test {
namespace {

World BusyWorld() {
  World world({.seed = 5});
  OrThrow(world.Execute(kBusyWorld, {{"births", 0.2}}));
  for (int i = 0; i < 8; ++i) OrThrow(world.Tick(0.25));
  return world;
}

std::string Saved(const Reader& world) {
  std::ostringstream out;
  OrThrow(world.Save(out));
  return out.str();
}

absl::StatusOr<World> Loaded(const std::string& bytes) {
  std::istringstream in(bytes);
  return World::Load(in);
}

void ExpectToGoOnAlike(World& a, World& b) {
  for (int tick = 0; tick < 10; ++tick) {
    ASSERT_EQ(internal::Engine::Of(b).state().FindInconsistency(), "");
    const char* everything =
        "SELECT *, changed(P, 4), added(P, 6), removed(P, 0), random(), tick, dt, R";
    ASSERT_EQ(Rows(a, everything), Rows(b, everything));
    ASSERT_EQ(std::pair(a.Hash(), a.Revision()), std::pair(b.Hash(), b.Revision()));
    const ComponentId p = OrThrow(a.Describe("P")).id;
    ASSERT_EQ(OrThrow(a.Changes(p, 3)).removed, OrThrow(b.Changes(p, 3)).removed);
    OrThrow(a.Tick(0.5));
    OrThrow(b.Tick(0.5));
  }
  EXPECT_GT(OrThrow(a.Count()), 10);
}

TEST(Snapshot, ALoadedWorldGoesOnAsIfItHadNeverStopped) {
  World original = BusyWorld();
  World loaded = OrThrow(Loaded(Saved(OrThrow(original.View()))));
  EXPECT_EQ(Saved(loaded), Saved(original));
  EXPECT_EQ(loaded.Describe().components, original.Describe().components);
  EXPECT_EQ(loaded.Describe().kinds, original.Describe().kinds);
  EXPECT_EQ(loaded.Describe().systems, original.Describe().systems);
  ExpectToGoOnAlike(original, loaded);
}

// The file must never be made anew: it stands for what users have on their disks.
TEST(Snapshot, OneOfFormatVersion1StillLoads) {
  World original = BusyWorld();
  World loaded = OrThrow(Loaded(ReadFile(ORRERY_SOURCE_DIR "/tests/formats/1/busy.orrery")));
  ExpectToGoOnAlike(original, loaded);
}

TEST(Snapshot, ItHasTheOldestFormatThatHoldsItsWorld) {
  constexpr std::size_t kVersionAt = 8;
  World world;
  OrThrow(
      world.Execute("CREATE COMPONENT A (n i32); CREATE COMPONENT B (n i32);"
                    "CREATE KIND One (A, AUTO B {n: A.n})"));
  EXPECT_EQ(Saved(world).at(kVersionAt), 1);
  OrThrow(world.Execute("CREATE KIND Two (AUTO B {n: A.n}, AUTO A {n: 1})"));
  EXPECT_EQ(Saved(world).at(kVersionAt), 2);
}

TEST(Snapshot, WhatTheFirstReleaseCouldNotReadNeedsFormat2) {
  constexpr std::size_t kVersionAt = 8;
  const auto format_with = [](const std::string& statement) {
    World world;
    OrThrow(world.Execute("CREATE COMPONENT A (n f64); CREATE SYSTEM s { " + statement + " }"));
    return Saved(world).at(kVersionAt);
  };
  EXPECT_EQ(format_with("UPDATE A.n = A.n + normal()"), 1);
  for (const char* statement :
       {"UPDATE A.n += 1", "LET $n = 1", "SPAWN A = [1]", "UPDATE A.n = 1 & 2",
        "UPDATE A.n = (SELECT median(A.n))", "UPDATE A.n = poisson(1)", "UPDATE A.n = norm(A)",
        "UPDATE A.n = year(DATE '2024-01-01')", "UPDATE A.n = trunc(A.n, 1)"})
    EXPECT_EQ(format_with(statement), 2) << statement;
}

TEST(Snapshot, SoDoesTheTimeThatNowMustNotFallBelow) {
  World world;
  OrThrow(world.Execute("CREATE COMPONENT A (n i64); SPAWN A {n: now()}"));
  EXPECT_EQ(Saved(world).at(8), 2);
}

TEST(Snapshot, AForkFromInsideATickThatEmittedLoadsAndHasThoseEventsBehindIt) {
  World world;
  OrThrow(world.Execute("CREATE EVENT E; CREATE SYSTEM emit { EMIT E }"));
  std::optional<World> fork;
  OrThrow(world.AddSystem("fork", [&](World& ticking, double /*dt*/) {
    fork = OrThrow(ticking.Fork());
    return absl::OkStatus();
  }));
  OrThrow(world.Tick(1));
  World loaded = OrThrow(Loaded(Saved(fork.value())));
  EXPECT_EQ(Rows(loaded, "SELECT count(*) WITH E"), "1");
  EXPECT_EQ(Rows(loaded, "SPAWN; SELECT count(*) WITH E"), "0");
}

TEST(Snapshot, AForkFromInsideATickSeesEachLaterChangeOnce) {
  World world;
  OrThrow(world.Execute(R"(CREATE COMPONENT E (v i32) TRACKED; CREATE RESOURCE Seen (n i64);
      SPAWN 3 OF E; CREATE SYSTEM see { UPDATE Seen.n += (SELECT count(*) WHERE changed(E)) })"));
  std::optional<World> fork;
  OrThrow(world.AddSystem("fork", [&](World& ticking, double /*dt*/) {
    fork = OrThrow(ticking.Fork());
    return absl::OkStatus();
  }));
  OrThrow(world.Tick(1));
  World loaded = OrThrow(Loaded(Saved(fork.value())));
  for (World* each : {&fork.value(), &loaded}) {
    OrThrow(each->Execute("UPDATE Seen.n = 0; UPDATE E.v = 7"));
    for (int tick = 0; tick < 2; ++tick) OrThrow(each->Tick(1));
    EXPECT_EQ(Rows(*each, "SELECT Seen.n"), "3");
  }
}

struct Gapped {
  std::uint8_t small;
  std::uint64_t large;
};
ORRERY_COMPONENT(Gapped, large, small);

TEST(Snapshot, StructsBindByNameInAnyOrderAndPaddingIsNotSaved) {
  std::string saved[2];
  for (const int filler : {0, 1}) {
    World world;
    OrThrow(world.SpawnMany(std::vector<Position>(9000, {1, 2}), std::vector<Label>(9000, {"x"})));
    Gapped* gapped = world.FindMutable<Gapped>(OrThrow(world.Spawn(Gapped{}, Velocity{3, 4})));
    std::memset(gapped, filler, sizeof(Gapped));
    gapped->small = 5;
    gapped->large = 6;
    saved[filler] = Saved(world);
  }
  EXPECT_EQ(saved[0], saved[1]);
  std::istringstream both(saved[0] + saved[1] + "rest");
  OrThrow(World::Load(both));
  const World world = OrThrow(World::Load(both));
  EXPECT_EQ(both.get(), 'r');
  EXPECT_EQ(OrThrow(world.Get<Velocity>(Entity(9000, 1))), (Velocity{3, 4}));
  EXPECT_EQ(OrThrow(world.Get<Gapped>(Entity(9000, 1))).large, 6);
  EXPECT_EQ(OrThrow(world.Get<Position>(Entity(8999, 1))), (Position{1, 2}));
}

TEST(Snapshot, WhatCouldNotBeLoadedIsNotSaved) {
  struct Secret {
    int* pointer;
  };
  std::ostringstream out;
  World world;
  world.FindMutable<Label>(OrThrow(world.Spawn(Label{})))->text = "\xff";
  EXPECT_FAILS(world.Save(out), kInvalidValue, "Label.text is not UTF-8");
  OrThrow(world.Spawn(Secret{}));
  EXPECT_FAILS(world.Save(out), kInvalidRequest, "Secret has no ORRERY_COMPONENT");
  out.setstate(std::ios::badbit);
  EXPECT_FAILS(World().Save(out), kStorageFailed, "can't write");
}

TEST(Snapshot, ABoolThatASpanLeftAsAnotherByteIsNotSaved) {
  World world;
  OrThrow(world.Execute("CREATE COMPONENT N (b bool); SPAWN N"));
  OrThrow(world.EachSpan(
      {}, {ColumnRequest::Write(OrThrow(world.Describe("N")).id)},
      [](const RowSpans& spans) { spans[0].mutable_data()[spans[0].offset(0)] = std::byte{255}; }));
  std::ostringstream out;
  EXPECT_FAILS(world.Save(out), kInvalidValue, "N.b has a bool that is neither 0 nor 1");
}

TEST(Snapshot, AnyChangedOrMissingByteIsRefused) {
  const std::string sound = Saved(BusyWorld());
  for (std::size_t at = 0; at < sound.size(); ++at) {
    std::string changed = sound;
    changed[at] ^= 4;
    if (at >= 8 && at < 12) {
      EXPECT_FAILS(Loaded(changed), kUnsupportedFormat, "format version");
    } else {
      EXPECT_FAILS(Loaded(changed), kDataLoss, "damaged at offset");
    }
    if (at % 16 == 0 || at + 20 > sound.size()) {
      EXPECT_FAILS(Loaded(sound.substr(0, at)), kDataLoss, "damaged at offset");
    }
  }
}

TEST(Snapshot, ASystemThatCantRunIsLoadedAndFailsItsTickAsBefore) {
  for (const char* index : {"tick", "R.n"}) {
    World world;
    OrThrow(world.Execute(std::string("CREATE COMPONENT H (v f64[3]); CREATE RESOURCE R (n i32);"
                                      "SPAWN 5 OF H; CREATE SYSTEM s { UPDATE H.v[") +
                          index + "] = 1; UPDATE R.n = R.n + 1 }"));
    for (int tick = 0; tick < 3; ++tick) OrThrow(world.Tick(1));
    World loaded = OrThrow(Loaded(Saved(world)));
    EXPECT_EQ(loaded.Hash(), world.Hash());
    EXPECT_FAILS(loaded.Tick(1), kArithmetic, "there is no element 3");
    EXPECT_EQ(loaded.Tick(1), world.Tick(1));
  }
}

TEST(Snapshot, AnInitializerThatCantRunIsLoadedInItsOrder) {
  World world;
  OrThrow(world.Execute(R"(
      CREATE COMPONENT A (x f64); CREATE COMPONENT B (v f64[2]);
      CREATE KIND K (AUTO A {x: B.v[tick] + 1}, AUTO B {v: [10, 20]}))"));
  for (int tick = 0; tick < 2; ++tick) OrThrow(world.Tick(1));
  World loaded = OrThrow(Loaded(Saved(world)));
  EXPECT_FAILS(loaded.Execute("SPAWN K"), kArithmetic, "in the initializer of K's A");
  EXPECT_EQ(Rows(loaded, "RESET; SPAWN K; SELECT A.x"), "11.0");
}

}  // namespace
}  // namespace orrery::test

#include "support/components.h"

#include <bit>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "absl/cleanup/cleanup.h"

#include "support/rows.h"
#include "world/engine.h"

namespace elsewhere {
struct alignas(64) Padded {
  std::int8_t small;
  double large;
  int cache;
};
}  // namespace elsewhere
ORRERY_COMPONENT(elsewhere::Padded, small, large);

namespace orrery::test {
namespace {

using elsewhere::Padded;

// Has no move, and its copies throw once a fuse has burnt down.
struct Fragile {
  static inline int fuse = -1;
  static inline int alive = 0;

  explicit Fragile(int value) : value(value) { ++alive; }
  Fragile(const Fragile& other) : value(other.value) { Burn(), ++alive; }
  Fragile& operator=(const Fragile& other) { return Burn(), value = other.value, *this; }  // NOLINT
  ~Fragile() { --alive; }

  static void Burn() {
    if (fuse-- == 0) throw std::runtime_error("burnt");
  }

  int value;
};

TEST(Components, AnyCopyableTypeWillDoAndIsDestroyedOnce) {
  const auto shared = std::make_shared<int>(7);
  {
    World world;
    const Entity e = OrThrow(world.Spawn(shared, std::vector<int>{1, 2}));
    const View view = OrThrow(world.View());
    OrThrow(world.Add(e, Position{}));
    world.FindMutable<std::vector<int>>(e)->push_back(3);
    EXPECT_EQ(view.Find<std::vector<int>>(e)->size(), 2U);
    EXPECT_EQ(**world.Find<std::shared_ptr<int>>(e), 7);
    EXPECT_EQ(shared.use_count(), 3);
  }
  EXPECT_EQ(shared.use_count(), 1);
}

TEST(Components, AConstructorThatThrowsHalfWayLeavesTheEntityAsItWas) {
  {
    World world;
    std::vector<Entity> all;
    for (int i = 0; i < 3; ++i)
      all.push_back(OrThrow(world.Spawn(Fragile(i), Label{std::string(30, 'x')})));
    const auto observe = [&] {
      std::string seen;
      OrThrow(world.Each([&](Entity e, const Fragile& f, const Label& label, const Position* p) {
        seen += e.ToString() + std::to_string(f.value) + label.text + (p != nullptr ? "p" : "");
      }));
      return seen;
    };
    const std::function<absl::Status()> writes[] = {
        [&] { return world.Add(all[0], Position{}); }, [&] { return world.Destroy(all[2]); },
        [&] {
          return world.SpawnMany(std::vector(3, Fragile(9)), std::vector<Label>(3)).status();
        }};
    for (const auto& write : writes) {
      const std::string before = observe();
      int failures = 0;
      for (;; ++failures) {
        Fragile::fuse = failures;
        try {
          OrThrow(write());
          break;
        } catch (const std::runtime_error&) {
          ASSERT_EQ(observe(), before);
        }
      }
      Fragile::fuse = -1;
      EXPECT_GT(failures, 1);
      EXPECT_NE(observe(), before);
    }
  }
  EXPECT_EQ(Fragile::alive, 0);
}

TEST(Components, RunningOutOfMemoryAnywhereLeavesNoTraceAndDestroyStillWorks) {
  World world;
  const std::vector<Entity> all =
      OrThrow(world.SpawnMany(std::vector<Position>(4096), std::vector<Health>(4096)));
  const View view = OrThrow(world.View());
  const std::uint64_t hash = world.Hash();
  const absl::Cleanup restore = [limit = MemoryLimit()] { SetMemoryLimit(limit); };
  Batch batch;
  batch.Add(all[7], Velocity{});
  batch.Spawn(Position{}, Health{});
  batch.Execute("UPDATE Position.x = 1; SPAWN 9000 OF Health");
  int failures = 0;
  for (;; ++failures) {
    SetMemoryLimit(MemoryInUse() + failures * 4000);
    const absl::Status status = world.Apply(batch).status();
    if (status.ok()) break;
    EXPECT_FAILS(status, kOutOfMemory, "out of memory");
    ASSERT_EQ(internal::Engine::Of(world).state().FindInconsistency(), "");
    ASSERT_EQ(world.Hash(), hash);
  }
  EXPECT_GT(failures, 10);
  const View shares_every_page = OrThrow(world.View());
  SetMemoryLimit(MemoryInUse());
  EXPECT_FAILS(world.Set(all[1], Health{}), kOutOfMemory, "out of memory");
  EXPECT_TRUE(world.Destroy(all[1]).ok());
  EXPECT_TRUE(world.Execute("DESTROY WHERE Position.x = 1").ok());
}

TEST(Components, AWorldThatFillsMemoryCanBeEmptied) {
  World world;
  OrThrow(world.Execute("CREATE COMPONENT Big (a f64[64]); SPAWN 150000 OF Big"));
  const absl::Cleanup restore = [limit = MemoryLimit()] { SetMemoryLimit(limit); };
  SetMemoryLimit(MemoryInUse());
  EXPECT_EQ(Rows(world, "DESTROY WITH Big; SELECT count(*)"), "0");
}

TEST(Components, AnAssignmentThatThrowsHalfWayLeavesTheOldValue) {
  using Pair = std::pair<int, Fragile>;
  World world;
  const Entity e = OrThrow(world.Spawn(Pair(1, Fragile(1))));
  for (int fuse = 0; fuse < 2; ++fuse) {
    const auto set = [&] {
      Pair value(2, Fragile(2));
      Fragile::fuse = fuse + 1;  // The first copy is of the argument.
      return world.Set(e, value);
    };
    EXPECT_THROW(set().IgnoreError(), std::runtime_error);
    EXPECT_EQ(world.Find<Pair>(e)->first, 1);
  }
}

TEST(Components, PaddingAndUnlistedMembersStayOutOfTheHash) {
  const auto hash_with = [](int filler) {
    Padded value;
    std::memset(&value, filler, sizeof(value));
    value.small = 1;
    value.large = 2;
    World world;
    const Entity e = OrThrow(world.SpawnMany(std::span(&value, 1))).front();
    OrThrow(world.Execute("UPDATE Padded.small = 3"));
    EXPECT_EQ(world.Find<Padded>(e)->cache, value.cache);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(world.Find<Padded>(e)) % 64, 0U);
    return world.Hash();
  };
  EXPECT_EQ(hash_with(0), hash_with(0x55));
}

TEST(Components, TheHashIgnoresHistoryAndKindsOfNanButNothingElse) {
  const auto hash_of = [](const char* script) {
    World world;
    OrThrow(world.Execute(script));
    return world.Hash();
  };
  const std::uint64_t plain =
      hash_of("CREATE COMPONENT A (v f32); CREATE COMPONENT B; SPAWN 2 OF A {v: index}, B");
  EXPECT_EQ(hash_of("CREATE COMPONENT Unused; CREATE COMPONENT B; CREATE COMPONENT A (v f32);"
                    "SPAWN B; SPAWN A {v: 1}, B; ADD A"),
            plain);
  EXPECT_NE(hash_of("CREATE COMPONENT A (v f32); CREATE COMPONENT C; SPAWN 2 OF A {v: index}, C"),
            plain);
  EXPECT_NE(
      hash_of("CREATE COMPONENT A (v f32); CREATE COMPONENT B; SPAWN 2 OF A {v: 1 - index}, B"),
      plain);
  EXPECT_NE(hash_of("CREATE COMPONENT A (v f32); CREATE COMPONENT B; SPAWN 2 OF A {v: index}, B "
                    "NAMED 'n' || index"),
            plain);
  World a;
  World b;
  OrThrow(a.Spawn(Position{std::bit_cast<float>(0x7FC00001), 0}));
  OrThrow(b.Spawn(Position{std::bit_cast<float>(0xFFC00002), 0}));
  EXPECT_EQ(a.Hash(), b.Hash());
}

TEST(Components, AWorldHoldsThousandsOfTypes) {
  World world;
  std::string script;
  for (int i = 0; i < 5000; ++i)
    script += absl::StrCat("CREATE COMPONENT C", i, " (v i32); SPAWN C", i, " {v: ", i, "};");
  EXPECT_EQ(Rows(world, script + "SELECT id, C4999.v"), "@4999v1, 4999");
}

TEST(Components, AStructsInitialisersAreItsDefaultsAndItsTypeCantBeAltered) {
  World world;
  OrThrow(world.Register<Health>());
  EXPECT_EQ(Rows(world, "SPAWN Health; SELECT Health"), "100");
  EXPECT_FAILS(world.Execute("ALTER COMPONENT Health ADD more i32"), kInUse, "can't alter Health");
  OrThrow(world.Execute("CREATE COMPONENT Position (x f32, y f32, z f32)"));
  EXPECT_FAILS(world.Register<Position>(), kSchemaMismatch, "lacks the field z");
}

}  // namespace
}  // namespace orrery::test

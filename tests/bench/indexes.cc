// Looking up by key, keeping an index, and walking a hierarchy.

#include <sqlite3.h>

#include <memory>

#include "absl/container/flat_hash_map.h"

#include "bench.h"

namespace orrery::bench {

struct Account {
  std::int64_t user;
  std::int64_t gold;
};
struct Purse {
  std::int64_t user;
  std::int64_t gold;
};
struct Inside {
  AcyclicRef<void, OnDestroy::kCascade> bag;
};
ORRERY_COMPONENT(Account, user, gold);
ORRERY_COMPONENT(Purse, user, gold);
ORRERY_COMPONENT(Inside, bag);

namespace {

// Users' numbers are scattered, as those of an outside service are.
std::int64_t UserOf(std::uint64_t number) {
  return static_cast<std::int64_t>(number * 0x9E3779B97F4A7C15 >> 1);
}

struct Bank {
  explicit Bank(bool indexed) : order(Shuffled(kEntities)) {
    std::vector<Account> accounts;
    for (std::size_t i = 0; i < kEntities; ++i)
      accounts.push_back({UserOf(i), static_cast<std::int64_t>(i)});
    entities = OrThrow(world.SpawnMany(accounts, std::vector<Purse>(kEntities)));
    if (indexed) OrThrow(world.Execute("CREATE UNIQUE INDEX by_user ON Account (user)"));
    for (const std::uint32_t i : order) shuffled.push_back(entities[i]);
  }

  template <class T>
  void SetAll(std::uint64_t first_user) {
    for (std::size_t i = 0; i < kEntities; ++i)
      OrThrow(world.Set(shuffled[i], T{UserOf(first_user + i), 1}));
  }

  World world{{.threads = 1}};
  std::vector<std::uint32_t> order;
  std::vector<Entity> entities;
  std::vector<Entity> shuffled;
};

Times TypedLookUp() {
  const Bank bank(true);
  absl::flat_hash_map<std::int64_t, Entity> map;
  for (std::size_t i = 0; i < kEntities; ++i) map[UserOf(i)] = bank.entities[i];
  std::uint64_t ours = 0;
  std::uint64_t theirs = 0;
  const Times times = Race(
      [&] {
        ours = 0;
        for (const std::uint32_t i : bank.order)
          ours += OrThrow(bank.world.LookUp<&Account::user>(UserOf(i))).bits();
      },
      [&] {
        theirs = 0;
        for (const std::uint32_t i : bank.order) theirs += map.find(UserOf(i))->second.bits();
      });
  Check(ours == theirs);
  return times;
}

constexpr std::size_t kStatements = 200'000;

Times LookUpByStatement() {
  Bank bank(true);
  sqlite3* opened = nullptr;
  Check(sqlite3_open(":memory:", &opened) == SQLITE_OK);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database(opened, sqlite3_close);
  const auto prepare = [&](const char* text) {
    sqlite3_stmt* statement = nullptr;
    Check(sqlite3_prepare_v2(opened, text, -1, &statement, nullptr) == SQLITE_OK);
    return std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>(statement, sqlite3_finalize);
  };
  const auto run = [&](const char* text) {
    Check(sqlite3_exec(opened, text, nullptr, nullptr, nullptr) == SQLITE_OK);
  };
  run("CREATE TABLE account (user INTEGER, gold INTEGER); BEGIN");
  const auto insert = prepare("INSERT INTO account VALUES (?, ?)");
  for (std::size_t i = 0; i < kEntities; ++i) {
    sqlite3_bind_int64(insert.get(), 1, UserOf(i));
    sqlite3_bind_int64(insert.get(), 2, static_cast<std::int64_t>(i));
    Check(sqlite3_step(insert.get()) == SQLITE_DONE && sqlite3_reset(insert.get()) == SQLITE_OK);
  }
  run("COMMIT; CREATE UNIQUE INDEX by_user ON account (user)");
  const auto select = prepare("SELECT gold FROM account WHERE user = ?");

  const auto wanted = std::span(bank.order).first(kStatements);
  Parameters parameters;
  Value& user = parameters["user"];
  return Race(
      [&] {
        for (const std::uint32_t i : wanted) {
          user = UserOf(i);
          const auto results = OrThrow(
              bank.world.Execute("SELECT Account.gold WHERE Account.user = $user", parameters));
          Check(results[0].rows.columns[0].Values<std::int64_t>()[0] == i);
        }
      },
      [&] {
        for (const std::uint32_t i : wanted) {
          sqlite3_bind_int64(select.get(), 1, UserOf(i));
          Check(sqlite3_step(select.get()) == SQLITE_ROW &&
                sqlite3_column_int64(select.get(), 0) == i);
          sqlite3_reset(select.get());
        }
      });
}

// Each Set gives the entity a key that is new.
template <class T>
Times SetAgainstAWorldWithoutAnIndex() {
  Bank indexed(true);
  Bank plain(false);
  std::uint64_t our_round = 0;
  std::uint64_t their_round = 0;
  const Times times = Race([&] { indexed.SetAll<T>(++our_round * kEntities); },
                           [&] { plain.SetAll<T>(++their_round * kEntities); });
  Check(indexed.world.Hash() == plain.world.Hash());
  return times;
}

// A tree of 1,000 under the first entity, scattered among others that are in bags of their own.
class Inventory {
 public:
  explicit Inventory(std::size_t entities) {
    const std::vector<Entity> all = OrThrow(
        world_.SpawnMany(std::vector<Account>(entities, {0, 1}), std::vector<Inside>(entities)));
    const std::vector<std::uint32_t> order = Shuffled(entities);
    for (std::size_t i = 0; i < entities; ++i) {
      const std::size_t first = i - i % (kDescendants + 1);
      if (i > first)
        OrThrow(world_.Set(all[order[i]], Inside{all[order[first + (i - first - 1) / 4]]}));
    }
    parameters_["hero"] = all[order[0]];
  }

  void Weigh() {
    for (int i = 0; i < kRounds; ++i) {
      const auto results = OrThrow(world_.Execute(
          "SELECT sum(Account.gold) WHERE id IN descendants($hero, Inside.bag)", parameters_));
      Check(results[0].rows.columns[0][0] == kDescendants);
    }
  }

  static constexpr int kRounds = 100;

 private:
  static constexpr std::size_t kDescendants = 1000;

  World world_{{.threads = 1}};
  Parameters parameters_;
};

Times Descendants() {
  Inventory large(kEntities);
  Inventory small(kFewEntities);
  return Race([&] { large.Weigh(); }, [&] { small.Weigh(); });
}

}  // namespace

std::vector<Benchmark> IndexBenchmarks() {
  const Unit each = NanosecondsEach(kEntities);
  return {
      {"indexes: LookUp by key", "absl::flat_hash_map", 3, TypedLookUp, each},
      {"indexes: SELECT by key", "SQLite, prepared", 1, LookUpByStatement,
       NanosecondsEach(kStatements)},
      {"indexes: Set of an indexed field", "a plain Set", 4,
       SetAgainstAWorldWithoutAnIndex<Account>, each},
      {"indexes: Set of another type", "a world without", 1, SetAgainstAWorldWithoutAnIndex<Purse>,
       each},
      {"indexes: 1,000 descendants among 1M",
       "among 10,000",
       1.5,
       Descendants,
       {"us", 1e6 / Inventory::kRounds}},
  };
}

}  // namespace orrery::bench

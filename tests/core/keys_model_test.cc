// Random commits on a world with indexes and constraints, checked against a model that finds
// everything by looking at every entity.

#include <map>
#include <random>
#include <set>
#include <sstream>

#include "absl/strings/substitute.h"

#include "support/rows.h"
#include "world/engine.h"

namespace orrery::test {

struct Ticket {
  std::int32_t number;  // Unique, and not negative.
};
struct Seat {
  std::int16_t row;
  std::string mark;
  AcyclicRef<void, OnDestroy::kCascade> behind;
};
ORRERY_COMPONENT(Ticket, number);
ORRERY_COMPONENT(Seat, row, mark, behind);

namespace {

struct KeyModel {
  bool Holds() const {
    std::set<std::int32_t> numbers;
    for (const auto& [entity, ticket] : tickets) {
      if (!numbers.insert(ticket.number).second || (checked && ticket.number < 0)) return false;
    }
    return std::ranges::all_of(
        seats, [&](const auto& seat) { return Above(seat.first).size() <= seats.size(); });
  }

  // Longer than there are seats if it leads into a cycle.
  std::vector<Entity> Above(Entity entity) const {
    std::vector<Entity> above;
    for (auto seat = seats.find(entity);
         seat != seats.end() && seat->second.behind && above.size() <= seats.size();
         seat = seats.find(above.back()))
      above.push_back(seat->second.behind);
    return above;
  }

  void Destroy(Entity entity) {
    if (alive.erase(entity) == 0) return;
    tickets.erase(entity);
    seats.erase(entity);
    for (const auto& [other, seat] : std::map(seats)) {
      if (seat.behind == entity) Destroy(other);
    }
  }

  std::set<Entity> alive;
  std::map<Entity, Ticket> tickets;
  std::map<Entity, Seat> seats;
  bool checked = false;
};

class KeyDriver {
 public:
  explicit KeyDriver(unsigned seed) : random_(seed), many_(seed % 2 == 0 ? 40 : 900) {
    OrThrow(world_.Register<Ticket>());
    OrThrow(world_.Register<Seat>());
    OrThrow(
        world_.Execute("CREATE UNIQUE INDEX by_number ON Ticket (number); CREATE INDEX by_place ON "
                       "Seat (row, mark);"
                       "CREATE INDEX by_row ON Seat (row)"));
  }

  void Step() {
    if (Below(8) == 0) kept_.emplace(OrThrow(world_.View()), model_);
    if (std::ssize(model_.alive) < many_ / 2) Populate();
    Below(10) == 0 ? Redeclare() : Below(2) == 0 ? SetOne() : ApplyBatch();
    Compare(world_, model_);
    if (kept_.has_value()) Compare(kept_->first, kept_->second);
  }

  int refused() const { return refused_; }

 private:
  int Below(int limit) { return static_cast<int>(random_() % limit); }
  Entity Any(const KeyModel& model) {
    return *std::next(model.alive.begin(), Below(static_cast<int>(model.alive.size())));
  }
  Ticket AnyTicket() { return {Below(30) == 0 ? -1 : Below(4 * many_)}; }
  Seat AnySeat(const KeyModel& model) {
    return {static_cast<std::int16_t>(Below(3)), std::string(20 * Below(2), 'x'),
            Below(3) == 0 ? Entity() : Any(model)};
  }

  // The first time it fails at its end, so that a table that grew is rolled back.
  void Populate() {
    const std::string spawn =
        absl::Substitute("SPAWN $0 OF Ticket {number: $1 + index}", many_, next_number_);
    EXPECT_FAILS(world_.Execute(spawn + "; REQUIRE false"), kRequireFailed, "");
    Compare(world_, model_);
    const std::vector<Entity> spawned = OrThrow(world_.Execute(spawn))[0].spawned;
    for (const Entity entity : spawned) {
      model_.alive.insert(entity);
      model_.tickets[entity] = {next_number_++};
    }
    next_number_ += 10'000;
  }

  void Settle(const absl::Status& status, KeyModel next) {
    ASSERT_EQ(ReasonOf(status), next.Holds() ? Reason::kNone : Reason::kConstraintViolated)
        << status;
    status.ok() ? (void)(model_ = std::move(next)) : (void)++refused_;
  }

  void SetOne() {
    for (int i = 0; i < 10; ++i) {
      KeyModel next = model_;
      const Entity entity = Any(next);
      const absl::Status status =
          Below(3) > 0 ? world_.Set(entity, next.tickets[entity] = AnyTicket()).status()
                       : world_.Set(entity, next.seats[entity] = AnySeat(next)).status();
      Settle(status, std::move(next));
    }
  }

  void ApplyBatch() {
    KeyModel next = model_;
    Batch batch;
    for (int steps = 1 + Below(4); steps > 0 && next.alive.size() > 1; --steps) {
      const Entity entity = Any(next);
      const int choice = Below(6);
      if (choice == 0) {
        batch.Destroy(entity);
        next.Destroy(entity);
      } else if (choice == 1 && next.tickets.erase(entity) > 0) {
        batch.Remove<Ticket>(entity);
      } else if (choice == 2) {
        const int flip = Below(4);
        batch.Execute(
            "UPDATE Ticket.number = Ticket.number + 1 - Ticket.number % 2 * 2 WHERE Ticket.number "
            "/ 2 % 4 >= $n AND Ticket.number >= 0",
            {{"n", flip}});
        for (auto& [holder, ticket] : next.tickets)
          ticket.number ^= ticket.number / 2 % 4 >= flip && ticket.number >= 0 ? 1 : 0;
      } else if (choice == 3) {
        batch.Set(entity, next.tickets[entity] = AnyTicket());
      } else {
        const Seat seat = AnySeat(next);
        batch.Set(entity, next.seats[entity] = seat);
      }
    }
    Settle(world_.Apply(batch).status(), std::move(next));
  }

  void Redeclare() {
    KeyModel next = model_;
    const int choice = Below(5);
    std::string script = "SHRINK; REARRANGE WITH Ticket BY -Ticket.number";
    if (choice == 0) {
      next.checked = !next.checked;
      script = next.checked ? "ALTER COMPONENT Ticket ADD CONSTRAINT c CHECK (Ticket.number >= 0)"
                            : "ALTER COMPONENT Ticket DROP CONSTRAINT c";
    } else if (choice == 1) {
      script =
          absl::Substitute("ALTER COMPONENT $0 SET STORAGE $1", Below(2) == 0 ? "Ticket" : "Seat",
                           std::array{"table", "sparse", "indexed"}[Below(3)]);
    } else if (choice == 2) {
      script = "DROP INDEX by_place; CREATE INDEX by_place ON Seat (row, mark)";
    } else if (choice == 3) {
      std::stringstream saved;
      OrThrow(world_.Save(saved));
      world_ = Below(2) == 0 ? OrThrow(World::Load(saved)) : OrThrow(world_.Fork());
    }
    Settle(world_.Execute(script).status(), std::move(next));
  }

  void Compare(const Reader& world, const KeyModel& model) {
    ASSERT_EQ(internal::Engine::Of(world).state().FindInconsistency(), "");
    ASSERT_EQ(OrThrow(world.Count(With<Ticket>())), model.tickets.size());
    for (const auto& [entity, ticket] : model.tickets) {
      if (Below(many_) >= 40) continue;
      ASSERT_EQ(OrThrow(world.LookUp<&Ticket::number>(ticket.number)), entity);
    }
    if (model.alive.empty()) return;
    const Seat sought = AnySeat(model);
    const Entity top = Any(model);
    std::vector<Entity> placed;
    std::vector<Entity> under;
    for (const Entity entity : OrThrow(world.Entities(With<Seat>()))) {
      const Seat& seat = model.seats.at(entity);
      if (seat.row == sought.row && seat.mark == sought.mark) placed.push_back(entity);
      if (std::ranges::count(model.Above(entity), top) > 0) under.push_back(entity);
    }
    ASSERT_EQ(OrThrow(world.LookUpAll<&Seat::row, &Seat::mark>(sought.row, sought.mark)), placed);
    ASSERT_EQ(OrThrow(world.Descendants<&Seat::behind>(top)), under);
    ASSERT_EQ(OrThrow(world.Ancestors<&Seat::behind>(top)), model.Above(top));
  }

  std::mt19937 random_;
  const int many_;
  World world_;
  KeyModel model_;
  std::optional<std::pair<View, KeyModel>> kept_;
  std::int32_t next_number_ = 10'000;
  int refused_ = 0;
};

class KeysModelTest : public testing::TestWithParam<unsigned> {};

TEST_P(KeysModelTest, TheWorldAndItsViewsAgreeWithAMap) {
  KeyDriver driver(GetParam());
  for (int step = 0; step < (GetParam() % 2 == 0 ? 300 : 60) && !HasFailure(); ++step) {
    SCOPED_TRACE(testing::Message() << "seed " << GetParam() << ", step " << step);
    driver.Step();
  }
  EXPECT_GT(driver.refused(), 0);
}

INSTANTIATE_TEST_SUITE_P(Seeds, KeysModelTest, testing::Range(0U, 6U));

// So many entities nearly fill the smallest table, and each has its key changed many times.
TEST(KeysModel, AnIndexStaysTrueWhileItsKeysChangeOverAndOver) {
  World world;
  std::vector<Entity> entities = OrThrow(world.SpawnMany(std::vector<Ticket>(630)));
  OrThrow(world.Execute("CREATE INDEX by_number ON Ticket (number)"));
  std::mt19937 random(1);
  View earlier = OrThrow(world.View());
  for (int step = 1; step <= 30'000; ++step) {
    Entity& entity = entities[random() % entities.size()];
    const Ticket ticket = random() % 8 == 0 ? *world.Find<Ticket>(entity)
                                            : Ticket{static_cast<std::int32_t>(random() % 10'000)};
    if (random() % 20 == 0) {
      OrThrow(world.Destroy(entity));
      entity = OrThrow(world.Spawn(ticket));
    } else {
      OrThrow(world.Set(entity, ticket));
    }
    if (step % 5000 == 0) {
      EXPECT_FAILS(world.Execute("SPAWN 700 OF Ticket {number: index}; REQUIRE false"),
                   kRequireFailed, "");
    }
    if (step % 500 != 0) continue;
    ASSERT_EQ(internal::Engine::Of(world).state().FindInconsistency(), "") << step;
    ASSERT_EQ(internal::Engine::Of(earlier).state().FindInconsistency(), "") << step;
    earlier = OrThrow(world.View());
  }
}

}  // namespace
}  // namespace orrery::test

// Random operations on a World, checked against a model too simple to be wrong. A failure names its
// seed; run one with --gtest_filter.

#include <map>
#include <optional>
#include <random>

#include "support/components.h"
#include "support/rows.h"
#include "world/engine.h"

namespace orrery::test {
namespace {

struct Thing {
  std::optional<int> health;
  std::optional<std::string> label;
  bool frozen = false;
  std::string name;

  friend bool operator==(const Thing&, const Thing&) = default;
};

using Model = std::map<Entity, Thing>;

Model Observe(const Reader& world) {
  Model seen;
  OrThrow(world.Each([&](Entity e, const Health* health, const Label* label, const Frozen* frozen) {
    Thing& thing = seen[e];
    if (health != nullptr) thing.health = health->points;
    if (label != nullptr) thing.label = label->text;
    thing.frozen = frozen != nullptr;
    thing.name = OrThrow(world.NameOf(e));
    if (world.Find<Health>(e) != health) ADD_FAILURE() << "Find disagrees with Each about " << e;
  }));
  return seen;
}

// Drives a world and its model side by side.
class Driver {
 public:
  explicit Driver(unsigned seed) : random_(seed) {
    OrThrow(world_.Register<Health>());
    OrThrow(world_.Register<Label>());
    OrThrow(world_.Register<Frozen>());
    // Every other seed starts just short of a page's end, where storage has the most to get wrong.
    const std::vector<Health> crowd(seed % 2 == 0 ? 0 : internal::kPageRows - 3);
    for (const Entity e : OrThrow(world_.SpawnMany(crowd))) model_[e].health = 100;
  }

  void Step() {
    const int choice = Below(100);
    if (choice < 45) {
      Single();
    } else if (choice < 85) {
      WholeBatch(choice < 65);
    } else if (choice < 90) {
      OrThrow(world_.Each(Without<Frozen>(), [](Health& health) { ++health.points; }));
      for (auto& [e, thing] : model_) {
        if (thing.health.has_value() && !thing.frozen) ++*thing.health;
      }
    } else if (choice < 96) {
      if (views_.size() == 3) CheckAndDropView();
      views_.emplace_back(OrThrow(world_.View()), model_);
    } else {
      // The fork goes on, and its parent is then only watched.
      views_.emplace_back(OrThrow(world_.View()), model_);
      parents_.emplace_back(std::exchange(world_, OrThrow(world_.Fork())), model_);
      CheckAndDropView();
    }
  }

  void Check() const {
    ASSERT_EQ(internal::Engine::Of(world_).state().FindInconsistency(), "");
    ASSERT_TRUE(Observe(world_) == model_);
  }

  void CheckEverything() {
    Check();
    while (!views_.empty()) CheckAndDropView();
    for (const auto& [parent, model] : parents_) EXPECT_TRUE(Observe(parent) == model);
  }

 private:
  int Below(std::size_t limit) { return static_cast<int>(random_() % limit); }

  // Now and then a dead one.
  Entity Pick(const Model& model) {
    const auto found = model.lower_bound(
        Entity(Below(2) == 0 ? Below(12) : std::max<int>(0, std::ssize(model) - Below(12)), 0));
    return found == model.end() || Below(30) == 0 ? Entity(Below(8), 1000) : found->first;
  }

  // Does one write to a World or a Batch, and to the model unless it should fail. Returns whether
  // it should succeed. `done` is given what the call returned.
  template <class Target, class Done>
  bool Write(Target& target, Model& model, Done done) {
    const Entity e = Pick(model);
    const auto found = model.find(e);
    const bool alive = found != model.end();
    Thing thing = alive ? found->second : Thing();
    const int number = Below(1000);
    const std::string text(Below(40), static_cast<char>('a' + Below(26)));
    bool ok = alive;
    switch (Below(8)) {
      case 0:
        done([&] { return target.Destroy(e); });
        if (alive) model.erase(found);
        return alive;
      case 1:
        done([&] { return target.Add(e, Label{text}, Frozen{}); });
        ok &= !std::exchange(thing.label, text).has_value();
        ok &= !std::exchange(thing.frozen, true);
        break;
      case 2:
        done([&] { return target.template Remove<Frozen>(e); });
        ok &= std::exchange(thing.frozen, false);
        break;
      case 3:
        done([&] { return target.template Exchange<Health>(e, Label{text}); });
        ok &= std::exchange(thing.health, std::nullopt).has_value();
        ok &= !std::exchange(thing.label, text).has_value();
        break;
      case 4:
        done([&] { return target.Set(e, Health{number}); });
        thing.health = number;
        break;
      case 5:
        done([&] { return target.Set(e, Label{text}); });
        thing.label = text;
        break;
      case 6:
        done([&] { return target.template Remove<Label>(e); });
        ok &= std::exchange(thing.label, std::nullopt).has_value();
        break;
      default:
        thing.name = number % 5 == 0 ? "" : "n" + std::to_string(number % 7);
        done([&] { return target.SetName(e, thing.name); });
        for (const auto& [other, its] : model)
          ok &= thing.name.empty() || other == e || its.name != thing.name;
    }
    if (ok) found->second = thing;
    return ok;
  }

  void Single() {
    if (Below(3) == 0) {
      const int number = Below(1000);
      const Entity e = OrThrow(world_.Spawn(Health{number}));
      ASSERT_TRUE(model_.emplace(e, Thing{.health = number}).second);
      return;
    }
    absl::Status status;
    const bool ok = Write(world_, model_, [&](auto call) { status = StatusOf(call()); });
    ASSERT_EQ(status.ok(), ok) << status;
  }

  void Statement(Batch& batch, Model& model) {
    const int rest = Below(50);
    const std::string where = " WHERE Health.points % 50 = " + std::to_string(rest);
    const int kind = Below(4);
    const std::string scripts[] = {"UPDATE Health.points = Health.points + 7" + where,
                                   "ADD Frozen" + where, "UPDATE Health.points = Health.points + 1",
                                   "DESTROY WITH Frozen" + where};
    batch.Execute(scripts[kind]);
    for (auto it = model.begin(); it != model.end();) {
      Thing& thing = it->second;
      const bool covered = thing.health.has_value() && (kind == 2 || *thing.health % 50 == rest);
      if (covered && kind % 2 == 0) *thing.health += kind == 0 ? 7 : 1;
      thing.frozen |= covered && kind == 1;
      it = covered && kind == 3 && thing.frozen ? model.erase(it) : std::next(it);
    }
  }

  void WholeBatch(bool doomed) {
    // What no model knows: the order of rows, and the handles that come next.
    const auto hidden = [&] {
      World fork = OrThrow(world_.Fork());
      OrThrow(fork.SpawnMany(std::vector<Position>(6)));
      return std::pair(OrThrow(fork.Entities()), Rows(fork, "SELECT random()"));
    };
    const auto before = hidden();
    Batch batch;
    Model after = model_;
    bool ok = !doomed;
    std::vector<Entity> spawned;
    for (int steps = Below(12); steps > 0; --steps) {
      const int choice = Below(10);
      if (choice < 3) {
        // These join the model once their handles are known.
        spawned.push_back(batch.Spawn(Health{-1}));
        batch.Destroy(spawned.back());
        spawned.back() = batch.Spawn(Label{"a new one, too long to be stored inline"});
      } else if (choice < 5) {
        Statement(batch, after);
      } else {
        // Most writes that would fail are left out, or few batches would get far.
        Batch longer = batch;
        Model changed = after;
        const bool works = Write(longer, changed, [](auto call) { call(); });
        if (!works && Below(8) > 0) continue;
        ok &= works;
        batch = std::move(longer);
        after = std::move(changed);
      }
    }
    if (doomed) batch.Execute("REQUIRE false");
    const absl::StatusOr<BatchResult> result = world_.Apply(batch);
    ASSERT_EQ(result.ok(), ok) << result.status();
    if (!ok) {
      ASSERT_TRUE(hidden() == before);
      return;
    }
    for (const Entity e : spawned)
      after[result->Resolve(e)].label = "a new one, too long to be stored inline";
    model_ = std::move(after);
  }

  void CheckAndDropView() {
    EXPECT_TRUE(Observe(views_.front().first) == views_.front().second);
    views_.erase(views_.begin());
  }

  std::mt19937 random_;
  World world_;
  Model model_;
  std::vector<std::pair<View, Model>> views_;
  std::vector<std::pair<World, Model>> parents_;
};

class ModelTest : public testing::TestWithParam<unsigned> {};

TEST_P(ModelTest, TheWorldAgreesWithAMap) {
  const bool crowded = GetParam() % 2 == 1;
  Driver driver(GetParam());
  for (int step = 0; step < (crowded ? 150 : 1500) && !HasFailure(); ++step) {
    SCOPED_TRACE(testing::Message() << "seed " << GetParam() << ", step " << step);
    driver.Step();
    if (step % 10 == 0) driver.Check();
  }
  driver.CheckEverything();
}

INSTANTIATE_TEST_SUITE_P(Seeds, ModelTest, testing::Range(0U, 8U));

}  // namespace
}  // namespace orrery::test

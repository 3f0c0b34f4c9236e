// Random batches on a world with storages, tracking, a kind, refs, a finalizer and isotopes,
// checked against a model that finds everything by looking at every entity.

#include <map>
#include <random>
#include <sstream>

#include "support/rows.h"
#include "world/engine.h"

namespace orrery::test {
namespace {

// Each has one field, `v`. Val is tracked, and the kind requires it; Odd is outside the kind.
constexpr std::array kNames = {"Val", "Fin", "Odd", "Iso[1]", "Iso[2]", "Up", "Pal", "Own"};
constexpr std::size_t kFirstRef = 5;

struct RuledThing {
  std::map<std::string, Value> has;  // With null for a tag.
  std::uint64_t toggled = 0;
  std::uint64_t changed = 0;
};

struct RuleModel {
  void Mark(RuledThing& thing, const std::string& name, bool toggles) const {
    if (name != "Val") return;
    thing.changed = now;
    if (toggles) thing.toggled = now;
  }

  bool Set(Entity e, const std::string& name, const Value& value) {
    if (!things.contains(e) || (things[e].has.contains("K") && name == "Odd")) return false;
    const auto old = things[e].has.find(name);
    const bool kept = old != things[e].has.end() && old->second == value;
    if (value.If<Entity>() != nullptr && !things.contains(*value.If<Entity>()) && !kept)
      return false;
    Mark(things[e], name, things[e].has.insert_or_assign(name, value).second);
    return true;
  }

  bool Remove(Entity e, const std::string& name) {
    if (!things.contains(e) || (things[e].has.contains("K") && name == "Val")) return false;
    if (things[e].has.erase(name) == 0) return false;
    Mark(things[e], name, true);
    return name != "Fin" || !things[e].has.contains("Terminating") || Destroy(e);
  }

  bool Destroy(Entity e) {
    if (!things.contains(e)) return cascaded.contains(e);
    if (things[e].has.contains("Fin")) {
      things[e].has["Terminating"];
      return true;
    }
    lost[e] = things[e].has.contains("Val") ? now : things[e].toggled;
    things.erase(e);
    std::vector<Entity> children;
    for (auto& [other, thing] : things) {
      if (Refers(thing, "Pal", e)) thing.has["Pal"] = {};
      if (!Refers(thing, "Up", e)) continue;
      thing.has["Up"] = {};
      children.push_back(other);
    }
    for (const Entity child : children) {
      Destroy(child);
      if (!things.contains(child)) cascaded.insert(child);
    }
    return true;
  }

  static bool Refers(const RuledThing& thing, const std::string& name, Entity target) {
    const auto found = thing.has.find(name);
    return found != thing.has.end() && found->second == target;
  }

  bool Dangles() const {
    return std::any_of(things.begin(), things.end(), [&](const auto& entry) {
      const auto own = entry.second.has.find("Own");
      return own != entry.second.has.end() && !own->second.is_null() &&
             !things.contains(own->second.template As<Entity>());
    });
  }

  // Gives placeholders their handles.
  void Resolve(const BatchResult& result) {
    for (auto& [e, thing] : std::exchange(things, {})) {
      for (auto& [name, value] : thing.has) {
        if (const auto* target = value.If<Entity>()) value = result.Resolve(*target);
      }
      things[result.Resolve(e)] = thing;
    }
    for (const auto& [e, when] : std::exchange(lost, {})) lost[result.Resolve(e)] = when;
    cascaded.clear();
  }

  std::map<Entity, RuledThing> things;
  std::map<Entity, std::uint64_t> lost;
  std::set<Entity> cascaded;
  std::uint64_t now = 0;
};

void ExpectAgreement(const Reader& world, const RuleModel& model, std::uint64_t since) {
  ASSERT_EQ(internal::Engine::Of(world).state().FindInconsistency(), "");
  const auto sorted = [&](const Filter& filter) {
    const std::vector<Entity> found = OrThrow(world.Entities(filter));
    return std::set<Entity>(found.begin(), found.end());
  };
  ASSERT_EQ(OrThrow(world.Count()), model.things.size());
  ComponentChanges expected;
  std::set<Entity> either;
  for (const auto& [e, thing] : model.things) {
    std::map<std::string, Value> has;
    for (Record& record : OrThrow(world.Components(e))) has[record.name] = record.fields["v"];
    ASSERT_EQ(has, thing.has) << e;
    std::set<Entity> holders;
    for (const auto& [other, its] : model.things) {
      for (const char* name : std::span(kNames).subspan(kFirstRef)) {
        if (RuleModel::Refers(its, name, e)) holders.insert(other);
      }
    }
    ASSERT_EQ(sorted(RefersTo(e)), holders) << e;
    if (thing.changed > since)
      (has.contains("Val") ? expected.changed : expected.removed).push_back(e);
    if (thing.toggled > since && has.contains("Val")) expected.added.push_back(e);
    if ((has.contains("Iso[1]") || has.contains("Iso[2]")) !=
        (has.contains("Val") && thing.changed > since))
      either.insert(e);
  }
  for (const auto& [e, when] : model.lost) {
    if (when > since) expected.removed.push_back(e);
  }
  std::sort(expected.removed.begin(), expected.removed.end());
  const ComponentId val = OrThrow(world.Describe("Val")).id;
  const ComponentChanges changes = OrThrow(world.Changes(val, since));
  ASSERT_EQ(std::tie(changes.added, changes.changed, changes.removed),
            std::tie(expected.added, expected.changed, expected.removed));
  ASSERT_EQ(sorted(With({OrThrow(world.Describe("Iso")).id}) ^ Changed(val, since)), either);
}

class RuleDriver {
 public:
  explicit RuleDriver(unsigned seed) : random_(seed) {
    for (const std::string type :
         {"Val (v string) TRACKED", "Fin (v string) FINALIZER", "Odd (v string)",
          "Iso (v string) ISOTOPE", "Up (v ref ON DESTROY CASCADE)", "Pal (v ref ON DESTROY CLEAR)",
          "Own (v ref)"}) {
      OrThrow(world_.Execute("CREATE COMPONENT " + type + " STORAGE " +
                             std::array{"table", "sparse", "indexed"}[Below(3)]));
    }
    OrThrow(
        world_.Execute("CREATE KIND K (AUTO Val {v: 'auto'}, OPTIONAL Fin, OPTIONAL Iso, OPTIONAL "
                       "Up, OPTIONAL Pal, OPTIONAL Own)"));
  }

  void Step() {
    Batch batch;
    RuleModel after = model_;
    after.now = world_.Revision() + 1;
    bool ok = true;
    for (std::size_t steps = 1 + Below(8); steps > 0 && ok; --steps) {
      Batch longer = batch;
      RuleModel changed = after;
      // Most writes that would fail are left out, or few batches would get far.
      ok = Write(longer, changed);
      if (!ok && Below(10) > 0) {
        ok = true;
        continue;
      }
      batch = std::move(longer);
      after = std::move(changed);
    }
    if (Below(5) == 0) {
      batch.Execute("REQUIRE false");
      ok = false;
    }
    const std::vector<Entity> order = OrThrow(world_.Entities());
    const absl::StatusOr<BatchResult> result = world_.Apply(batch);
    ASSERT_EQ(result.ok(), ok && !after.Dangles()) << result.status();
    if (result.ok()) {
      after.Resolve(*result);
      model_ = std::move(after);
    } else {
      ASSERT_EQ(OrThrow(world_.Entities()), order);
    }
    ExpectAgreement(world_, model_, world_.Revision() - Below(6));
    if (Below(10) > 0) return;
    if (past_.has_value()) ExpectAgreement(past_->first, past_->second, 0);
    past_.emplace(OrThrow(world_.View()), model_);
    if (Below(3) > 0) return;
    std::stringstream saved;
    OrThrow(world_.Save(saved));
    world_ = OrThrow(World::Load(saved));
  }

 private:
  std::size_t Below(std::size_t limit) { return random_() % limit; }

  Entity Pick(const RuleModel& model) {
    if (model.things.empty() || Below(40) == 0) return Entity(Below(8), 1000);
    return std::next(model.things.begin(), Below(model.things.size()))->first;
  }

  // Does one write to both, and says whether it should succeed.
  bool Write(Batch& batch, RuleModel& model) {
    const Entity e = Pick(model);
    const std::size_t which = Below(kNames.size());
    const std::string name = kNames[which];
    const Value value =
        which >= kFirstRef ? Value(Pick(model)) : Value(std::string(Below(40), 'a'));
    const Record record{.fields = {{"v", value}}, .name = name};
    const std::size_t choice = Below(100);
    if (choice < (model.things.size() < 25 ? 25 : 3)) {
      const bool kind = Below(2) == 0;
      const Entity fresh =
          batch.Spawn(kind ? std::vector{record, Record{.name = "K"}} : std::vector{record});
      if (value.If<Entity>() != nullptr && !model.things.contains(*value.If<Entity>()))
        return false;
      model.things[fresh];
      if (kind) model.things[fresh].has["K"];
      return (!kind || model.Set(fresh, "Val", "auto")) && model.Set(fresh, name, value);
    }
    if (choice < 60) {
      batch.Set(e, record);
      return model.Set(e, name, value);
    }
    if (choice < 80) {
      if (!model.things.contains(e) || !model.things[e].has.contains(name)) return true;
      batch.Execute("REMOVE " + name + " WHERE id = $e", {{"e", e}});
      return model.Remove(e, name);
    }
    if (choice < 92) {
      batch.Destroy(e);
      return model.Destroy(e);
    }
    if (choice < 96) {
      batch.Execute(Below(2) == 0 ? "REARRANGE BY random()" : "SHRINK");
      return true;
    }
    batch.Execute("UPDATE Val.v = 'all' WITH Odd");
    for (const auto& [other, thing] : model.things) {
      if (thing.has.contains("Val") && thing.has.contains("Odd")) model.Set(other, "Val", "all");
    }
    return true;
  }

  std::mt19937 random_;
  World world_;
  RuleModel model_;
  std::optional<std::pair<View, RuleModel>> past_;
};

class RulesModelTest : public testing::TestWithParam<unsigned> {};

TEST_P(RulesModelTest, TheWorldAgreesWithAMap) {
  RuleDriver driver(GetParam());
  for (int step = 0; step < 300 && !HasFailure(); ++step) {
    SCOPED_TRACE(testing::Message() << "seed " << GetParam() << ", step " << step);
    driver.Step();
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RulesModelTest, testing::Range(0U, 8U));

}  // namespace
}  // namespace orrery::test

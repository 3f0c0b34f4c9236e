#include "orrery/diff.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "orrery/internal/fields.h"
#include "orrery/internal/interrupt.h"
#include "watch/sharing.h"
#include "world/engine.h"

namespace orrery {
namespace internal {
namespace {

using Kind = Difference::Kind;

// Compares as the hash does: all NaNs are equal, and 0 differs from -0.
bool SameValue(const Value& a, const Value& b) { return a.ToString() == b.ToString(); }

bool SameDeclaration(const ComponentInfo& a, const ComponentInfo& b) {
  const auto same = [](const Field& x, const Field& y) {
    return x.name == y.name && x.type == y.type && x.reference == y.reference &&
           SameValue(x.default_value, y.default_value);
  };
  const Schema& x = a.schema;
  const Schema& y = b.schema;
  return x.name == y.name && x.options == y.options && x.members == y.members &&
         std::ranges::is_permutation(x.indexes, y.indexes) &&
         std::ranges::is_permutation(x.checks, y.checks) &&
         std::equal(x.fields.begin(), x.fields.end(), y.fields.begin(), y.fields.end(), same);
}

bool SameDeclaration(const EventInfo& a, const EventInfo& b) {
  return a.keep == b.keep &&
         SameDeclaration(ComponentInfo{.schema = a.schema}, {.schema = b.schema});
}

bool SameParameters(const Parameters& a, const Parameters& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) {
    return x.first == y.first && SameValue(x.second, y.second);
  });
}

bool SameDeclaration(const SystemInfo& a, const SystemInfo& b) {
  return a.name == b.name && a.statements == b.statements && a.options == b.options &&
         SameParameters(a.parameters, b.parameters);
}

bool SameDeclaration(const RoutineInfo& a, const RoutineInfo& b) {
  return a.name == b.name && a.arguments == b.arguments && a.body == b.body &&
         a.granted == b.granted && a.trigger == b.trigger &&
         SameParameters(a.parameters, b.parameters);
}

// Keeps the declarations that are missing from the other list, or differ in it. Both lists are
// sorted by name.
void KeepDifferent(std::vector<ComponentInfo>& left, std::vector<ComponentInfo>& right) {
  const auto not_in = [](const std::vector<ComponentInfo>& ours,
                         const std::vector<ComponentInfo>& theirs) {
    std::vector<ComponentInfo> kept;
    for (const ComponentInfo& one : ours) {
      const auto other = std::lower_bound(theirs.begin(), theirs.end(), one, [](auto& a, auto& b) {
        return a.schema.name < b.schema.name;
      });
      if (other == theirs.end() || !SameDeclaration(one, *other)) kept.push_back(one);
    }
    return kept;
  };
  std::tie(left, right) = std::pair(not_in(left, right), not_in(right, left));
}

// The order of systems matters, so equal entries are dropped only if both lists have them in the
// same order.
template <class Info>
void KeepDifferent(std::vector<Info>& left, std::vector<Info>& right) {
  auto rest = right.begin();
  std::erase_if(left, [&](const Info& one) {
    const auto other = std::find_if(
        rest, right.end(), [&](const Info& theirs) { return SameDeclaration(one, theirs); });
    if (other == right.end()) return false;
    rest = right.erase(other);
    return true;
  });
}

class Differ {
 public:
  Differ(const State& left, const State& right, const DifferenceSink& rows)
      : left_(left),
        right_(right),
        rows_(rows),
        pairs_(left.catalog->size()),
        in_left_(right.catalog->size()) {
    for (const ComponentType* type : left.catalog->Sorted()) Pair(*type);
    by_page_ &= left.names.Shares(right.names);
    for (const State* state : {&left, &right}) {
      for (const ComponentType* type : state->catalog->with_side_storage())
        by_page_ &= !type->side() || SharesSideStorage(left, right, type->id);
    }
  }

  void Run(WorldDiff& diff) {
    for (const ComponentType* type : left_.catalog->Sorted()) {
      const Paired& paired = pairs_[static_cast<std::size_t>(type->id)];
      if (!type->resource || paired.other == nullptr) continue;
      CompareFields(
          paired, left_.resources.at(type->id).data(), right_.resources.at(paired.other->id).data(),
          [&](const std::string& subject, Value a, Value b) {
            diff.resources.push_back({Kind::kResource, subject, {}, std::move(a), std::move(b)});
          });
    }
    ForEachUnshared(left_, right_, [&](Entity entity) {
      right_.entities.Find(entity) ? Compare(entity) : Add(Kind::kEntity, "", entity, true, false);
    });
    ForEachUnshared(right_, left_, [&](Entity entity) {
      if (!left_.entities.Find(entity)) Add(Kind::kEntity, "", entity, false, true);
    });
    for (auto& entry : counts_) diff.counts.push_back(std::move(entry.second));
  }

 private:
  // A type of the left world, and the right world's type of the same name.
  struct Paired {
    struct FieldPair {
      std::string subject;
      FieldType types[2];
      std::uint32_t offsets[2];
    };

    const ComponentType* other = nullptr;
    std::vector<FieldPair> fields;
  };

  void Pair(const ComponentType& type) {
    const ComponentType* other = right_.catalog->Find(type.name());
    if (other == nullptr || other->role() != type.role()) return;
    // Shared pages have the same values only if they are read in the same way.
    by_page_ &= type.id != other->id || type.layout == other->layout ||
                type.schema().fields == other->schema().fields;
    Paired& paired = pairs_[static_cast<std::size_t>(type.id)];
    paired.other = other;
    in_left_[static_cast<std::size_t>(other->id)] = &type;
    for (std::size_t i = 0; i < type.schema().fields.size(); ++i) {
      const Field& field = type.schema().fields[i];
      if (const std::optional<std::size_t> j = other->layout->FindField(field.name)) {
        paired.fields.push_back({Cat(type.name(), ".", field.name),
                                 {field.type, other->schema().fields[*j].type},
                                 {type.layout->offsets[i], other->layout->offsets[*j]}});
      }
    }
  }

  void ForEachUnshared(const State& state, const State& other,
                       absl::FunctionRef<void(Entity)> visit) {
    const ArchetypeList occupied = state.Match({});
    for (const ArchetypeId id : *occupied) {
      for (std::uint32_t page = 0; page < state[id].pages_in_use(); ++page) {
        CheckInterrupt();
        if (by_page_ && SharesPage(state, other, id, page, [](ComponentId) { return true; }))
          continue;
        for (std::uint32_t row = 0; row < state[id].RowsIn(page); ++row) {
          Spend(64 * state[id].columns.size());
          visit(state.entities.At(state[id].IndicesIn(page)[row]));
        }
      }
    }
  }

  template <class F>
  static void CompareFields(const Paired& paired, const std::byte* a, const std::byte* b,
                            F differs) {
    for (const Paired::FieldPair& field : paired.fields) {
      const std::byte* x = a + field.offsets[0];
      const std::byte* y = b + field.offsets[1];
      const FieldType type = field.types[0];
      Spend(16 * type.elements());
      const bool plain = type == field.types[1] && !IsText(type.scalar);
      if (plain && std::memcmp(x, y, SizeOf(type.scalar) * type.elements()) == 0) continue;
      Value left = LoadValue(type, x);
      Value right = LoadValue(field.types[1], y);
      Spend(TextBytes(left) + TextBytes(right));
      const bool surely = plain && type.length == 0 && left == Value(left);  // Not NaN.
      if (surely || !SameValue(left, right))
        differs(field.subject, std::move(left), std::move(right));
    }
  }

  void Compare(Entity entity) {
    const std::string_view names[] = {left_.names.Of(entity.index()),
                                      right_.names.Of(entity.index())};
    const auto unless_empty = [](std::string_view name) {
      return name.empty() ? Value() : Value(name);
    };
    if (names[0] != names[1])
      Add(Kind::kName, "", entity, unless_empty(names[0]), unless_empty(names[1]));
    const RowAddress a = left_.Locate(entity);
    const RowAddress b = right_.Locate(entity);
    for (const ComponentId id : left_.ComponentsAt(a)) {
      const Paired& paired = pairs_[static_cast<std::size_t>(id)];
      const std::byte* theirs =
          paired.other == nullptr ? nullptr : right_.ValueAt(b, paired.other->id);
      if (theirs == nullptr) {
        Add(Kind::kComponent, (*left_.catalog)[id].name(), entity, true, false);
        continue;
      }
      CompareFields(paired, left_.ValueAt(a, id), theirs,
                    [&](const std::string& subject, Value x, Value y) {
                      Add(Kind::kField, subject, entity, std::move(x), std::move(y));
                    });
    }
    for (const ComponentId id : right_.ComponentsAt(b)) {
      const ComponentType* ours = in_left_[static_cast<std::size_t>(id)];
      if (ours == nullptr || left_.ValueAt(a, ours->id) == nullptr)
        Add(Kind::kComponent, (*right_.catalog)[id].name(), entity, false, true);
    }
  }

  // `subject` must outlive the Differ.
  void Add(Kind kind, std::string_view subject, Entity entity, Value left, Value right) {
    DifferenceCount& count = counts_[{kind, subject}];
    if (count.entities == 0) count = {kind, std::string(subject)};
    ++count.entities;
    if (kind == Kind::kEntity || kind == Kind::kComponent)
      ++(left == true ? count.only_left : count.only_right);
    const Uninterrupted callback;
    if (rows_)
      OrThrow(rows_({kind, std::string(subject), entity, std::move(left), std::move(right)}));
  }

  const State& left_;
  const State& right_;
  const DifferenceSink& rows_;
  std::vector<Paired> pairs_;                  // By the left world's ids.
  std::vector<const ComponentType*> in_left_;  // By the right world's ids.
  bool by_page_ = true;
  std::map<std::pair<Kind, std::string_view>, DifferenceCount> counts_;
};

}  // namespace
}  // namespace internal

bool WorldDiff::equal() const {
  const auto empty = [](const WorldSchema& s) {
    return s.components.empty() && s.resources.empty() && s.kinds.empty() && s.systems.empty() &&
           s.events.empty() && s.functions.empty() && s.procedures.empty() && s.queries.empty() &&
           !s.random_per_system;
  };
  return empty(left) && empty(right) && resources.empty() && counts.empty();
}

absl::StatusOr<WorldDiff> Diff(const Reader& left, const Reader& right, const DifferenceSink& rows,
                               const Stop& stop) {
  using internal::Engine;
  return internal::Catch([&] {
    const internal::Interrupt interrupt(stop);
    const Engine::ReadOnlyScope left_read_only(Engine::Of(left));
    const Engine::ReadOnlyScope right_read_only(Engine::Of(right));
    WorldDiff diff{left.Describe(), right.Describe(), {}, {}};
    internal::KeepDifferent(diff.left.components, diff.right.components);
    internal::KeepDifferent(diff.left.resources, diff.right.resources);
    internal::KeepDifferent(diff.left.kinds, diff.right.kinds);
    internal::KeepDifferent(diff.left.events, diff.right.events);
    internal::KeepDifferent(diff.left.systems, diff.right.systems);
    internal::KeepDifferent(diff.left.functions, diff.right.functions);
    internal::KeepDifferent(diff.left.procedures, diff.right.procedures);
    internal::KeepDifferent(diff.left.queries, diff.right.queries);
    if (diff.left.random_per_system == diff.right.random_per_system)
      diff.left.random_per_system = diff.right.random_per_system = false;
    internal::Differ(Engine::Of(left).state(), Engine::Of(right).state(), rows).Run(diff);
    return diff;
  });
}

}  // namespace orrery

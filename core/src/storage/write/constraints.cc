#include "storage/write/constraints.h"

#include <algorithm>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/text.h"
#include "storage/query/relations.h"

namespace orrery::internal {
namespace {

void VerifyUnique(const State& state, const ComponentType& type, std::size_t number,
                  Entity entity) {
  const IndexKey& key = type.keys[number];
  const KeyIndex& index = state.SideStorageOf(type.id).indexes[number];
  const std::byte* value = state.ValueAt(state.Locate(entity), type.id);
  const std::optional<std::uint64_t> code = key.CodeOf(value, index.seed());
  if (!code.has_value()) return;
  std::vector<std::uint32_t> holders;
  index.ForEach(*code, [&](std::uint32_t holder) {
    Spend(64);
    if (key.exact() || key.Same(value, state.ValueAt(state.AddressAt(holder), type.id)))
      holders.push_back(holder);
    return true;
  });
  if (holders.size() < 2) return;
  std::partial_sort(holders.begin(), holders.begin() + 2, holders.end());
  const IndexDeclaration& declared = type.schema().indexes[number];
  Fail(Reason::kConstraintViolated, "the index ", declared.name, " is UNIQUE, but entities ",
       state.Describe(state.entities.At(holders[0])), holders.size() > 2 ? ", " : " and ",
       state.Describe(state.entities.At(holders[1])),
       holders.size() > 2 ? Cat(" and ", holders.size() - 2, " more would all") : " would both",
       " have ", DescribeFields(type, value, declared.fields));
}

void VerifyAcyclic(const State& state, const ComponentType& type, std::uint32_t field,
                   std::span<const Entity> entities) {
  std::vector<RefPlace> places;
  for (std::uint32_t slot = 0; slot < type.references.size(); ++slot) {
    if (type.references[slot].field == field) places.push_back({type.id, slot});
  }
  Depths depths(state, places);
  for (const Entity entity : entities) {
    // Skip leaves, which are on no cycle, so that the cost of growing a tree is independent of its
    // depth.
    const bool leaf = std::none_of(places.begin(), places.end(), [&](RefPlace place) {
      return !state.HoldersOf(entity, type, place.slot, 1).empty();
    });
    if (leaf || depths.Of(entity).has_value()) continue;
    Fail(Reason::kConstraintViolated, type.name(), ".", type.schema().fields[field].name,
         " is ACYCLIC, but would form the cycle ", depths.DescribeCycle());
  }
}

}  // namespace

template <class F>
void Constraints::ForEachType(const State& state, Suspects& suspects, F verify) {
  if (!std::ranges::is_sorted(suspects, {}, &Suspect::type))
    std::ranges::stable_sort(suspects, {}, &Suspect::type);
  for (auto next = suspects.begin(); next != suspects.end();) {
    const ComponentType& type = (*state.catalog)[next->type];
    of_type_.clear();
    for (; next != suspects.end() && next->type == type.id; ++next) {
      Spend(16);
      const Location location = state.entities.Find(next->entity);
      if (location && state.ValueAt(state.AddressOf(location), type.id) != nullptr)
        of_type_.push_back(next->entity);
    }
    if (!of_type_.empty()) verify(type, of_type_);
  }
}

void Constraints::VerifySuspects(const State& state) {
  using Entities = std::span<const Entity>;
  ForEachType(state, values_, [&](const ComponentType& type, Entities entities) {
    if (type.checks != nullptr) type.checks->Verify(state, type, entities);
  });
  ForEachType(state, shared_keys_, [&](const ComponentType& type, Entities entities) {
    for (std::size_t i = 0; i < type.keys.size(); ++i) {
      if (!type.schema().indexes[i].unique) continue;
      for (const Entity entity : entities) VerifyUnique(state, type, i, entity);
    }
  });
  ForEachType(state, links_, [&](const ComponentType& type, Entities entities) {
    for (std::uint32_t i = 0; i < type.schema().fields.size(); ++i) {
      const std::optional<Reference>& reference = type.schema().fields[i].reference;
      if (reference.has_value() && reference->acyclic) VerifyAcyclic(state, type, i, entities);
    }
  });
  ForgetSuspects();
}

void Constraints::ForgetSuspects() noexcept {
  constexpr std::size_t kWorthKeeping = 4096;
  any_ = false;
  for (Suspects* suspects : {&shared_keys_, &links_, &values_}) {
    if (suspects->capacity() > kWorthKeeping) *suspects = Suspects();
    suspects->clear();
  }
  if (of_type_.capacity() > kWorthKeeping) of_type_ = std::vector<Entity>();
}

std::string DescribeFields(const ComponentType& type, const std::byte* value,
                           std::span<const std::string> fields) {
  std::string list;
  for (const std::string& name : fields) {
    const std::size_t field = type.layout->FieldNamed(name);
    const Value held =
        LoadValue(type.schema().fields[field].type, value + type.layout->offsets[field]);
    list +=
        Cat(list.empty() ? "" : " and ", type.name(), ".", name, " = ", Excerpt(held.ToString()));
  }
  return list;
}

}  // namespace orrery::internal

#include "world/summaries/hash.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "orrery/internal/fields.h"
#include "orrery/internal/interrupt.h"
#include "world/summaries/digest.h"

namespace orrery::internal {
namespace {

void AddValue(const Layout& layout, const std::byte* value, Digest& digest) {
  Spend(layout.size);
  for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
    const FieldType type = layout.schema.fields[i].type;
    WithScalar(type.scalar, [&]<class T>() {
      const std::byte* at = value + layout.offsets[i];
      for (std::size_t element = 0; element < type.elements(); ++element, at += sizeof(T)) {
        if constexpr (std::is_floating_point_v<T>) {
          T number;
          std::memcpy(&number, at, sizeof(T));
          if (std::isnan(number)) number = std::numeric_limits<T>::quiet_NaN();
          digest.Add(&number, sizeof(T));
        } else if constexpr (std::is_trivially_copyable_v<T>) {
          digest.Add(at, sizeof(T));
        } else {
          const std::string_view text = LoadText(type.scalar, at);
          Spend(text.size() / 8);
          digest.AddText(text);
        }
      }
    });
  }
}

void AddSchema(const Schema& schema, Digest& digest) {
  Spend(128 * schema.fields.size());
  digest.AddText(schema.name);
  digest.AddNumber(schema.fields.size());
  for (const Field& field : schema.fields) {
    digest.AddText(field.name);
    digest.AddText(field.type.ToString());
  }
}

// What is the same for all rows of an archetype.
struct RowTypes {
  std::uint64_t schemas = 0;
  std::vector<const ComponentType*> types;  // By name.
  std::vector<const PagedColumn*> columns;  // Each type's column, or null if it has none.
};

RowTypes RowTypesOf(const State& state, ArchetypeId id, const std::vector<ComponentId>& side) {
  RowTypes held;
  for (const ArchetypeGraph::Set set : {state.graph.Components(id), ArchetypeGraph::Set(side)}) {
    for (const ComponentId component : set) {
      const ComponentType& type = (*state.catalog)[component];
      if (!type.layout->local) held.types.push_back(&type);
    }
  }
  std::sort(held.types.begin(), held.types.end(),
            [](auto* a, auto* b) { return a->name() < b->name(); });
  Digest digest;
  for (const ComponentType* type : held.types) {
    AddSchema(type->schema(), digest);
    held.columns.push_back(state[id].Find(type->id));
  }
  held.schemas = digest.Finish();
  return held;
}

// Returns the types that each entity holds, which are the same whatever its components' storage.
class RowTypesCache {
 public:
  explicit RowTypesCache(const State& state) : state_(state), by_archetype_(state.graph.size()) {}

  const RowTypes& Of(ArchetypeId id, std::uint32_t index) {
    constexpr std::size_t kMostKept = 1024;
    Spend(64 + 16 * state_.catalog->with_side_storage().size());
    side_.clear();
    for (const ComponentType* type : state_.catalog->with_side_storage()) {
      if (type->side() && state_.SideTableOf(type->id)->Has(index)) side_.push_back(type->id);
    }
    auto& known = by_archetype_[id];
    if (const auto found = known.find(side_); found != known.end()) return found->second;
    if (known.size() == kMostKept) known.clear();
    return known[side_] = RowTypesOf(state_, id, side_);
  }

 private:
  const State& state_;
  std::vector<ComponentId> side_;
  std::vector<std::map<std::vector<ComponentId>, RowTypes>> by_archetype_;
};

}  // namespace

std::uint64_t HashOf(const State& state) {
  RowTypesCache row_types(state);
  Digest digest;
  digest.AddNumber(state.entities.alive());
  for (std::uint32_t index = 0; index < state.entities.slots(); ++index) {
    const Entity entity = state.entities.At(index);
    const Location location = state.entities.Find(entity);
    if (!location) continue;
    const RowAddress at = state.AddressOf(location);
    digest.AddNumber(entity.bits());
    digest.AddText(state.names.Of(index));
    const RowTypes& held = row_types.Of(at.archetype, index);
    digest.AddNumber(held.schemas);
    for (std::size_t i = 0; i < held.types.size(); ++i) {
      const ComponentType& type = *held.types[i];
      if (type.layout->size == 0) continue;
      AddValue(*type.layout,
               held.columns[i] != nullptr ? held.columns[i]->Cell(at.row)
                                          : state.SideTableOf(type.id)->Find(index),
               digest);
    }
  }
  for (const ComponentType* type : state.catalog->Sorted()) {
    if (!type->resource || type->layout->local) continue;
    AddSchema(type->schema(), digest);
    AddValue(*type->layout, state.resources.at(type->id).data(), digest);
  }
  return digest.Finish();
}

}  // namespace orrery::internal

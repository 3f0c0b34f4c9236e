#include "world/hash.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "orrery/internal/fields.h"
#include "world/digest.h"

namespace orrery::internal {
namespace {

void AddValue(const Layout& layout, const std::byte* value, Digest& digest) {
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
          digest.AddText(LoadText(type.scalar, at));
        }
      }
    });
  }
}

void AddSchema(const Schema& schema, Digest& digest) {
  digest.AddText(schema.name);
  digest.AddNumber(schema.fields.size());
  for (const Field& field : schema.fields) {
    digest.AddText(field.name);
    digest.AddText(field.type.ToString());
  }
}

// What is the same for all rows of an archetype.
struct Shape {
  std::uint64_t schemas = 0;
  std::vector<const PagedColumn*> columns;  // By component name.
};

Shape ShapeOf(const State& state, ArchetypeId id) {
  std::vector<const ComponentType*> types;
  for (const ComponentId component : state.graph.Components(id)) {
    const ComponentType& type = (*state.catalog)[component];
    if (!type.layout->local) types.push_back(&type);
  }
  std::sort(types.begin(), types.end(), [](auto* a, auto* b) { return a->name() < b->name(); });
  Shape shape;
  Digest digest;
  for (const ComponentType* type : types) {
    AddSchema(type->schema(), digest);
    if (const PagedColumn* column = state[id].Find(type->id)) shape.columns.push_back(column);
  }
  shape.schemas = digest.Finish();
  return shape;
}

}  // namespace

std::uint64_t HashOf(const State& state) {
  std::vector<Shape> shapes(state.graph.size());
  for (ArchetypeId id = 0; id < state.graph.size(); ++id) {
    if (state[id].size > 0) shapes[id] = ShapeOf(state, id);
  }
  Digest digest;
  digest.AddNumber(state.entities.alive());
  for (std::uint32_t index = 0; index < state.entities.slots(); ++index) {
    const Entity entity = state.entities.At(index);
    const Location location = state.entities.Find(entity);
    if (!location) continue;
    const Position at = state.PositionOf(location);
    digest.AddNumber(entity.bits());
    digest.AddText(state.names.Of(index));
    digest.AddNumber(shapes[at.archetype].schemas);
    for (const PagedColumn* column : shapes[at.archetype].columns) {
      AddValue(*column->layout, column->Cell(at.row), digest);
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

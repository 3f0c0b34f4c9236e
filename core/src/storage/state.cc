#include "storage/state.h"

#include <algorithm>

#include "orrery/internal/failure.h"

namespace orrery::internal {

std::byte* TagAddress() {
  alignas(64) static std::byte tag;
  return &tag;
}

State::State() : chunks(1) { archetypes.emplace_back(MakeArchetype({})); }

const std::byte* State::ValueAt(Position position, ComponentId component) const {
  if (const PagedColumn* column = (*this)[position.archetype].Find(component)) {
    return column->Cell(position.row);
  }
  return graph.Contains(position.archetype, component) ? TagAddress() : nullptr;
}

std::uint64_t State::Count(const Predicate& predicate) const {
  const ArchetypeList matches = Match(predicate);
  std::uint64_t count = 0;
  for (const ArchetypeId id : *matches) count += (*this)[id].size;
  return count;
}

std::string State::Describe(Entity entity) const {
  const std::string_view name = entities.Find(entity) ? names.Of(entity.index()) : "";
  return name.empty() ? entity.ToString() : Cat(entity.ToString(), " (", name, ")");
}

absl::Status State::NotAlive(Entity entity) const {
  const bool destroyed = entity.generation() > 0 && entity.index() < entities.slots() &&
                         entity.generation() < entities.At(entity.index()).generation();
  return MakeError(
      Reason::kEntityNotFound,
      entity ? Cat("entity ", entity.ToString(), destroyed ? " was destroyed" : " doesn't exist")
             : "the null handle names no entity");
}

absl::Status State::Lacks(Entity entity, std::string_view component) const {
  return MakeError(Reason::kComponentNotFound,
                   Cat("entity ", Describe(entity), " has no ", component));
}

Archetype State::MakeArchetype(ArchetypeGraph::Set components) const {
  enum class EntityIndexCell : std::uint32_t {};
  const Layout& index = LayoutOf<EntityIndexCell>();
  Archetype archetype;
  std::vector<std::string_view> component_names;
  archetype.columns.reserve(components.size() + 1);
  archetype.columns.push_back({ComponentId::kNone, index.size, Unowned(index)});
  for (const ComponentId id : components) {
    const LayoutPtr& layout = (*catalog)[id].layout;
    component_names.push_back(layout->schema.name);
    if (layout->size > 0) archetype.columns.push_back({id, layout->size, layout});
    archetype.move_may_throw |= layout->lifecycle != nullptr && layout->lifecycle->move_may_throw;
  }
  archetype.columns.shrink_to_fit();
  std::sort(component_names.begin(), component_names.end());
  for (const std::string_view name : component_names) (archetype.order += name) += '\0';
  return archetype;
}

std::string State::FindInconsistency() const {
  if (archetypes.size() != graph.size()) return "the graph and the archetypes differ in number";
  std::uint64_t rows = 0;
  for (ArchetypeId id = 0; id < graph.size(); ++id) {
    const Archetype& archetype = (*this)[id];
    if (archetype.size > archetype.capacity) return Cat("archetype ", id, " is overfull");
    for (const PagedColumn& column : archetype.columns) {
      if (column.pages.size() != archetype.chunks.size()) return Cat("pages of archetype ", id);
      if (column.component == ComponentId::kNone) continue;
      if (column.layout != (*catalog)[column.component].layout) return Cat("layout in ", id);
      for (std::size_t page = 0; page < column.pages.size(); ++page) {
        const std::byte* found = locator.Find(column.layout->type_index, archetype.chunks[page]);
        if (found != nullptr && found != column.pages[page].data()) return Cat("locator of ", id);
      }
    }
    for (std::uint32_t row = 0; row < archetype.size; ++row, ++rows) {
      const Entity entity = entities.At(archetype.IndexAt(row));
      const Location location = entities.Find(entity);
      const Position position = PositionOf(location);
      if (!location || position.archetype != id || position.row != row) {
        return Cat("the index is wrong about ", entity.ToString());
      }
      const std::string_view name = names.Of(entity.index());
      if (!name.empty() && names.Find(name) != entity) return Cat("the name ", name);
    }
  }
  return rows == entities.alive() ? "" : "the count of living entities is wrong";
}

}  // namespace orrery::internal

#include "storage/state.h"

#include <algorithm>

#include "orrery/internal/failure.h"
#include "orrery/internal/interrupt.h"
#include "storage/query/selection.h"

namespace orrery::internal {

State::State() : chunks(1) { archetypes.emplace_back(MakeArchetype({})); }

const std::byte* State::ValueAt(RowAddress at, ComponentId component) const {
  if (const PagedColumn* column = (*this)[at.archetype].Find(component)) {
    return column->Cell(at.row);
  }
  if (const SideTable* side = SideTableOf(component)) return side->Find(IndexAt(at));
  return graph.Contains(at.archetype, component) ? TagAddress() : nullptr;
}

bool State::Has(RowAddress at, const ComponentType& type) const {
  if (!type.is_family()) return ValueAt(at, type.id) != nullptr;
  if (type.side()) {
    const auto& isotopes = catalog->IsotopesOf(type.id);
    Spend(16 * isotopes.size());
    return std::any_of(isotopes.begin(), isotopes.end(), [&](const auto& isotope) {
      return SideTableOf(isotope.second)->Has(IndexAt(at));
    });
  }
  const ArchetypeGraph::Set set = graph.Components(at.archetype);
  return std::any_of(set.begin(), set.end(),
                     [&](ComponentId id) { return (*catalog)[id].family == type.id; });
}

bool State::HasFinalizer(RowAddress at) const {
  bool found = (*this)[at.archetype].has_finalizer;
  ForEachAttached(IndexAt(at), [&](const ComponentType& type) {
    found = found || (type.options().finalizer && Has(at, type));
  });
  return found;
}

std::vector<ComponentId> State::ComponentsAt(RowAddress at) const {
  const ArchetypeGraph::Set set = graph.Components(at.archetype);
  Spend(set.size());
  std::vector<ComponentId> ids(set.begin(), set.end());
  ForEachAttached(IndexAt(at), [&](const ComponentType& type) {
    if (type.side() && Has(at, type)) ids.push_back(type.id);
  });
  return ids;
}

std::vector<std::uint32_t> State::HoldersOf(Entity target, const ComponentType& type,
                                            std::size_t slot, std::size_t most) const {
  std::vector<std::uint32_t> holders;
  ForEachHolder(
      target, type, slot, [&](std::uint32_t holder) { holders.push_back(holder); }, most);
  Spend(16);
  std::sort(holders.begin(), holders.end());
  return holders;
}

std::uint64_t State::Count(const Predicate& predicate) const {
  std::uint64_t count = 0;
  if (predicate.by_row()) {
    for (const PageRows& rows : SelectRows(*this, predicate)) count += rows.count;
    return count;
  }
  const ArchetypeList matches = Match(predicate);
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
  Spend(256 * components.size());
  Archetype archetype;
  std::vector<std::string_view> component_names;
  archetype.columns.reserve(components.size() + 1);
  archetype.columns.push_back({ComponentId::kNone, index.size, Unowned(index)});
  for (const ComponentId id : components) {
    const LayoutPtr& layout = (*catalog)[id].layout;
    component_names.push_back(layout->schema.name);
    if (layout->size > 0) archetype.columns.push_back({id, layout->size, layout});
    archetype.has_finalizer |= layout->schema.options.finalizer;
    archetype.terminating |= id == kTerminating;
    if (layout->schema.members.has_value()) archetype.kind = id;
    archetype.plain_bytes &= layout->lifecycle == nullptr;
    archetype.move_may_throw |= layout->lifecycle != nullptr && layout->lifecycle->move_may_throw;
  }
  archetype.columns.shrink_to_fit();
  std::sort(component_names.begin(), component_names.end());
  for (const std::string_view name : component_names) (archetype.order += name) += '\0';
  return archetype;
}

namespace {

std::string FindInconsistencyInResource(const State& state, const ComponentType& type) {
  for (const ComponentType::RefSlot slot : type.references) {
    const Entity target = RefAt(state.resources.at(type.id).data(), slot);
    if (target &&
        !(state.entities.Find(target) && state.attachments.MayHave(target.index(), type.id)))
      return "a ref";
  }
  return "";
}

// Each value that has a key is on that key's list, and the lists have no others.
bool IndexIsTrue(const State& state, const ComponentType& type, std::size_t number) {
  const KeyIndex& index = state.SideStorageOf(type.id).indexes[number];
  std::map<std::uint64_t, std::vector<std::uint32_t>> scanned;
  std::uint64_t entities = 0;
  for (std::uint32_t slot = 0; slot < state.entities.slots(); ++slot) {
    const std::byte* value =
        state.entities.LocationAt(slot) ? state.ValueAt(state.AddressAt(slot), type.id) : nullptr;
    if (value == nullptr) continue;
    if (const auto code = type.keys[number].CodeOf(value, index.seed())) {
      if (!state.attachments.MayHave(slot, type.id)) return false;
      scanned[*code].push_back(slot);
      ++entities;
    }
  }
  for (const auto& [code, holders] : scanned) {
    std::vector<std::uint32_t> listed;
    index.ForEach(code, [&](std::uint32_t slot) {
      listed.push_back(slot);
      return listed.size() <= entities;
    });
    std::sort(listed.begin(), listed.end());
    if (listed != holders || !state.entities.Find(index.First(code))) return false;
  }
  return index.entities() == entities && index.codes() == scanned.size();
}

std::string FindInconsistencyIn(const State& state, const ComponentType& type) {
  std::uint64_t values = 0;
  std::vector<std::uint64_t> links(type.references.size());
  for (std::uint32_t index = 0; index < state.entities.slots(); ++index) {
    const bool alive = static_cast<bool>(state.entities.LocationAt(index));
    const std::byte* value = alive ? state.ValueAt(state.AddressAt(index), type.id) : nullptr;
    if (!alive && state.SideStorageOf(type.id).marks.changed(index) != 0)
      return "a dead entity's mark";
    const bool known =
        state.SideStorageOf(type.id).marks.changed(index) != 0 || (value != nullptr && type.side());
    if (known && !state.attachments.MayHave(index, type.id)) return "an entity's attachments";
    if (value == nullptr) continue;
    ++values;
    for (std::size_t slot = 0; slot < links.size(); ++slot) {
      const Entity target = RefAt(value, type.references[slot]);
      if (!target) continue;
      ++links[slot];
      const std::vector<std::uint32_t> holders = state.HoldersOf(target, type, slot);
      if (!state.entities.Find(target) || !state.attachments.MayHave(index, type.id) ||
          !state.attachments.MayHave(target.index(), type.id) ||
          !std::binary_search(holders.begin(), holders.end(), index)) {
        return Cat("the ref of ", state.entities.At(index).ToString());
      }
    }
  }
  for (std::size_t slot = 0; slot < links.size(); ++slot) {
    if (links[slot] != state.SideStorageOf(type.id).references[slot].size())
      return "the count of refs";
  }
  for (std::size_t i = 0; i < type.keys.size(); ++i) {
    if (!IndexIsTrue(state, type, i)) return "the index " + type.schema().indexes[i].name;
  }
  return !type.side() || state.SideTableOf(type.id)->size() == values ? "" : "the count of values";
}

}  // namespace

std::string State::FindInconsistency() const {
  for (const ComponentType* type : catalog->with_side_storage()) {
    const std::string fault = type->resource ? FindInconsistencyInResource(*this, *type)
                                             : FindInconsistencyIn(*this, *type);
    if (!fault.empty()) return Cat(fault, " in ", type->name());
  }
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
        const bool owned = Owns(archetype.chunks[page]);
        if (owned && !(archetypes[id].unique() && column.pages[page].unique() &&
                       column.pages[page].digest() == 0))
          return Cat("the ownership of archetype ", id);
      }
    }
    for (std::uint32_t row = 0; row < archetype.size; ++row, ++rows) {
      const Entity entity = entities.At(archetype.IndexAt(row));
      const Location location = entities.Find(entity);
      const RowAddress at = AddressOf(location);
      if (!location || at.archetype != id || at.row != row) {
        return Cat("the index is wrong about ", entity.ToString());
      }
      const std::string_view name = names.Of(entity.index());
      if (!name.empty() && (names.Find(name) != entity || !attachments.MayHaveName(entity.index())))
        return Cat("the name ", name);
    }
  }
  return rows == entities.alive() ? "" : "the count of living entities is wrong";
}

}  // namespace orrery::internal

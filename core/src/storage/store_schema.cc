// The Store's changes of schema. Each is undone by a snapshot.

#include <algorithm>

#include "orrery/internal/memory.h"
#include "storage/store.h"

namespace orrery::internal {
namespace {

// Whether values of one layout are, as they lie, values of the other.
bool SameBytes(const Layout& a, const Layout& b) {
  if (a.lifecycle != nullptr || b.lifecycle != nullptr || a.size != b.size ||
      a.offsets != b.offsets || a.alignment != b.alignment) {
    return false;
  }
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < a.offsets.size(); ++i) {
    const FieldType type = a.schema.fields[i].type;
    if (type != b.schema.fields[i].type) return false;
    bytes += SizeOf(type.scalar) * type.elements();
  }
  return bytes == a.size;  // A gap could hold a member that is not a field.
}

}  // namespace

const ComponentType& Store::AddType(ComponentType type) {
  Snapshot();
  const ComponentType& added = state_.catalog.Mutable().Add(std::move(type));
  if (added.resource) state_.resources[added.id] = added.prototype;
  return added;
}

const ComponentType& Store::ReplaceType(ComponentType type, Converter convert) {
  Snapshot();
  const bool same_bytes = SameBytes(*(*state_.catalog)[type.id].layout, *type.layout);
  const ComponentType& fresh = state_.catalog.Mutable().Replace(std::move(type));
  const Layout& layout = *fresh.layout;
  const auto rebuild = [&](const Page* old, std::size_t rows, std::size_t capacity) {
    if (same_bytes) return *old;
    Page page = Page::ForRows(fresh.layout, capacity);
    page.FillIn(layout, 0, fresh.prototype.data(), rows);
    if (old != nullptr) convert(old->data(), page.data(), rows);
    return page;
  };
  if (fresh.resource) {
    Page& value = state_.resources.at(fresh.id);
    value = rebuild(&value, 1, 1);
    return fresh;
  }
  for (ArchetypeId id = 0; id < state_.graph.size(); ++id) {
    if (!state_.graph.Contains(id, fresh.id)) continue;
    // A tag may gain a column, or a component lose its own.
    const Archetype& old = state_[id];
    Archetype rebuilt = state_.MakeArchetype(state_.graph.Components(id));
    rebuilt.chunks = old.chunks;
    rebuilt.size = old.size;
    rebuilt.capacity = old.capacity;
    for (PagedColumn& column : rebuilt.columns) {
      const PagedColumn* before = old.Find(column.component);
      for (std::uint32_t page = 0; page < old.chunks.size(); ++page) {
        const Page* values = before == nullptr ? nullptr : &before->pages[page];
        column.pages.push_back(column.component == fresh.id
                                   ? rebuild(values, old.RowsIn(page), old.page_capacity())
                                   : *values);
      }
    }
    state_.archetypes[id] = Cow(std::move(rebuilt));
  }
  return fresh;
}

void Store::DropType(ComponentId id) {
  const UseMemoryReserve reserve;
  Snapshot();
  Predicate holders;
  holders.Require(id);
  const ArchetypeList matches = state_.Match(holders);
  for (const ArchetypeId archetype : *matches) {
    // From the last row, so that nothing else moves.
    while (const std::uint32_t size = state_[archetype].size) {
      ComponentId removed = id;
      Exchange(state_.entities.At(state_[archetype].IndexAt(size - 1)), {&removed, 1}, {});
    }
  }
  RemoveArchetypesWith(id);
  state_.resources.erase(id);
  ComponentType dropped = (*state_.catalog)[id];
  state_.locator.DropTable(dropped.layout->type_index);
  dropped.dropped = true;
  state_.catalog.Mutable().Replace(std::move(dropped));
}

// They are all empty. The others are numbered anew.
void Store::RemoveArchetypesWith(ComponentId id) {
  const ArchetypeGraph old_graph = state_.graph;
  std::vector<Cow<Archetype>> old = std::exchange(state_.archetypes, {});
  state_.graph.Reset();
  state_.queries.Clear();
  for (ArchetypeId before = 0; before < old_graph.size(); ++before) {
    if (old_graph.Contains(before, id)) {
      while (!old[before]->chunks.empty()) ReleaseLastChunk(old[before].Mutable());
      continue;
    }
    const ArchetypeId after = state_.graph.Of(old_graph.Components(before));
    for (const std::uint32_t chunk : old[before]->chunks) state_.chunks[chunk].archetype = after;
    state_.archetypes.push_back(std::move(old[before]));
  }
}

std::vector<StoredSystem>& Store::MutableSystems() {
  Snapshot();
  return state_.systems.Mutable();
}

}  // namespace orrery::internal

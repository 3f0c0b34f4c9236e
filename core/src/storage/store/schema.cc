// The Store's changes of schema. Each is undone by a snapshot.

#include <algorithm>

#include "orrery/internal/interrupt.h"
#include "orrery/internal/memory.h"
#include "orrery/limits.h"
#include "storage/query/selection.h"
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
  const ComponentType& added = Enter(std::move(type));
  if (!added.options().tracked || added.is_family()) return added;
  // Whoever follows the changes of this name has not been told who lost the dropped type.
  if (state_.catalog->WasDropped(added.name())) WritableAnnex(added.id).marks.set_horizon(Now());
  return added;
}

void Store::ForgetIsotopes(std::size_t size) noexcept {
  if (state_.catalog->size() <= size) return;
  state_.side_storage.resize(std::min(state_.side_storage.size(), size));
  state_.catalog.Mutable().Truncate(size);
}

// A world may gain many of these, so they take no snapshot: a rollback cuts them off the catalog.
const ComponentType& Store::Isotope(ComponentId family, Discriminant discriminant) {
  if (const ComponentType* known = state_.catalog->FindIsotope(family, discriminant)) return *known;
  return Enter(MakeIsotope((*state_.catalog)[family], discriminant));
}

const ComponentType& Store::Enter(ComponentType type) {
  const ComponentType& added = state_.catalog.Mutable().Add(std::move(type));
  if (added.resource) {
    state_.resources[added.id] = added.prototype;
  } else if (added.has_side_storage() && !added.is_family()) {
    state_.side_storage.resize(static_cast<std::size_t>(added.id));
    state_.side_storage.emplace_back(SideStorage(added));
  }
  return added;
}

const ComponentType& Store::ReplaceType(ComponentType type, Converter convert) {
  routes_.Clear();
  Snapshot();
  const ComponentType& fresh = ReplaceOne(std::move(type), convert);
  const auto isotopes = state_.catalog->IsotopesOf(fresh.id);
  for (const auto& [discriminant, id] : isotopes) {
    ComponentType isotope = MakeIsotope(fresh, discriminant);
    isotope.id = id;
    ReplaceOne(std::move(isotope), convert);
  }
  return fresh;
}

const ComponentType& Store::ReplaceOne(ComponentType type, Converter convert) {
  Spend(1024);
  const ComponentType old_type = (*state_.catalog)[type.id];
  const bool altered = old_type.version != type.version;
  // The index of refs is made anew, from values that must be sound.
  if (altered && !old_type.references.empty()) ExpectNothingDangles();
  const bool same_bytes = SameBytes(*old_type.layout, *type.layout);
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
    if (altered) CheckRefs(state_, fresh, value.data());
    return fresh;
  }
  for (const ArchetypeId id : ArchetypesWith(fresh.id)) {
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
  if (fresh.is_family()) return fresh;
  if (fresh.side()) ReplaceSide(fresh, *old_type.layout, convert);
  if (altered && (!old_type.references.empty() || !fresh.references.empty())) Reindex(fresh);
  if (altered && fresh.options().tracked) MarkAll(fresh);
  return fresh;
}

void Store::ReplaceSide(const ComponentType& type, const Layout& old, Converter convert) {
  SideTable& values = WritableAnnex(type.id).values.value();
  if (SameBytes(old, *type.layout)) return values.Relabel(type.layout);
  SideTable converted(type.layout);
  values.ForEach([&](std::uint32_t index) {
    const Page value = type.prototype.Clone(type.layout, 1, 1);
    convert(values.Find(index), value.data(), 1);
    converted.Insert(index, value.data(), edits_);
  });
  values = std::move(converted);
}

void Store::Reindex(const ComponentType& type) {
  const auto at = static_cast<std::size_t>(type.id);
  if (at >= state_.side_storage.size()) state_.side_storage.resize(at + 1);
  if (!state_.side_storage[at].has_value()) state_.side_storage[at].emplace(SideStorage(type));
  WritableAnnex(type.id).references.assign(type.references.size(), {});
  for (const Entity entity : EntitiesWith(type)) {
    Spend(64 * type.references.size());
    const std::byte* value = state_.ValueAt(state_.Locate(entity), type.id);
    CheckRefs(state_, type, value);
    Relink(entity.index(), type, nullptr, value);
  }
}

void Store::MarkAll(const ComponentType& type) {
  for (const Entity entity : EntitiesWith(type)) {
    Spend(16);
    Mark(type.id, entity.index(), Now());
  }
}

// In row order, so that which value an error names doesn't depend on when archetypes were made.
std::vector<ArchetypeId> Store::ArchetypesWith(ComponentId id) {
  const std::span<const ArchetypeId> all = state_.graph.AllWith(id);
  std::vector<ArchetypeId> sorted(all.begin(), all.end());
  std::sort(sorted.begin(), sorted.end(),
            [&](ArchetypeId a, ArchetypeId b) { return state_[a].order < state_[b].order; });
  return sorted;
}

std::vector<Entity> Store::EntitiesWith(const ComponentType& type) {
  std::vector<Entity> entities;
  const auto add = [&](std::uint32_t index) { entities.push_back(state_.entities.At(index)); };
  if (const SideTable* side = state_.SideTableOf(type.id)) {
    side->ForEach(add);
    const std::vector<PageRows> pages = SelectAmong(state_, {}, std::exchange(entities, {}));
    for (const PageRows& page : pages) {
      for (std::size_t i = 0; i < page.count; ++i) add(state_.IndexAt(page.At(i)));
    }
    return entities;
  }
  for (const ArchetypeId id : ArchetypesWith(type.id)) {
    Spend(64 + 4 * std::size_t{state_[id].size});
    for (std::uint32_t row = 0; row < state_[id].size; ++row) add(state_[id].IndexAt(row));
  }
  return entities;
}

void Store::DropType(ComponentId id) {
  const UseMemoryReserve reserve;
  Snapshot();
  const auto isotopes = state_.catalog->IsotopesOf(id);
  for (const auto& isotope : isotopes) DropValues(isotope.second);
  DropValues(id);
  routes_.Clear();
  // Dead archetypes count against the limit.
  if (state_.graph.size() > kMaxArchetypes / 2) RemoveDeadArchetypes();
}

void Store::RemoveDeadArchetypes() {
  const UseMemoryReserve reserve;
  const auto is_dead = [&](ArchetypeId archetype) {
    const ArchetypeGraph::Set set = state_.graph.Components(archetype);
    return std::any_of(set.begin(), set.end(),
                       [&](ComponentId held) { return (*state_.catalog)[held].dropped; });
  };
  for (ArchetypeId id = 0; id < state_.graph.size(); ++id) {
    if (is_dead(id)) return RemoveArchetypes(is_dead);
  }
}

void Store::DropValues(ComponentId id) {
  ComponentType dropped = (*state_.catalog)[id];
  const std::vector<Entity> entities = EntitiesWith(dropped);
  // From the last row, so that nothing else moves. Losing a finalizer may destroy others.
  for (auto entity = entities.rbegin(); entity != entities.rend(); ++entity) {
    Spend(128);
    if (state_.entities.Find(*entity)) ExchangeParts(*entity, {&id, 1}, {});
  }
  state_.resources.erase(id);
  if (const auto at = static_cast<std::size_t>(id); at < state_.side_storage.size())
    state_.side_storage[at].reset();
  state_.locator.DropTable(dropped.layout->type_index);
  dropped.dropped = true;
  state_.catalog.Mutable().Replace(std::move(dropped));
}

// They must be empty. The others are numbered anew.
void Store::RemoveArchetypes(absl::FunctionRef<bool(ArchetypeId)> unwanted) {
  routes_.Clear();
  ArchetypeGraph graph;
  std::vector<Cow<Archetype>> kept;
  for (ArchetypeId before = 0; before < state_.graph.size(); ++before) {
    Cow<Archetype>& archetype = state_.archetypes[before];
    if (before != ArchetypeGraph::kEmpty && unwanted(before)) {
      while (!archetype->chunks.empty()) ReleaseLastChunk(archetype.Mutable());
      continue;
    }
    Spend(256);
    const ArchetypeId after = graph.Of(state_.graph.Components(before));
    for (const std::uint32_t chunk : archetype->chunks) state_.chunks[chunk].archetype = after;
    kept.push_back(archetype);
  }
  state_.graph = std::move(graph);
  state_.archetypes = std::move(kept);
  state_.queries.Clear();
}

std::vector<StoredSystem>& Store::MutableSystems() {
  Snapshot();
  return state_.systems.Mutable();
}

std::uint64_t Store::TakeSystemPlace() {
  if (state_.progress.systems_added == kMaxSystemsAdded) {
    Fail(Reason::kLimitExceeded, "a world can be given at most ", kMaxSystemsAdded,
         " systems, counting dropped ones; use CREATE OR REPLACE SYSTEM");
  }
  return ++state_.progress.systems_added;
}

}  // namespace orrery::internal

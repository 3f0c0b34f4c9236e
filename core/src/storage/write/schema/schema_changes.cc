#include "storage/write/schema/schema_changes.h"

#include <algorithm>

#include "orrery/internal/failure.h"
#include "storage/query/selection.h"
#include "storage/write/checks.h"
#include "storage/write/type_hook.h"

namespace orrery::internal {
namespace {

// Whether values of one layout are valid values of the other, byte for byte.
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
  return bytes == a.size;  // Padding could hold a member that is not a field.
}

// In row order, so that which value an error names doesn't depend on when archetypes were made.
std::vector<ArchetypeId> ArchetypesWith(State& state, ComponentId id) {
  const std::span<const ArchetypeId> all = state.graph.AllWith(id);
  std::vector<ArchetypeId> sorted(all.begin(), all.end());
  std::sort(sorted.begin(), sorted.end(),
            [&](ArchetypeId a, ArchetypeId b) { return state[a].order < state[b].order; });
  return sorted;
}

void ConvertSide(Store& store, const ComponentType& type, Converter convert) {
  SideTable& values = store.pages.OwnSide(type.id).values.value();
  SideTable converted(type.layout);

  values.ForEach([&](std::uint32_t index) {
    const Page value = type.prototype.Clone(type.layout, 1, 1);
    convert(values.Find(index), value.data(), 1);
    converted.Insert(store.state.entities.At(index), value.data(), store.undo);
  });
  values = std::move(converted);
}

void ExpectPlainEvent(const ComponentType& type) {
  if (!type.references.empty()) {
    Fail(Reason::kInvalidRequest, "an event outlasts the entities that it names, so ", type.name(),
         ".", type.FieldOf(type.references[0]).name, " can't be a ref; use entity");
  }
  if (type.schema() != Schema{type.name(), type.schema().fields} || type.layout->local) {
    Fail(Reason::kInvalidRequest, "the event ", type.name(),
         " must have declared fields, and no options, members, indexes or constraints");
  }
}

void RefreshDirectory(Store& store, const ComponentType& type) {
  if (type.bound != nullptr) store.pages.directory().RefreshType(store.state, type.bound->key);
}

void MarkAll(Store& store, const ComponentType& type) {
  for (const Entity entity : EntitiesWith(store.state, type)) {
    Spend(16);
    store.pages.OwnSide(type.id).marks.Change(entity.index(), store.Now(), store.undo);
  }
}

// Gives the archetypes that have the type its new name and layout. `rebuild(old, rows, capacity)`
// returns each new page of its values; `old` is null if the type was a tag.
void RebuildArchetypes(State& state, ComponentId component,
                       absl::FunctionRef<Page(const Page*, std::size_t, std::size_t)> rebuild) {
  for (const ArchetypeId id : ArchetypesWith(state, component)) {
    // A tag may gain a column, or a component lose its own.
    const Archetype& old = state[id];
    Archetype rebuilt = state.MakeArchetype(state.graph.Components(id));
    rebuilt.chunks = old.chunks;
    rebuilt.size = old.size;
    rebuilt.capacity = old.capacity;
    for (PagedColumn& column : rebuilt.columns) {
      const PagedColumn* before = old.Find(column.component);
      for (std::uint32_t page = 0; page < old.chunks.size(); ++page) {
        const Page* values = before == nullptr ? nullptr : &before->pages[page];
        column.pages.push_back(column.component == component
                                   ? rebuild(values, old.RowsIn(page), old.page_capacity())
                                   : *values);
      }
    }
    state.archetypes[id] = Cow(std::move(rebuilt));
  }
}

const ComponentType& ReplaceOne(Store& store, ComponentType type, Converter convert) {
  State& state = store.state;
  Spend(1024);
  const ComponentType old_type = (*state.catalog)[type.id];
  const bool altered = old_type.version != type.version;
  // The ref index is about to be rebuilt from the values, so no ref may dangle.
  if (altered && !old_type.references.empty()) store.cascade.ExpectNothingDangles(state);
  const bool same_bytes = SameBytes(*old_type.layout, *type.layout);
  const ComponentType& fresh = state.catalog.Mutable().Replace(std::move(type));
  const Layout& layout = *fresh.layout;
  const auto rebuild = [&](const Page* old, std::size_t rows, std::size_t capacity) {
    if (same_bytes) return *old;
    Page page = Page::ForRows(fresh.layout, capacity);
    page.FillIn(layout, 0, fresh.prototype.data(), rows);
    if (old != nullptr) convert(old->data(), page.data(), rows);
    return page;
  };
  if (fresh.resource) {
    Page& value = state.resources.at(fresh.id);
    value = rebuild(&value, 1, 1);
    if (altered) IndexRefs(store, fresh);
    return fresh;
  }
  if (fresh.event) {
    ExpectPlainEvent(fresh);
    state.event_queues.at(fresh.id).Mutable().Convert(fresh.layout, rebuild);
    return fresh;
  }
  RebuildArchetypes(state, fresh.id, rebuild);
  if (fresh.is_family()) return fresh;
  if (fresh.side() && same_bytes) store.pages.OwnSide(fresh.id).values->Relabel(fresh.layout);
  if (fresh.side() && !same_bytes) ConvertSide(store, fresh, convert);
  if (altered && (!old_type.references.empty() || !fresh.references.empty()))
    IndexRefs(store, fresh);
  for (std::size_t i = 0; altered && i < fresh.keys.size(); ++i) BuildIndex(store, fresh, i);
  if (altered && fresh.checks != nullptr) SuspectValues(store, fresh);
  if (altered && fresh.options().tracked) MarkAll(store, fresh);
  return fresh;
}

void DropValues(Transaction& transaction, ComponentId id) {
  State& state = transaction.store().state;
  ComponentType dropped = (*state.catalog)[id];
  const std::vector<Entity> entities = EntitiesWith(state, dropped);
  // Start from the last row, so that nothing else moves. Losing a finalizer may destroy others.
  for (auto entity = entities.rbegin(); entity != entities.rend(); ++entity) {
    Spend(128);
    const Location location = state.entities.Find(*entity);
    if (!location) continue;
    const Route& route =
        transaction.routes().Unchecked(state.AddressOf(location).archetype, {&id, 1}, {});
    transaction.Follow(*entity, location, route, nullptr);
  }
  transaction.store().ForgetRoutes();
  state.resources.erase(id);
  if (state.event_queues.erase(id) > 0) {
    for (StoredSystem& system : state.systems.Mutable()) {
      system.events_read.erase(id);
      system.event_starts.erase(id);
    }
  }
  if (const auto at = static_cast<std::size_t>(id); at < state.side_storage.size())
    state.side_storage[at].reset();
  dropped.dropped = true;
  RefreshDirectory(transaction.store(), state.catalog.Mutable().Replace(std::move(dropped)));
}

}  // namespace

const ComponentType& AddType(Transaction& transaction, ComponentType type) {
  Store& store = transaction.store();
  store.undo.CopyState();
  const ComponentType& added = EnterType(store.state, std::move(type));
  RefreshDirectory(store, added);
  // Set the horizon: a watcher of this name may have missed the last events of an earlier type.
  if (added.event) store.state.event_queues.at(added.id).Mutable().set_horizon(store.Now());
  if (!added.options().tracked || added.is_family()) return added;
  // Set the horizon: a reader of this name's changes wasn't told who lost the dropped type.
  if (store.state.catalog->WasDropped(added.name()))
    store.pages.OwnSide(added.id).marks.set_horizon(store.Now());
  return added;
}

// A world may gain many isotopes, so adding one takes no snapshot: a rollback truncates the
// catalog.
const ComponentType& AddIsotope(Transaction& transaction, ComponentId family,
                                Discriminant discriminant) {
  const Catalog& catalog = *transaction.state().catalog;
  if (const ComponentType* known = catalog.FindIsotope(family, discriminant)) return *known;
  transaction.store().undo.Open();
  return EnterType(transaction.store().state, MakeIsotope(catalog[family], discriminant));
}

const ComponentType& EnterType(State& state, ComponentType type) {
  if (type.event) ExpectPlainEvent(type);
  const ComponentType& added = state.catalog.Mutable().Add(std::move(type));
  if (added.resource) {
    state.resources[added.id] = added.prototype;
  } else if (added.event) {
    state.event_queues.emplace(added.id, EventQueue(added.layout));
  } else if (added.has_side_storage() && !added.is_family()) {
    state.side_storage.resize(static_cast<std::size_t>(added.id));
    state.side_storage.emplace_back(SideStorage(added));
  }
  return added;
}

const ComponentType& ReplaceType(Transaction& transaction, ComponentType type, Converter convert) {
  Store& store = transaction.store();
  store.ForgetRoutes();
  store.undo.CopyState();
  const ComponentType& fresh = ReplaceOne(store, std::move(type), convert);
  const auto isotopes = store.state.catalog->IsotopesOf(fresh.id);
  for (const auto& [discriminant, id] : isotopes) {
    ComponentType isotope = MakeIsotope(fresh, discriminant);
    isotope.id = id;
    ReplaceOne(store, std::move(isotope), convert);
  }
  store.state.epoch.End();
  RefreshDirectory(store, fresh);
  return fresh;
}

void IndexRefs(Store& store, const ComponentType& type) {
  State& state = store.state;
  if (type.resource) {
    CheckRefs(state, type, state.resources.at(type.id).data());
    return state.AttachTargets(type, state.resources.at(type.id).data());
  }
  EnsureSideStorage(store, type).references.assign(type.references.size(), {});
  for (const Entity entity : EntitiesWith(state, type)) {
    const std::byte* value = state.ValueAt(state.Locate(entity), type.id);
    RefHook().Check({store, type}, value, nullptr);
    RefHook().OnInsert({store, type}, entity, value);
  }
}

void BuildIndex(Store& store, const ComponentType& type, std::size_t number) {
  State& state = store.state;
  store.pages.OwnSide(type.id).indexes[number] = {};
  for (const Entity entity : EntitiesWith(state, type))
    AddToIndex({store, type}, number, entity, state.ValueAt(state.Locate(entity), type.id));
}

void SuspectValues(Store& store, const ComponentType& type) {
  for (const Entity entity : EntitiesWith(store.state, type))
    store.constraints.NoteValue(type.id, entity);
}

SideStorage& EnsureSideStorage(Store& store, const ComponentType& type) {
  auto& all = store.state.side_storage;
  const auto at = static_cast<std::size_t>(type.id);
  if (at >= all.size()) all.resize(at + 1);
  if (!all[at].has_value()) all[at].emplace();
  return store.pages.OwnSide(type.id);
}

void RelabelArchetypes(State& state, ComponentId id) {
  RebuildArchetypes(state, id, [](const Page* old, std::size_t, std::size_t) { return *old; });
}

std::vector<Entity> EntitiesWith(State& state, const ComponentType& type) {
  std::vector<Entity> entities;
  const auto add = [&](std::uint32_t index) { entities.push_back(state.entities.At(index)); };
  if (const SideTable* side = state.SideTableOf(type.id)) {
    side->ForEach(add);
    const std::vector<PageRows> pages = SelectAmong(state, {}, std::exchange(entities, {}));
    for (const PageRows& page : pages) {
      for (std::size_t i = 0; i < page.count; ++i) add(state.IndexAt(page.At(i)));
    }
    return entities;
  }
  for (const ArchetypeId id : ArchetypesWith(state, type.id)) {
    Spend(64 + 4 * std::size_t{state[id].size});
    for (std::uint32_t row = 0; row < state[id].size; ++row) add(state[id].IndexAt(row));
  }
  return entities;
}

void DropType(Transaction& transaction, ComponentId id) {
  const UseMemoryReserve reserve;
  Store& store = transaction.store();
  store.undo.CopyState();
  const auto isotopes = store.state.catalog->IsotopesOf(id);
  for (const auto& isotope : isotopes) DropValues(transaction, isotope.second);
  DropValues(transaction, id);
  // Dead archetypes count against the limit.
  if (store.state.graph.size() > kMaxArchetypes / 2) RemoveDeadArchetypes(store);
}

void RemoveDeadArchetypes(Store& store) {
  const State& state = store.state;
  const UseMemoryReserve reserve;
  const auto is_dead = [&](ArchetypeId archetype) {
    const ArchetypeGraph::Set set = state.graph.Components(archetype);
    return std::any_of(set.begin(), set.end(),
                       [&](ComponentId held) { return (*state.catalog)[held].dropped; });
  };
  for (ArchetypeId id = 0; id < state.graph.size(); ++id) {
    if (is_dead(id)) return RemoveArchetypes(store, is_dead);
  }
}

void RemoveArchetypes(Store& store, absl::FunctionRef<bool(ArchetypeId)> unwanted) {
  State& state = store.state;
  store.ForgetRoutes();
  ArchetypeGraph graph;
  std::vector<Cow<Archetype>> kept;
  for (ArchetypeId before = 0; before < state.graph.size(); ++before) {
    Cow<Archetype>& archetype = state.archetypes[before];
    if (before != ArchetypeGraph::kEmpty && unwanted(before)) {
      while (!archetype->chunks.empty()) store.pages.ReleaseLastChunk(archetype.Mutable());
      continue;
    }
    Spend(256);
    const ArchetypeId after = graph.Of(state.graph.Components(before));
    for (const std::uint32_t chunk : archetype->chunks) state.chunks[chunk].archetype = after;
    kept.push_back(archetype);
  }
  state.graph = std::move(graph);
  state.archetypes = std::move(kept);
  state.queries.Clear();
}

std::vector<StoredSystem>& MutableSystems(Transaction& transaction) {
  transaction.store().undo.CopyState();
  return transaction.store().state.systems.Mutable();
}

std::uint64_t TakeSystemPlace(Progress& progress) {
  if (progress.systems_added == kMaxSystemsAdded) {
    Fail(Reason::kLimitExceeded, "a world can be given at most ", kMaxSystemsAdded,
         " systems, counting dropped ones; use CREATE OR REPLACE SYSTEM");
  }
  return ++progress.systems_added;
}

}  // namespace orrery::internal

#include "storage/write/schema/redeclaration.h"

#include <algorithm>

#include "orrery/internal/interrupt.h"
#include "storage/write/schema/schema_changes.h"

namespace orrery::internal {
namespace {

// Calls `take(value)` with a value that it may move from.
template <class F>
void WithCopy(const ComponentType& type, const std::byte* value, F take) {
  Spend(128 + type.layout->size);
  if (type.layout->lifecycle == nullptr) return take(const_cast<std::byte*>(value));
  Page copy = Page::ForRows(type.layout, 1);
  copy.CopyIn(*type.layout, 0, value, 1);
  take(copy.data());
}

void MoveRow(Store& store, Entity entity, Routes::Ids removed, Routes::Ids added, Values values) {
  const Location location = store.state.entities.Find(entity);
  const ArchetypeId from = store.state.AddressOf(location).archetype;
  store.tables().Move<false>(entity, location, store.routes.Unchecked(from, removed, added),
                             values);
}

// Call this while the catalog still has `old`.
void MoveToSide(Store& store, const ComponentType& old, const ComponentType& fresh,
                std::span<const Entity> holders) {
  State& state = store.state;
  SideTable values(fresh.layout);
  for (const Entity entity : holders) {
    WithCopy(old, state.ValueAt(state.Locate(entity), old.id),
             [&](std::byte* value) { values.Insert(entity, value, store.undo); });
    state.attachments.Add(entity.index(), old.id);
    if (!old.side()) MoveRow(store, entity, {&old.id, 1}, {}, nullptr);
  }
  EnsureSideStorage(store, old).values = std::move(values);
}

// Call this after the catalog has `fresh`.
void MoveToTable(Store& store, const ComponentType& fresh, std::span<const Entity> holders) {
  const SideTable values = *std::exchange(store.pages.OwnSide(fresh.id).values, std::nullopt);
  for (const Entity entity : holders) {
    WithCopy(fresh, values.Find(entity.index()), [&](std::byte* value) {
      MoveRow(store, entity, {}, {&fresh.id, 1}, &value);
    });
  }
}

// Marks the component as just added on every entity that has it. Earlier history is unknown.
void BeginTracking(Store& store, const ComponentType& type) {
  ChangeMarks& marks = EnsureSideStorage(store, type).marks;
  marks.set_horizon(store.Now());
  for (const Entity entity : EntitiesWith(store.state, type)) {
    Spend(32);
    store.state.attachments.Add(entity.index(), type.id);
    marks.Toggle(entity.index(), store.Now(), store.undo);
  }
}

void KeepOrBuildIndexes(Store& store, const ComponentType& old, const ComponentType& fresh) {
  const std::vector<IndexDeclaration>& declared = old.schema().indexes;
  std::vector<KeyIndex> built = std::exchange(EnsureSideStorage(store, fresh).indexes,
                                              std::vector<KeyIndex>(fresh.keys.size()));
  for (std::size_t i = 0; i < fresh.keys.size(); ++i) {
    const auto same = std::ranges::find(declared, fresh.schema().indexes[i]);
    if (same == declared.end()) {
      BuildIndex(store, fresh, i);
    } else {
      store.pages.OwnSide(fresh.id).indexes[i] = std::move(built[same - declared.begin()]);
    }
  }
}

const ComponentType& RedeclareOne(Store& store, ComponentType type) {
  State& state = store.state;
  Spend(1024);
  const ComponentType old = (*state.catalog)[type.id];
  const bool has_values = !old.is_family() && old.role() == TypeRole::kComponent;
  const bool moves = has_values && old.options().storage != type.options().storage;
  const std::vector<Entity> holders = moves ? EntitiesWith(state, old) : std::vector<Entity>();
  if (moves && type.side()) MoveToSide(store, old, type, holders);
  store.ForgetRoutes();
  const ComponentType& fresh = state.catalog.Mutable().Replace(std::move(type));
  if (!has_values) return fresh;

  RelabelArchetypes(state, fresh.id);
  if (fresh.side()) store.pages.OwnSide(fresh.id).values->Relabel(fresh.layout);
  if (moves && !fresh.side()) MoveToTable(store, fresh, holders);
  if (fresh.options().tracked && !old.options().tracked) BeginTracking(store, fresh);
  if (old.options().tracked && !fresh.options().tracked) store.pages.OwnSide(fresh.id).marks = {};
  if (old.schema().indexes != fresh.schema().indexes) KeepOrBuildIndexes(store, old, fresh);
  if (fresh.schema().checks.size() > old.schema().checks.size()) SuspectValues(store, fresh);
  if (old.has_side_storage() && !fresh.has_side_storage())
    state.side_storage[static_cast<std::size_t>(fresh.id)].reset();
  return fresh;
}

}  // namespace

const ComponentType& RedeclareType(Transaction& transaction, ComponentType type) {
  Store& store = transaction.store();
  State& state = store.state;
  store.ForgetRoutes();
  store.undo.CopyState();
  const bool leaves_tables = type.side() && !(*state.catalog)[type.id].side();
  const ComponentType& fresh = RedeclareOne(store, std::move(type));
  const auto isotopes = state.catalog->IsotopesOf(fresh.id);
  for (const auto& [discriminant, id] : isotopes) {
    ComponentType isotope = MakeIsotope(fresh, discriminant);
    isotope.id = id;
    RedeclareOne(store, std::move(isotope));
  }
  if (leaves_tables) {
    RemoveArchetypes(store, [&](ArchetypeId archetype) {
      return std::ranges::any_of(state.graph.Components(archetype),
                                 [&](ComponentId id) { return (*state.catalog)[id].side(); });
    });
  }
  store.ForgetRoutes();
  state.queries.Clear();  // Archetypes are in the order of their components' names.
  state.epoch.End();
  store.pages.directory().RefreshAll(state);
  return fresh;
}

}  // namespace orrery::internal

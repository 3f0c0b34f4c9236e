// World's writes of one entity, whose types are C++ types.

#include "absl/container/inlined_vector.h"

#include "exec/schema/kinds.h"
#include "orrery/internal/fields.h"
#include "orrery/world.h"
#include "storage/write/checks.h"
#include "storage/write/type_hook.h"
#include "world/engine.h"
#include "world/set_component.h"

namespace orrery {
namespace internal {
namespace {

using IdList = absl::InlinedVector<ComponentId, 8>;

const ComponentType& Admit(TypeBinder types, const Argument& argument,
                           TypeRole role = TypeRole::kComponent) {
  const Layout& cpp = *argument.type;
  if (cpp.lifecycle != nullptr) CheckTextFields(cpp, argument.value, argument.rows);
  if (!argument.isotope.has_value()) return types.ToWrite(cpp, role);
  return types.ToWrite({.type = &cpp, .isotope = argument.isotope}, nullptr, role);
}

[[gnu::noinline]] void CheckTextOf(const WriteShape& shape, ValueList values) {
  for (std::size_t i = 0; i < shape.added.size(); ++i) {
    const Layout& cpp = shape.added[i]();
    if (cpp.lifecycle != nullptr) CheckTextFields(cpp, values.values[i], 1);
  }
}

// `entity` is null for a spawn.
[[gnu::noinline]] const Route& LearnRoute(Engine& engine, Transaction& transaction, Entity entity,
                                          ArchetypeId from, const WriteShape& shape,
                                          ValueList values) {
  const State& state = engine.state();
  bool same_for_all = values.isotopes == nullptr;
  IdList removed;
  for (const WriteShape::Type layout : shape.removed) {
    const ComponentType* type = state.catalog->FindBound(layout().key);
    if (type == nullptr || type->dropped || type->event)
      type = state.catalog->Resolve({.type = &layout(), .may_be_unknown = true});
    if (type == nullptr) Throw(state.Lacks(entity, layout().schema.name));
    same_for_all &= !type->is_family();
    removed.push_back(type->id);
  }
  IdList added;
  for (std::size_t i = 0; i < shape.added.size(); ++i) {
    const auto isotope = values.isotopes == nullptr ? std::nullopt : values.isotopes[i];
    added.push_back(
        Admit(engine.TypesFor(transaction), {&shape.added[i](), nullptr, 0, isotope}).id);
  }
  Routes& routes = transaction.routes();
  const Route& route = entity ? routes.ForExchange(entity, removed, added) : routes.ForSpawn(added);
  if (same_for_all) routes.Remember(shape, from, route);
  return route;
}

[[gnu::always_inline]] inline const Route& RouteFor(Engine& engine, Transaction& transaction,
                                                    Entity entity, ArchetypeId from,
                                                    const WriteShape& shape, ValueList values) {
  if (!shape.plain_bytes) [[unlikely]] {
    CheckTextOf(shape, values);
  }
  const Route* known = values.isotopes == nullptr ? engine.store.routes.Find(shape, from) : nullptr;
  if (known != nullptr) [[likely]] {
    return *known;
  }
  return LearnRoute(engine, transaction, entity, from, shape, values);
}

// Call after a write to the entity's page. Enables inline writes to that page, if they need only
// copy the value.
void AllowInlineWrites(Store& store, Entity entity, const ComponentType& type) {
  if (type.side() || HasHooks(type) || type.layout->size == 0 ||
      type.family != ComponentId::kNone || store.events.WantsSet(type.id))
    return;
  store.pages.directory().AllowWrites(store.state, type.bound->key,
                                      store.state.entities.Find(entity).chunk());
}

}  // namespace

absl::StatusOr<SetResult> SetValue(Engine& engine, Entity entity, const Argument& value) {
  return engine.Write(Transaction::kOneWrite, [&](Transaction& transaction) {
    engine.state().entities.Prefetch(entity);
    const ComponentType& type = Admit(engine.TypesFor(transaction), value);
    if (!type.keys.empty() && !type.is_family()) {
      const KeyIndex& index = engine.state().SideStorageOf(type.id).indexes.front();
      index.Prefetch(entity);
      if (type.keys.front().exact())
        index.Prefetch(type.keys.front().CodeOf(value.value, 0).value_or(0));
    }

    const SetResult result = SetComponent(transaction, engine.locks, entity, type,
                                          [&](const std::byte* /*old*/) { return value.value; });
    if (result == SetResult::kUpdated) AllowInlineWrites(engine.store, entity, type);
    return result;
  });
}

void* FindMutableValue(Engine& engine, Entity entity, const Layout& type,
                       std::optional<Discriminant> isotope) {
  engine.locks.ExpectNotReadOnly();
  const State& state = engine.StateBinding(std::array{&type});
  const ComponentType* bound =
      isotope.has_value()
          ? state.catalog->Resolve({.type = &type, .may_be_unknown = true, .isotope = isotope})
          : state.catalog->FindBound(type.key);
  if (bound == nullptr || bound->dropped) return nullptr;
  ExpectMutable(*bound);
  if (!state.entities.Find(entity)) return nullptr;
  const RowAddress at = state.Locate(entity);
  const std::byte* value = state.ValueAt(at, bound->id);
  if (value == nullptr || type.size == 0) return const_cast<std::byte*>(value);
  engine.locks.ExpectWritable(*bound);

  Store& store = engine.store;
  std::byte* writable = store.pages.OwnValue(at, bound->id);
  store.state.lent = true;
  AllowInlineWrites(store, entity, *bound);
  ChangeMarks* marks = bound->options().tracked ? &store.pages.OwnSide(bound->id).marks : nullptr;
  if (marks != nullptr) marks->Prepare(entity.index());
  store.state.progress.CountCommit();
  NoUndo no_undo;
  if (marks != nullptr) marks->Change(entity.index(), engine.LastStamp(), no_undo);
  return writable;
}

}  // namespace internal

using internal::Engine;
using internal::Route;
using internal::Transaction;

absl::StatusOr<Entity> World::SpawnValues(const internal::WriteShape& shape,
                                          internal::ValueList values) {
  Engine& self = engine();
  return self.Write(
      Transaction::kOneWrite, [&](Transaction & transaction) __attribute__((always_inline)) {
        self.locks.ExpectUnlocked("spawn");
        const Route& route =
            internal::RouteFor(self, transaction, {}, internal::Routes::kNowhere, shape, values);
        const Entity entity = transaction.Spawn(route, values.values);
        if (!route.initializers.empty()) RunInitializers(transaction, route, {&entity, 1});
        return entity;
      });
}

absl::StatusOr<std::vector<Entity>> World::SpawnRows(std::span<const internal::Argument> rows) {
  return engine().Write(Transaction::kManyWrites, [&](Transaction& transaction) {
    engine().locks.ExpectUnlocked("spawn");
    std::vector<Entity> spawned(internal::CommonRows(rows));
    std::vector<ComponentId> ids;
    std::vector<std::byte*> values;
    for (const internal::Argument& column : rows) {
      ids.push_back(internal::Admit(engine().TypesFor(transaction), column).id);
      values.push_back(column.value);
    }
    const Route& route = transaction.routes().ForSpawn(ids);
    transaction.SpawnMany(route, values.data(), spawned);
    RunInitializers(transaction, route, spawned);
    return spawned;
  });
}

template <internal::BareStep kLikely>
absl::Status World::ExchangeValues(Entity entity, const internal::WriteShape& shape,
                                   internal::ValueList values) {
  Engine& self = engine();
  return self.Write(
      Transaction::kOneWrite, [&](Transaction & transaction) __attribute__((always_inline)) {
        self.locks.ExpectUnlocked("add or remove a component");
        const internal::Location location = transaction.Locate(entity);
        const internal::ArchetypeId from = self.state().AddressOf(location).archetype;
        transaction.Follow<kLikely>(
            entity, location, internal::RouteFor(self, transaction, entity, from, shape, values),
            values.values);
      });
}

template absl::Status World::ExchangeValues<Route::Bare::kRow>(Entity, const internal::WriteShape&,
                                                               internal::ValueList);
template absl::Status World::ExchangeValues<Route::Bare::kSideInsert>(Entity,
                                                                      const internal::WriteShape&,
                                                                      internal::ValueList);
template absl::Status World::ExchangeValues<Route::Bare::kSideErase>(Entity,
                                                                     const internal::WriteShape&,
                                                                     internal::ValueList);

absl::Status World::Destroy(Entity entity) {
  Engine& self = engine();
  return self.Write(
      Transaction::kOneWrite, [&](Transaction & transaction) __attribute__((always_inline)) {
        self.locks.ExpectUnlocked("destroy");
        transaction.Destroy(entity);
      });
}

absl::Status World::SetResourceValue(const internal::Argument& value) {
  return engine().Write(Transaction::kOneWrite, [&](Transaction& transaction) {
    transaction.SetResource(
        internal::Admit(engine().TypesFor(transaction), value, internal::TypeRole::kResource),
        value.value);
  });
}

}  // namespace orrery

#include "orrery/reader.h"

#include <algorithm>

#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"
#include "storage/query/selection.h"
#include "world/engine.h"
#include "world/scan.h"
#include "world/summaries/hash.h"

namespace orrery {

using internal::Catch;
using internal::ComponentType;
using internal::Layout;
using internal::Predicate;
using internal::State;
using internal::TypeRole;

Reader::Reader(std::shared_ptr<internal::Engine> engine)
    : engine_(std::move(engine)),
      state_(&engine_->store.state),
      directory_(&engine_->store.pages.directory()) {}

std::uint64_t Reader::Revision() const { return engine_->state().progress.revision; }

const void* internal::FindValue(Engine& engine, Entity entity, const Layout& type) {
  const State* state = &engine.state();
  const Location location = state->entities.Find(entity);
  if (!location) return nullptr;
  const ComponentType* bound = state->catalog->FindBound(type.key);
  if (bound == nullptr || bound->dropped || bound->role() != TypeRole::kComponent) {
    if (state->catalog->Find(type.schema.name) == nullptr) return nullptr;
    state = &engine.StateBinding(std::array{&type});
    bound = state->catalog->FindBound(type.key);
  } else {
    engine.store.pages.directory().NoteMiss(*state, type.key);
  }
  return state->ValueAt(state->AddressOf(location), bound->id);
}

const internal::DirectoryEntry& internal::ListType(Engine& engine, const Layout& type) {
  if (engine.state().catalog->Find(type.schema.name) != nullptr)
    engine.StateBinding(std::array{&type});
  return engine.store.pages.directory().List(engine.state(), type.key);
}

const void* Reader::FindIsotope(Entity entity, const Layout& type, Discriminant isotope) const {
  const State& state = engine_->StateBinding(std::array{&type});
  const ComponentType* found =
      state.catalog->Resolve({.type = &type, .may_be_unknown = true, .isotope = isotope});
  return found == nullptr || !IsAlive(entity) ? nullptr
                                              : state.ValueAt(state.Locate(entity), found->id);
}

absl::StatusOr<const void*> Reader::GetValue(Entity entity, const Layout& type,
                                             std::optional<Discriminant> isotope) const {
  const State& state = engine_->state();
  if (!IsAlive(entity)) return state.NotAlive(entity);
  const auto key = [&] {
    return internal::ComponentKey{.type = &type, .may_be_unknown = true, .isotope = isotope};
  };
  absl::StatusOr<const void*> value = Catch([&] {
    const void* found = isotope.has_value() ? FindIsotope(entity, type, *isotope)
                                            : FindValue(*engine_, entity, type);
    if (found != nullptr) return found;
    if (const ComponentType* known = state.catalog->Resolve(key())) ExpectNoFamily(*known);
    return found;
  });
  if (value.ok() && *value == nullptr) return state.Lacks(entity, key().Spelling());
  return value;
}

absl::StatusOr<std::map<Discriminant, const void*>> Reader::IsotopeValues(
    Entity entity, const Layout& type) const {
  return Catch([&] {
    const State& state = engine_->StateBinding(std::array{&type});
    const internal::RowAddress at = state.Locate(entity);
    std::map<Discriminant, const void*> values;
    for (const ComponentType* isotope :
         IsotopesAt(state, at, {.type = &type, .may_be_unknown = true})) {
      values[isotope->discriminant] = state.ValueAt(at, isotope->id);
    }
    return values;
  });
}

absl::StatusOr<ComponentChanges> Reader::ChangesOf(const internal::ComponentKey& key,
                                                   std::uint64_t since) const {
  return Catch([&] { return ReadChanges(*this, key, since); });
}

absl::StatusOr<ComponentChanges> Reader::Changes(ComponentId id, std::uint64_t since) const {
  return ChangesOf({.id = id}, since);
}

absl::StatusOr<const void*> Reader::GetResourceValue(const Layout& type) const {
  return Catch([&]() -> const void* {
    const State& state = engine_->StateBinding(std::array{&type}, TypeRole::kResource);
    return state.resources.at(state.catalog->Resolve({.type = &type}, TypeRole::kResource)->id)
        .data();
  });
}

bool Reader::HasType(Entity entity, const Layout& type, std::optional<Discriminant> isotope) const {
  const State& state = engine_->state();
  const internal::Location location = state.entities.Find(entity);
  const ComponentType* known = state.catalog->FindBound(type.key);
  if (known == nullptr || known->dropped) {
    known = state.catalog->Find(type.schema.name);
    // The name is bound to another C++ type.
    if (known != nullptr && known->bound != nullptr) return false;
  } else {
    engine_->store.pages.directory().NoteMiss(state, type.key);
  }
  if (known != nullptr && isotope.has_value())
    known = state.catalog->FindIsotope(known->id, *isotope);
  return location && known != nullptr && state.Has(state.AddressOf(location), *known);
}

absl::StatusOr<bool> Reader::Has(Entity entity, ComponentId id) const {
  return Catch([&] {
    const State& state = engine_->state();
    const ComponentType& type = *state.catalog->Resolve({.id = id});
    return IsAlive(entity) && state.Has(state.Locate(entity), type);
  });
}

absl::StatusOr<Record> Reader::Get(Entity entity, ComponentId id) const {
  return Catch([&] {
    const State& state = engine_->state();
    const ComponentType& type = *state.catalog->Resolve({.id = id});
    ExpectNoFamily(type);
    const std::byte* value = state.ValueAt(state.Locate(entity), id);
    if (value == nullptr) internal::Throw(state.Lacks(entity, type.name()));
    return internal::LoadRecord(id, *type.layout, value);
  });
}

absl::StatusOr<std::vector<Record>> Reader::GetMany(std::span<const Entity> entities,
                                                    ComponentId id) const {
  return Catch([&] {
    ExpectNoFamily(*engine_->state().catalog->Resolve({.id = id}));
    std::vector<Record> records;
    for (const Entity entity : entities) records.push_back(OrThrow(Get(entity, id)));
    return records;
  });
}

absl::StatusOr<std::vector<Record>> Reader::Components(Entity entity) const {
  return Catch([&] {
    std::vector<Record> records;
    for (const auto& rows : internal::ReadEntity(*this, entity, std::nullopt).components) {
      records.push_back(rows.RecordAt(0));
    }
    return records;
  });
}

absl::StatusOr<std::string> Reader::NameOf(Entity entity) const {
  if (!IsAlive(entity)) return engine_->state().NotAlive(entity);
  return std::string(engine_->state().names.Of(entity.index()));
}

absl::StatusOr<Entity> Reader::Named(std::string_view name) const {
  if (const Entity entity = engine_->state().names.Find(name)) return entity;
  return internal::MakeError(Reason::kEntityNotFound, "no entity named " + internal::Excerpt(name));
}

absl::StatusOr<Record> Reader::GetResource(ComponentId id) const {
  return Catch([&] { return internal::ReadResource(*this, {{.id = id}}).RecordAt(0); });
}

absl::StatusOr<std::uint64_t> Reader::Count(const Filter& filter) const {
  const State& state = engine_->state();
  return Catch([&] { return state.Count(Predicate(state, filter)); });
}

absl::StatusOr<std::vector<Entity>> Reader::Entities(const Filter& filter) const {
  return Catch(
      [&] { return SelectEntities(engine_->state(), Predicate(engine_->state(), filter)); });
}

absl::StatusOr<ComponentInfo> Reader::Describe(std::string_view name) const {
  const internal::Catalog& catalog = *engine_->state().catalog;
  return Catch([&] { return catalog.InfoOf(catalog.Named(name, TypeRole::kAny)); });
}

WorldSchema Reader::Describe() const {
  const State& state = engine_->state();
  WorldSchema schema;
  schema.revision = Revision();
  schema.random_per_system = state.progress.random_per_system;
  for (const ComponentType* type : state.catalog->Sorted()) {
    if (type->id == internal::kTerminating || type->family != ComponentId::kNone) continue;
    if (type->event) {
      schema.events.push_back({type->schema(), state.event_queues.at(type->id)->keep});
      continue;
    }
    (type->resource    ? schema.resources
     : type->is_kind() ? schema.kinds
                       : schema.components)
        .push_back(state.catalog->InfoOf(*type));
  }
  for (const internal::StoredSystem& system : *state.systems) schema.systems.push_back(system.info);
  for (const auto& entry : state.catalog->functions().all())
    schema.functions.push_back(entry.second->info);
  for (const auto& entry : state.catalog->procedures().all())
    schema.procedures.push_back(entry.second->info);
  for (const auto& entry : state.catalog->queries().all())
    schema.queries.push_back(entry.second->info);
  return schema;
}

std::uint64_t Reader::Hash() const { return internal::HashOf(engine_->state()); }

}  // namespace orrery

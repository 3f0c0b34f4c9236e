#include "storage/write/checks.h"

#include "orrery/internal/text.h"
#include "storage/write/type_hook.h"

namespace orrery::internal {
namespace {

void ExpectWritable(const ComponentType& type) {
  ExpectNotBuiltIn(type);
  ExpectNoFamily(type);
}

[[noreturn]] void RefuseOutsider(const ComponentType& kind, const ComponentType& type,
                                 const std::string& entity) {
  const std::string_view name =
      type.family == ComponentId::kNone ? type.name() : SplitIsotope(type.name()).first;
  Fail(Reason::kKindMismatch, entity, " can't have ", type.name(),
       ", which is not in its kind; see ALTER KIND ", QuoteName(kind.name()), " ADD OPTIONAL ",
       QuoteName(name));
}

}  // namespace

void ExpectNotBuiltIn(const ComponentType& type) {
  if (type.id != kTerminating) return;
  Fail(Reason::kInvalidRequest,
       "Terminating is built in: destroying an entity that has a finalizer adds it, and nothing "
       "else changes it");
}

const ComponentType* CheckSpawn(const Catalog& catalog, std::span<const ComponentId> added) {
  const ComponentType* kind = nullptr;
  for (const ComponentId id : added) {
    const ComponentType& type = catalog[id];
    ExpectWritable(type);
    if (!type.is_kind()) continue;
    if (kind != nullptr) {
      Fail(Reason::kKindMismatch, "an entity has one kind, not both ", kind->name(), " and ",
           type.name());
    }
    kind = &type;
  }
  if (kind == nullptr) return nullptr;
  for (const ComponentId id : added) {
    const ComponentType& type = catalog[id];
    if (&type != kind && kind->MemberFor(type) == nullptr)
      RefuseOutsider(*kind, type, "a new " + kind->name());
  }
  for (const ComponentType::Member& member : kind->members) {
    if (member.presence == Presence::kRequired &&
        !std::binary_search(added.begin(), added.end(), member.id)) {
      Fail(Reason::kKindMismatch, "the kind ", kind->name(), " requires ",
           catalog[member.id].name(), ", which this spawn leaves out");
    }
  }
  return kind;
}

void CheckExchange(const State& state, Entity entity, RowAddress at,
                   std::span<const ComponentId> removed, std::span<const ComponentId> added) {
  const Catalog& catalog = *state.catalog;
  for (const ComponentId id : removed) {
    if (state.ValueAt(at, id) == nullptr) Throw(state.Lacks(entity, catalog[id].name()));
  }
  for (const ComponentId id : added) {
    if (state.ValueAt(at, id) == nullptr) continue;
    const std::string& name = catalog[id].name();
    if (std::binary_search(removed.begin(), removed.end(), id)) {
      Fail(Reason::kInvalidRequest, name, " is both removed and added; use Set to overwrite it");
    }
    Fail(Reason::kAlreadyExists, "entity ", state.Describe(entity), " already has ", name,
         "; use Set to overwrite it");
  }
}

void CheckKind(const State& state, Entity entity, RowAddress at,
               std::span<const ComponentId> removed, std::span<const ComponentId> added) {
  const Catalog& catalog = *state.catalog;
  const ComponentId kind = state[at.archetype].kind;
  const auto check = [&](const ComponentType& type, bool adds) {
    ExpectWritable(type);
    if (type.is_kind()) {
      Fail(Reason::kKindMismatch, "entity ", state.Describe(entity), " can't ",
           adds ? "gain" : "lose", " the kind ", type.name(), ": a kind is fixed at spawn");
    }
    if (kind == ComponentId::kNone) return;
    const ComponentType::Member* member = catalog[kind].MemberFor(type);
    if (adds && member == nullptr)
      RefuseOutsider(catalog[kind], type, "entity " + state.Describe(entity));
    if (!adds && member != nullptr && member->presence != Presence::kOptional) {
      Fail(Reason::kKindMismatch, "entity ", state.Describe(entity), " can't lose ", type.name(),
           ", which the kind ", catalog[kind].name(), " requires");
    }
  };
  for (const ComponentId id : removed) check(catalog[id], false);
  for (const ComponentId id : added) check(catalog[id], true);
}

void CheckRefs(const State& state, const ComponentType& type, const std::byte* value,
               const std::byte* old) {
  for (const ComponentType::RefSlot slot : type.references) {
    const Entity target = RefAt(value, slot);
    if (!target || (old != nullptr && RefAt(old, slot) == target)) continue;
    const Field& field = type.FieldOf(slot);
    const Location location = state.entities.Find(target);
    if (!location) {
      Fail(Reason::kEntityNotFound, type.name(), ".", field.name, " is a ref, but ",
           state.NotAlive(target).message());
    }
    const std::string& wanted = field.reference->kind;
    if (wanted.empty()) continue;
    const ComponentId kind = state[state.AddressOf(location).archetype].kind;
    if (kind != ComponentId::kNone && (*state.catalog)[kind].name() == wanted) continue;
    Fail(Reason::kKindMismatch, type.name(), ".", field.name, " is a ref<", wanted,
         ">, but entity ", state.Describe(target),
         kind == ComponentId::kNone ? " has no kind"
                                    : " is of kind " + (*state.catalog)[kind].name());
  }
}

void ExpectMutable(const ComponentType& type) {
  if (!IsGuarded(type)) return;
  Fail(Reason::kInvalidRequest, type.name(), " has ",
       !type.references.empty() ? "a ref"
       : !type.keys.empty()     ? "an index"
                                : "a CHECK",
       ", so it gives out no mutable pointer or span; take it as const, and write it "
       "with Set");
}

}  // namespace orrery::internal

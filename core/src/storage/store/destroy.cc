// What follows from destroying an entity: finalizers, and the refs to it.
//
// A cascade works through a list, so its depth costs no stack. A RESTRICT ref is left dangling
// until the end of the commit, so that holder and target may go in any order.

#include "orrery/internal/interrupt.h"
#include "storage/store.h"

namespace orrery::internal {

void Store::DestroyByRules(Entity entity) {
  BeginRules();
  std::vector<Entity> doomed;
  for (std::size_t done = 0; done <= doomed.size(); ++done) {
    const Entity next = done == 0 ? entity : doomed[done - 1];
    if (!state_.entities.Find(next)) continue;
    const RowAddress at = state_.Locate(next);
    if (state_.HasFinalizer(at)) {
      const Incoming tag{kTerminating, TagAddress()};
      if (!state_[at.archetype].terminating) MoveRow(next, at, {}, {&tag, 1});
      continue;
    }
    if (done > 0) {
      ExpectWrites(doomed.size() - done);
      cascaded_.insert(next.bits());
    }
    const std::string name(state_.names.empty() ? "" : state_.names.Of(next.index()));
    Erase(next);
    for (const ComponentType* type : state_.catalog->referrers())
      Release(next, name, *type, doomed);
  }
}

void Store::Erase(Entity entity) {
  Spend(64 + 16 * state_.catalog->with_side_storage().size());
  const RowAddress at = state_.Locate(entity);
  const std::uint32_t index = entity.index();
  if (events_ != nullptr) {
    std::vector<ComponentId> components = state_.ComponentsAt(at);
    std::sort(components.begin(), components.end());
    Announce(Event::Kind::kDestroy, entity, components, {});
  }
  for (const ComponentType* type : state_.catalog->with_side_storage()) {
    if (type->resource) continue;
    const SideTable* side = state_.SideTableOf(type->id);
    const bool has =
        side != nullptr ? side->Has(index) : state_.graph.Contains(at.archetype, type->id);
    if (has) Detach(index, *type);
    if (const Stamp toggled = state_.SideStorageOf(type->id).marks.toggled(index)) {
      WritableAnnex(type->id).marks.Depart({entity, has ? Now() : toggled, Now()}, edits_);
    }
  }
  const Silence silence(*this);
  DestroyRow(entity, at);
}

// Deals with one type's refs to an entity that is gone.
void Store::Release(Entity target, const std::string& name, const ComponentType& type,
                    std::vector<Entity>& doomed) {
  Spend(type.references.size());
  for (std::size_t slot = 0; slot < type.references.size(); ++slot) {
    const OnDestroy rule = type.FieldOf(type.references[slot]).reference->on_destroy;
    const bool restricts = rule == OnDestroy::kRestrict;
    if (type.resource) {
      if (RefAt(state_.resources.at(type.id).data(), type.references[slot]) != target) continue;
      restricts ? (void)missed_.emplace_back(target, name) : ClearRefs({}, type, target, rule);
      continue;
    }
    for (const std::uint32_t index : state_.HoldersOf(target, type, slot, restricts ? 1 : -1)) {
      const Entity holder = state_.entities.At(index);
      if (restricts) {
        missed_.emplace_back(target, name);
        continue;
      }
      // One that has a finalizer will outlive its target.
      if (rule == OnDestroy::kClear || state_.HasFinalizer(state_.AddressAt(index)))
        ClearRefs(holder, type, target, rule);
      if (rule == OnDestroy::kCascade) doomed.push_back(holder);
    }
  }
}

// All of one value's that have that target and rule.
void Store::ClearRefs(Entity holder, const ComponentType& type, Entity target, OnDestroy rule) {
  Spend(128 + type.layout->size);
  Page value = Page::ForRows(type.layout, 1);
  value.CopyIn(*type.layout, 0,
               type.resource ? state_.resources.at(type.id).data()
                             : state_.ValueAt(state_.Locate(holder), type.id),
               1);
  for (const ComponentType::RefSlot slot : type.references) {
    auto& ref = *reinterpret_cast<Entity*>(value.data() + slot.offset);
    if (ref == target && type.FieldOf(slot).reference->on_destroy == rule) ref = Entity();
  }
  if (type.resource) return ReplaceResource(type.id, std::move(value));
  ExpectWrites(1);
  Overwrite(holder, {type.id, value.data()});
}

void Store::ExpectNothingDangles() {
  constexpr std::size_t kNamed = 5;
  for (const auto& [target, name] : missed_) {
    Spend(16 * state_.catalog->referrers().size());
    std::string list;
    std::size_t count = 0;
    for (const ComponentType* type : state_.catalog->referrers()) {
      for (std::size_t slot = 0; slot < type->references.size(); ++slot) {
        const auto add = [&](const std::string& of) {
          absl::StrAppend(&list, list.empty() ? "" : ", ", type->name(), ".",
                          type->FieldOf(type->references[slot]).name, of);
        };
        if (type->resource) {
          const Entity held = RefAt(state_.resources.at(type->id).data(), type->references[slot]);
          if (held == target && count++ < kNamed) add("");
          continue;
        }
        for (const std::uint32_t index : state_.HoldersOf(target, *type, slot)) {
          if (count++ < kNamed) add(" of " + state_.Describe(state_.entities.At(index)));
        }
      }
    }
    if (count == 0) continue;
    Fail(Reason::kInUse, "can't destroy entity ", target.ToString(),
         name.empty() ? "" : " (" + name + ")", ", which is the target of ", list,
         count > kNamed ? Cat(" and ", count - kNamed, " more") : "",
         "; change or destroy the holders in the same commit, or declare ON DESTROY CLEAR or "
         "CASCADE");
  }
  missed_.clear();
}

}  // namespace orrery::internal

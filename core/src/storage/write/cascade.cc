#include "storage/write/cascade.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"

#include "orrery/internal/failure.h"
#include "storage/write/transaction.h"
#include "storage/write/type_hook.h"

namespace orrery::internal {
namespace {

using Referrers = absl::InlinedVector<const ComponentType*, 4>;

// Removes the entity from the world. Returns the types that may have refs to it, sorted by name.
Referrers EraseEverywhere(Transaction& transaction, Entity entity) {
  Store& store = transaction.store();
  State& state = store.state;
  const std::uint32_t index = entity.index();
  Spend(64);
  store.events.RecordDestroy(entity);
  Referrers referrers;
  state.ForEachAttached(index, [&](const ComponentType& type) {
    if (!type.references.empty()) referrers.push_back(&type);
    if (type.resource) return;
    const std::byte* value = state.ValueAt(state.AddressAt(index), type.id);
    ForEachHook(type, [&](const TypeHook& hook) { hook.OnDestroy({store, type}, entity, value); });
    if (value == nullptr || !type.side()) return;
    transaction.GuardMoves(type);
    store.pages.OwnSide(type.id).values->Erase(index, store.undo);
  });
  if (state.attachments.MayHaveName(index)) transaction.SetName(entity, "");
  state.attachments.Clear(index, store.undo);
  store.tables().Erase<false>(entity, state.entities.Find(entity));
  std::sort(referrers.begin(), referrers.end(),
            [](auto* a, auto* b) { return a->name() < b->name(); });
  return referrers;
}

// Clears each ref in one value that has that target and rule. For a resource, `holder` is null.
void ClearRefs(Transaction& transaction, Entity holder, const ComponentType& type, Entity target,
               OnDestroy rule) {
  const State& state = transaction.state();
  Spend(128 + type.layout->size);
  Page value = Page::ForRows(type.layout, 1);
  value.CopyIn(*type.layout, 0,
               type.resource ? state.resources.at(type.id).data()
                             : state.ValueAt(state.Locate(holder), type.id),
               1);
  for (const ComponentType::RefSlot slot : type.references) {
    auto& ref = *reinterpret_cast<Entity*>(value.data() + slot.offset);
    if (ref == target && type.FieldOf(slot).reference->on_destroy == rule) ref = Entity();
  }
  if (type.resource) return transaction.SetResource(type, value.data());
  transaction.ExpectWrites(1);
  transaction.Overwrite(holder, state.Locate(holder), type, value.data());
}

void MarkTerminating(Transaction& transaction, Entity entity, ArchetypeId archetype) {
  std::byte* const tag = TagAddress();
  transaction.Follow(entity, transaction.Locate(entity),
                     transaction.routes().Unchecked(archetype, {}, {&kTerminating, 1}), &tag);
}

}  // namespace

void Cascade::Destroy(Transaction& transaction, Entity entity) {
  const State& state = transaction.state();
  transaction.store().undo.StartRecording();
  std::vector<Entity> doomed;
  for (std::size_t done = 0; done <= doomed.size(); ++done) {
    const Entity next = done == 0 ? entity : doomed[done - 1];
    if (!state.entities.Find(next)) continue;
    if (affected_ != nullptr) affected_->push_back(next);
    const RowAddress at = state.Locate(next);
    if (state.HasFinalizer(at)) {
      if (!state[at.archetype].terminating) MarkTerminating(transaction, next, at.archetype);
      continue;
    }
    if (done > 0) {
      transaction.ExpectWrites(doomed.size() - done);
      taken_.insert(next.bits());
      ++count_;
    }
    const std::string name(
        state.attachments.MayHaveName(next.index()) ? state.names.Of(next.index()) : "");
    for (const ComponentType* type : EraseEverywhere(transaction, next))
      Release(transaction, next, name, *type, doomed);
  }
}

// Applies the ON DESTROY rules of one type's refs to a destroyed entity.
void Cascade::Release(Transaction& transaction, Entity target, const std::string& name,
                      const ComponentType& type, std::vector<Entity>& doomed) {
  const State& state = transaction.state();
  Spend(type.references.size());
  for (std::size_t slot = 0; slot < type.references.size(); ++slot) {
    const OnDestroy rule = type.FieldOf(type.references[slot]).reference->on_destroy;
    const bool restricts = rule == OnDestroy::kRestrict;
    if (type.resource) {
      if (RefAt(state.resources.at(type.id).data(), type.references[slot]) != target) continue;
      restricts ? (void)restricted_.emplace_back(target, name)
                : ClearRefs(transaction, {}, type, target, rule);
      continue;
    }
    for (const std::uint32_t index : state.HoldersOf(target, type, slot, restricts ? 1 : -1)) {
      const Entity holder = state.entities.At(index);
      if (restricts) {
        restricted_.emplace_back(target, name);
        continue;
      }
      if (affected_ != nullptr) affected_->push_back(holder);
      // A holder that has a finalizer outlives its target, so clear its ref even for CASCADE.
      if (rule == OnDestroy::kClear || state.HasFinalizer(state.AddressAt(index)))
        ClearRefs(transaction, holder, type, target, rule);
      if (rule == OnDestroy::kCascade) doomed.push_back(holder);
    }
  }
}

void Cascade::CheckRestricted(const State& state) {
  constexpr std::size_t kNamed = 5;
  for (const auto& [target, name] : restricted_) {
    Spend(16 * state.catalog->referrers().size());
    std::string list;
    std::size_t count = 0;
    for (const ComponentType* type : state.catalog->referrers()) {
      for (std::size_t slot = 0; slot < type->references.size(); ++slot) {
        const auto add = [&](const std::string& of) {
          absl::StrAppend(&list, list.empty() ? "" : ", ", type->name(), ".",
                          type->FieldOf(type->references[slot]).name, of);
        };
        if (type->resource) {
          const Entity held = RefAt(state.resources.at(type->id).data(), type->references[slot]);
          if (held == target && count++ < kNamed) add("");
          continue;
        }
        for (const std::uint32_t index : state.HoldersOf(target, *type, slot)) {
          if (count++ < kNamed) add(" of " + state.Describe(state.entities.At(index)));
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
  restricted_.clear();
}

}  // namespace orrery::internal

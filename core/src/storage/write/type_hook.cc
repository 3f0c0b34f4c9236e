#include "storage/write/type_hook.h"

#include "storage/write/checks.h"
#include "storage/write/store.h"

namespace orrery::internal {
namespace {

class Refs final : public TypeHook {
 public:
  void Check(Context context, const std::byte* value, const std::byte* old) const override {
    CheckRefs(context.store.state, context.type, value, old);
  }
  void OnInsert(Context context, Entity entity, const std::byte* value) const override {
    Relink(context, entity.index(), nullptr, value);
  }
  void OnErase(Context context, Entity entity, const std::byte* value) const override {
    Relink(context, entity.index(), value, nullptr);
  }
  void OnOverwrite(Context context, Entity entity, const std::byte* old,
                   const std::byte* fresh) const override {
    Relink(context, entity.index(), old, fresh);
  }
  void OnDestroy(Context context, Entity entity, const std::byte* value) const override {
    Relink(context, entity.index(), value, nullptr);
  }

 private:
  // Either value may be null.
  static void Relink(Context context, std::uint32_t holder, const std::byte* old,
                     const std::byte* fresh) {
    auto& [store, type] = context;
    Spend(32 * type.references.size());
    for (std::size_t slot = 0; slot < type.references.size(); ++slot) {
      const Entity before = old == nullptr ? Entity() : RefAt(old, type.references[slot]);
      const Entity after = fresh == nullptr ? Entity() : RefAt(fresh, type.references[slot]);
      if (before == after) continue;
      RefIndex& links = store.pages.OwnSide(type.id).references[slot];
      if (before) links.Unlink(holder, before.index(), store.undo);
      if (!after) continue;
      store.state.attachments.Add(holder, type.id);
      store.state.attachments.Add(after.index(), type.id);
      links.Link(holder, after.index(), store.undo);
      if (type.FieldOf(type.references[slot]).reference->acyclic)
        store.constraints.NoteLink(type.id, store.state.entities.At(holder));
    }
  }
};

void Enlist(TypeHook::Context context, std::size_t number, std::uint64_t code, Entity entity) {
  auto& [store, type] = context;
  if (store.pages.OwnSide(type.id).indexes[number].Insert(code, entity, store.undo) &&
      type.keys[number].unique())
    store.constraints.NoteSharedKey(type.id, entity);
}

class Indexes final : public TypeHook {
 public:
  void OnInsert(Context context, Entity entity, const std::byte* value) const override {
    for (std::size_t i = 0; i < context.type.keys.size(); ++i)
      AddToIndex(context, i, entity, value);
  }
  void OnErase(Context context, Entity entity, const std::byte* value) const override {
    Rekey(context, entity, value, nullptr);
  }
  void OnOverwrite(Context context, Entity entity, const std::byte* old,
                   const std::byte* fresh) const override {
    Rekey(context, entity, old, fresh);
  }
  void OnDestroy(Context context, Entity entity, const std::byte* value) const override {
    if (value != nullptr) Rekey(context, entity, value, nullptr);
  }

 private:
  static void Rekey(Context context, Entity entity, const std::byte* old, const std::byte* fresh) {
    Store& store = context.store;
    const ComponentType& type = context.type;
    Spend(64 * type.keys.size());
    for (std::size_t i = 0; i < type.keys.size(); ++i) {
      const IndexKey& key = type.keys[i];
      const KeyIndex& index = store.state.SideStorageOf(type.id).indexes[i];
      const auto after = fresh == nullptr ? std::nullopt : key.CodeOf(fresh, index.seed());
      if (after.has_value()) index.Prefetch(*after);
      const auto before = key.CodeOf(old, index.seed());
      if (before == after && (key.exact() || !after.has_value() || key.Same(old, fresh))) continue;
      if (before.has_value()) {
        store.pages.OwnSide(type.id).indexes[i].Erase(
            *before, entity.index(),
            [&](std::uint32_t other) { return store.state.entities.At(other); }, store.undo);
      }
      if (after.has_value()) Enlist(context, i, *after, entity);
    }
  }
};

class Checking final : public TypeHook {
 public:
  void OnInsert(Context context, Entity entity, const std::byte* /*value*/) const override {
    context.store.constraints.NoteValue(context.type.id, entity);
  }
  void OnErase(Context /*context*/, Entity /*entity*/, const std::byte* /*value*/) const override {}
  void OnOverwrite(Context context, Entity entity, const std::byte* /*old*/,
                   const std::byte* fresh) const override {
    OnInsert(context, entity, fresh);
  }
  void OnPageReplaced(Context context, std::span<const Entity> written, const std::byte* /*old*/,
                      const std::byte* /*fresh*/) const override {
    for (const Entity entity : written) OnInsert(context, entity, nullptr);
  }
  void OnDestroy(Context /*context*/, Entity /*entity*/,
                 const std::byte* /*value*/) const override {}
};

class Tracking final : public TypeHook {
 public:
  void OnInsert(Context context, Entity entity, const std::byte* /*value*/) const override {
    context.store.state.attachments.Add(entity.index(), context.type.id);
    MarksOf(context).Toggle(entity.index(), context.store.Now(), context.store.undo);
  }
  void OnErase(Context context, Entity entity, const std::byte* /*value*/) const override {
    MarksOf(context).Toggle(entity.index(), context.store.Now(), context.store.undo);
  }
  void OnOverwrite(Context context, Entity entity, const std::byte* /*old*/,
                   const std::byte* /*fresh*/) const override {
    MarksOf(context).Change(entity.index(), context.store.Now(), context.store.undo);
  }
  void OnPageReplaced(Context context, std::span<const Entity> written, const std::byte* /*old*/,
                      const std::byte* /*fresh*/) const override {
    ChangeMarks& marks = MarksOf(context);
    const Stamp now = context.store.Now();
    for (const Entity entity : written) marks.Change(entity.index(), now, context.store.undo);
  }
  void OnDestroy(Context context, Entity entity, const std::byte* value) const override {
    auto& [store, type] = context;
    const Stamp toggled = store.state.SideStorageOf(type.id).marks.toggled(entity.index());
    if (toggled == 0) return;
    const Stamp now = store.Now();
    MarksOf(context).Depart({entity, value != nullptr ? now : toggled, now}, store.undo);
  }

 private:
  static ChangeMarks& MarksOf(Context context) {
    return context.store.pages.OwnSide(context.type.id).marks;
  }
};

}  // namespace

void TypeHook::OnPageReplaced(Context context, std::span<const Entity> written,
                              const std::byte* old, const std::byte* fresh) const {
  for (const Entity entity : written) {
    const std::size_t offset =
        std::size_t{context.store.state.entities.Find(entity).row()} * context.type.layout->size;
    Check(context, fresh + offset, old + offset);
    OnOverwrite(context, entity, old + offset, fresh + offset);
  }
}

const TypeHook& RefHook() {
  static constexpr Refs kHook;
  return kHook;
}

void AddToIndex(TypeHook::Context context, std::size_t number, Entity entity,
                const std::byte* value) {
  auto& [store, type] = context;
  Spend(64);
  store.state.attachments.Add(entity.index(), type.id);
  const std::uint64_t seed = store.state.SideStorageOf(type.id).indexes[number].seed();
  if (const auto code = type.keys[number].CodeOf(value, seed))
    Enlist(context, number, *code, entity);
}

const TypeHook& IndexHook() {
  static constexpr Indexes kHook;
  return kHook;
}

const TypeHook& CheckHook() {
  static constexpr Checking kHook;
  return kHook;
}

const TypeHook& ChangeMarkHook() {
  static constexpr Tracking kHook;
  return kHook;
}

}  // namespace orrery::internal

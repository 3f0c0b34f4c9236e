#pragma once

#include <cstddef>
#include <span>

#include "storage/catalog.h"
#include "storage/state.h"

namespace orrery::internal {

struct Store;

// What a type needs beyond a place for its values. A write runs the hooks of the types that it
// touches, and no others. A hook has no state: it keeps what it needs in the type's SideStorage,
// and writes there through the store's undo log.
class TypeHook {
 public:
  struct Context {
    Store& store;
    const ComponentType& type;
  };

  // Fails if the value may not be stored. `old` is the value that it would replace, or null.
  virtual void Check(Context /*context*/, const std::byte* /*value*/,
                     const std::byte* /*old*/) const {}

  // After the entity gained the value.
  virtual void OnInsert(Context context, Entity entity, const std::byte* value) const = 0;
  // The other hooks run before the write.
  virtual void OnErase(Context context, Entity entity, const std::byte* value) const = 0;
  virtual void OnOverwrite(Context context, Entity entity, const std::byte* old,
                           const std::byte* fresh) const = 0;
  // `written` are the entities whose values in the fresh page are new.
  virtual void OnPageReplaced(Context context, std::span<const Entity> written,
                              const std::byte* old, const std::byte* fresh) const;
  // Called instead of OnErase when an entity that the type is attached to is destroyed. `value` is
  // null if the entity lacks the component.
  virtual void OnDestroy(Context context, Entity entity, const std::byte* value) const = 0;

 protected:
  ~TypeHook() = default;
};

// Checks refs, and maintains the lists of their holders.
const TypeHook& RefHook();
// Maintains a type's indexes.
const TypeHook& IndexHook();

// Schedules each new value to be checked at the end of its commit.
const TypeHook& CheckHook();

// Maintains the change marks of a tracked type.
const TypeHook& ChangeMarkHook();

// Whether a hook must see each value that is written, and so none may be written through a pointer.
inline bool IsGuarded(const ComponentType& type) {
  return !type.references.empty() || !type.keys.empty() || type.checks != nullptr;
}

inline bool HasHooks(const ComponentType& type) {
  return IsGuarded(type) || type.options().tracked;
}

template <class F>
void ForEachHook(const ComponentType& type, F visit) {
  if (!type.references.empty()) visit(RefHook());
  if (!type.keys.empty()) visit(IndexHook());
  if (type.checks != nullptr) visit(CheckHook());
  if (type.options().tracked) visit(ChangeMarkHook());
}

// Enters an entity's value into one of its type's indexes.
void AddToIndex(TypeHook::Context context, std::size_t number, Entity entity,
                const std::byte* value);

}  // namespace orrery::internal

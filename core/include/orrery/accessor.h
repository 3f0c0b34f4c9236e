#pragma once

#include <type_traits>

#include "absl/status/statusor.h"

#include "orrery/internal/typed_access.h"

namespace orrery {

// Find, FindMutable and Set for one type, which is looked up once instead of in each call. Each
// method behaves like the World's method of the same name. `ComponentAccessor<const T>` only reads.
//
//   auto health = world.Access<Health>();
//   for (const Hit& hit : hits) health.FindMutable(hit.target)->points -= hit.damage;
//
// An accessor stays valid across all writes to the world, but must not outlive its world or view.
template <class T>
class ComponentAccessor {
  using Type = std::remove_const_t<T>;

 public:
  const Type* Find(internal::EntityWith<Type> entity) const {
    return internal::FindIn<Type>(engine_, *state_, &entry(), entity);
  }

  Type* FindMutable(internal::EntityWith<Type> entity) const {
    static_assert(!std::is_const_v<T>, "a ComponentAccessor<const T> only reads");
    return internal::FindMutableIn<Type>(engine_, *state_, &entry(), entity);
  }

  absl::StatusOr<SetResult> Set(internal::EntityWith<Type> entity, Type value) const {
    static_assert(!std::is_const_v<T>, "a ComponentAccessor<const T> only reads");
    return internal::SetIn(engine_, *state_, &entry(), entity, value);
  }

 private:
  friend class Reader;
  friend class World;

  ComponentAccessor(internal::Engine& engine, internal::StateHead& state)
      : engine_(&engine),
        state_(&state),
        entry_(&internal::ListType(engine, internal::LayoutOf<Type>())) {}

  const internal::DirectoryEntry& entry() const {
    if (entry_ == nullptr) __builtin_unreachable();
    return *entry_;
  }

  internal::Engine* engine_;
  internal::StateHead* state_;
  const internal::DirectoryEntry* entry_;
};

}  // namespace orrery

#pragma once

#include <concepts>
#include <functional>
#include <type_traits>

#include "orrery/entity.h"
#include "orrery/schema.h"

namespace orrery {

// A handle to an entity of kind K (see kind.h), or of any kind if K is void. A call that violates
// the kind doesn't compile.
//
// As a member of a component it is a `ref` field, which never dangles:
//
//   struct Parent { Ref<void, OnDestroy::kCascade> entity; };
//   struct Prey { Ref<Sheep, OnDestroy::kClear> sheep; };
//
// Anywhere else it is only a handle, and may outlive its entity.
template <class K = void, OnDestroy kOnDestroy = OnDestroy::kRestrict>
class Ref : public Entity {
 public:
  constexpr Ref() = default;

  // Doesn't check the entity's kind; Reader::As does.
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr explicit(!std::is_void_v<K>) Ref(Entity entity) : Entity(entity) {}

  template <OnDestroy kOther>
  constexpr Ref(Ref<K, kOther> other) : Entity(other) {}  // NOLINT(google-explicit-constructor)
};

// As a member of a component, a `ref` that is ACYCLIC: it can never form a cycle.
template <class K = void, OnDestroy kOnDestroy = OnDestroy::kRestrict>
class AcyclicRef : public Ref<K, kOnDestroy> {
 public:
  using Ref<K, kOnDestroy>::Ref;
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr AcyclicRef(Ref<K, kOnDestroy> ref) : Ref<K, kOnDestroy>(ref) {}
};

}  // namespace orrery

template <class K, orrery::OnDestroy kOnDestroy>
struct std::hash<orrery::Ref<K, kOnDestroy>> : std::hash<orrery::Entity> {};

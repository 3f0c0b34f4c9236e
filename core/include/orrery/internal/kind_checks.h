#pragma once

// What the compiler can tell about a call from the kind of its entity.

#include <optional>
#include <type_traits>

#include "absl/status/status.h"

#include "orrery/internal/argument.h"
#include "orrery/ref.h"

namespace orrery::internal {

template <class T, class... Ms>
constexpr std::optional<Presence> PresenceAmong(TypeList<Ms...> /*members*/) {
  std::optional<Presence> presence;
  ((presence = std::is_same_v<T, typename MemberTraits<Ms>::Type> ? MemberTraits<Ms>::kPresence
                                                                  : presence),
   ...);
  return presence;
}

// Each check is a class, so that the compiler's note names the kind and the component.
template <class K, class T>
struct InKind {
  static constexpr std::optional<Presence> kPresence =
      PresenceAmong<ComponentOf<T>>(typename K::OrreryMembers());
  static_assert(kPresence.has_value() || std::is_same_v<K, T> || std::is_same_v<T, Terminating>,
                "this component is not in the entity's kind");
};

template <class K, class T>
struct AlwaysInKind : InKind<K, T> {
  static_assert(InKind<K, T>::kPresence != Presence::kOptional,
                "this component is optional in the entity's kind; use Find or Get");
};

template <class K, class T>
struct RemovableFromKind : InKind<K, T> {
  static_assert(InKind<K, T>::kPresence.value_or(Presence::kOptional) == Presence::kOptional,
                "the entity's kind requires this component, so it can't be removed");
};

template <class K, class M, class... Given>
struct GivenForKind {
  static_assert(MemberTraits<M>::kPresence != Presence::kRequired ||
                    (std::is_same_v<M, Given> || ...),
                "the kind requires a component that this spawn leaves out");
};

template <template <class, class> class Check, class K, class... Ts>
constexpr void CheckKind() {
  if constexpr (!std::is_void_v<K>) (Check<K, std::remove_const_t<Ts>>(), ...);
}

// A parameter that takes any entity, but a Ref<K> only if the call suits K.
template <class Used, class Removed>
struct CheckedEntity;

template <class... Used, class... Removed>
struct CheckedEntity<TypeList<Used...>, TypeList<Removed...>> : Entity {
  // NOLINTBEGIN(google-explicit-constructor)
  using Entity::Entity;
  constexpr CheckedEntity(Entity entity) : Entity(entity) {}
  template <class K, OnDestroy kOnDestroy>
  constexpr CheckedEntity(Ref<K, kOnDestroy> ref) : Entity(ref) {
    CheckKind<InKind, K, Used...>();
    CheckKind<RemovableFromKind, K, Removed...>();
  }
  // NOLINTEND(google-explicit-constructor)
};

template <class... Ts>
using EntityWith = std::type_identity_t<CheckedEntity<TypeList<Ts...>, TypeList<>>>;
template <class... Ts>
using EntityLosing = std::type_identity_t<CheckedEntity<TypeList<>, TypeList<Ts...>>>;
template <class Removed, class... Ts>
using EntityTrading = std::type_identity_t<CheckedEntity<TypeList<Ts...>, Removed>>;

// Converts the error from reading the kind's tag into the error that Reader::As returns.
absl::Status KindStatus(const absl::Status& tag, Entity entity, const Layout& kind);

template <class... Ts>
struct KindAmong {
  using Type = void;
};
template <class T, class... More>
struct KindAmong<T, More...> {
  using Type = std::conditional_t<IsKind<T>, T, typename KindAmong<More...>::Type>;
};

// What a spawn of these types returns: a Ref<K> if one of them is a kind, else an Entity.
template <class... Ts>
using Spawned = std::conditional_t<std::is_void_v<typename KindAmong<Ts...>::Type>, Entity,
                                   Ref<typename KindAmong<Ts...>::Type>>;

template <class... Ts>
constexpr void CheckSpawn() {
  using K = typename KindAmong<Ts...>::Type;
  if constexpr (!std::is_void_v<K>) {
    CheckKind<InKind, K, Ts...>();
    []<class... Ms>(TypeList<Ms...>) {
      (GivenForKind<K, Ms, Ts...>(), ...);
    }(typename K::OrreryMembers());
  }
}

}  // namespace orrery::internal

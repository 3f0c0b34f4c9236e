#pragma once

// A kind is a set of components that is declared up front, and fixed for an entity at its spawn.
//
//   struct Sheep : orrery::Kind<Position, orrery::Optional<Parent>,
//                               orrery::Auto<Energy, "value: Position.x / 10">> {};
//   ORRERY_KIND(Sheep);
//
//   Ref<Sheep> dolly = OrThrow(world.Spawn(Sheep{}, Position{50, 0}));
//
// A required component can't be left out or removed, and one outside the kind can't be added. That
// is a compile error where the kind is known, and kKindMismatch otherwise. In a filter a kind is a
// tag.

#include <algorithm>
#include <cstddef>

#include "orrery/component.h"
#include "orrery/ref.h"

namespace orrery {

namespace internal {

template <std::size_t N>
struct Literal {
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr Literal(const char (&from)[N]) { std::copy_n(from, N, text); }

  char text[N] = {};
};

}  // namespace internal

template <class... Members>
struct Kind {
  using OrreryMembers = internal::TypeList<Members...>;
};

template <class T>
struct Optional {};

// A component that is always present. If a spawn omits it, it gets its defaults, overridden by the
// fields in `kInitializer`, which is written as in a statement and may read the entity's other
// components.
template <class T, internal::Literal kInitializer = "">
struct Auto {};

namespace internal {

template <class T>
struct MemberTraits<Optional<T>> : MemberTraits<T> {
  static constexpr Presence kPresence = Presence::kOptional;
};

template <class T, Literal kText>
struct MemberTraits<Auto<T, kText>> : MemberTraits<T> {
  static constexpr Presence kPresence = Presence::kAuto;
  static constexpr const char* kInitializer = kText.text;
};

}  // namespace internal
}  // namespace orrery

#define ORRERY_KIND(Type) \
  ORRERY_COMPONENT(Type); \
  static_assert(::orrery::internal::IsKind<Type>, "a kind derives from orrery::Kind<members...>")

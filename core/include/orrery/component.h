// How a C++ type becomes a component.
//
//   struct Position { float x, y; };
//   ORRERY_COMPONENT(Position, x, y);
//
// Use the macro in the type's namespace or in the global one, before the type is first used as a
// component. The component is named as the type is, without its namespace, and has the listed
// members (up to 256) as fields. Their values in `T{}` are their defaults. Members that are not
// listed stay in this process: statements, the hash and the wire don't see them.
//
// Two types with the same name, such as Door::Open and Chest::Open, can't be in one world. Rename
// one with ORRERY_COMPONENT_AS(Chest::Open, "ChestOpen", fields...). If a type's name has a comma,
// put it in parentheses: ORRERY_COMPONENT((Vec<float, 2>), v).
//
// A member may be a bool, an integer, an enum, a float, a double, a std::string, orrery::Bytes, an
// orrery::CalendarDate, an orrery::Entity, an orrery::Ref, a C array or std::array of any of these,
// a struct that has the macro itself (its fields become `at.x`), or a type that has FieldTraits.
//
// ORRERY_OPTIONS(Type, ...), beside the first macro, takes the members of ComponentOptions:
//
//   ORRERY_OPTIONS(Burning, .storage = orrery::Storage::kSparse, .tracked = true);
//
// If the world already has the component, the world's options apply. They must include every option
// that the struct turns on, and the refs must match; only the storage may differ.
//
// Any copyable type can be a component of an embedded World without the macro. It then has no
// fields. Give it a noexcept move: without one, each move of an entity copies whole pages, which is
// the only way to leave the entity as it was if a constructor throws.

#pragma once

#include "orrery/internal/reflect.h"

namespace orrery {

// Specialise this for a trivially copyable type that has the same bytes as a type Orrery knows:
//
//   template <>
//   struct orrery::FieldTraits<Vec3> { using StoredAs = float[3]; };
template <class T>
struct FieldTraits {};

// A value and its discriminant, for writing a component that has the option `isotope`.
template <class T>
struct Isotope {
  Discriminant discriminant;
  T value;
};
template <class T>
Isotope(Discriminant, T) -> Isotope<T>;

// The tag of an entity that was destroyed, and that waits for its finalizers to be removed. Only
// the world adds it.
struct Terminating {};

// The schema of a type that has ORRERY_COMPONENT.
template <class T>
const Schema& SchemaOf() {
  static_assert(internal::Described<T>, "this type needs ORRERY_COMPONENT(Type, fields...)");
  return internal::LayoutOf<T>().schema;
}

}  // namespace orrery

#define ORRERY_COMPONENT(Type, ...) \
  ORRERY_INTERNAL_DESCRIBE((ORRERY_INTERNAL_BARE(Type)), #Type, nullptr, __VA_ARGS__)

#define ORRERY_COMPONENT_AS(Type, name, ...) \
  ORRERY_INTERNAL_DESCRIBE((ORRERY_INTERNAL_BARE(Type)), #Type, name, __VA_ARGS__)

#define ORRERY_OPTIONS(Type, ...)                                      \
  [[maybe_unused]] constexpr ::orrery::ComponentOptions OrreryOptions( \
      ::OrreryTag<ORRERY_INTERNAL_BARE(Type)>) {                       \
    return {__VA_ARGS__};                                              \
  }                                                                    \
  static_assert(true)

namespace orrery {
ORRERY_COMPONENT(Terminating);
}  // namespace orrery

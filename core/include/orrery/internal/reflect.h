// Turns a C++ type into a Layout, with what ORRERY_COMPONENT says of it.

#pragma once

#include <cxxabi.h>

#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <type_traits>
#include <typeinfo>

#include "orrery/internal/layout.h"
#include "orrery/internal/scalar.h"
#include "orrery/ref.h"

// In the global namespace, so that argument-dependent lookup finds ORRERY_COMPONENT there as well
// as in the namespace of T.
template <class T>
struct OrreryTag {};

// `Type` is in parentheses. It is named only once, in a declaration of its own, so that few errors
// follow the first if the preprocessor split it at a comma.
#define ORRERY_INTERNAL_DESCRIBE(Type, spelling, name, ...) \
  ORRERY_INTERNAL_DESCRIBE_AS(ORRERY_INTERNAL_ALIAS(__COUNTER__), Type, spelling, name, __VA_ARGS__)
#define ORRERY_INTERNAL_ALIAS(number) ORRERY_INTERNAL_ALIAS_NOW(number)
#define ORRERY_INTERNAL_ALIAS_NOW(number) OrreryComponent##number
#define ORRERY_INTERNAL_DESCRIBE_AS(Alias, Type, spelling, name, ...)                              \
  static_assert(::orrery::internal::ClosesItsBrackets(spelling),                                   \
                "put a type that has a comma in parentheses: ORRERY_COMPONENT((P<float, 2>), v)"); \
  using Alias = ORRERY_INTERNAL_SCAN Type;                                                         \
  template <class Visitor>                                                                         \
  ::orrery::internal::Description OrreryDescribe(                                                  \
      ::OrreryTag<Alias>, [[maybe_unused]] const auto& value, [[maybe_unused]] Visitor&& visit) {  \
    ORRERY_INTERNAL_FOR_EACH(ORRERY_INTERNAL_VISIT, __VA_ARGS__)                                   \
    return {spelling, name, __FILE__};                                                             \
  }                                                                                                \
  static_assert(true)

// A type without the parentheses around it, if it has any.
#define ORRERY_INTERNAL_BARE(...) ORRERY_INTERNAL_JOIN(ORRERY_INTERNAL_OPEN __VA_ARGS__)
#define ORRERY_INTERNAL_OPEN(...) ORRERY_INTERNAL_OPEN __VA_ARGS__
#define ORRERY_INTERNAL_JOIN(...) ORRERY_INTERNAL_JOIN_NOW(__VA_ARGS__)
#define ORRERY_INTERNAL_JOIN_NOW(...) ORRERY_INTERNAL_NO_##__VA_ARGS__
#define ORRERY_INTERNAL_NO_ORRERY_INTERNAL_OPEN

#define ORRERY_INTERNAL_VISIT(member) visit(#member, value.member);

// Applies `macro` to each argument. Each rescan by ORRERY_INTERNAL_SCAN peels one off.
#define ORRERY_INTERNAL_FOR_EACH(macro, ...) \
  __VA_OPT__(ORRERY_INTERNAL_SCAN256(ORRERY_INTERNAL_PEEL(macro, __VA_ARGS__)))
#define ORRERY_INTERNAL_PEEL(macro, first, ...) \
  macro(first)                                  \
      __VA_OPT__(ORRERY_INTERNAL_PEEL_LATER ORRERY_INTERNAL_NO_ARGUMENTS(macro, __VA_ARGS__))
#define ORRERY_INTERNAL_PEEL_LATER() ORRERY_INTERNAL_PEEL
#define ORRERY_INTERNAL_NO_ARGUMENTS ()
#define ORRERY_INTERNAL_SCAN256(...) \
  ORRERY_INTERNAL_SCAN64(            \
      ORRERY_INTERNAL_SCAN64(ORRERY_INTERNAL_SCAN64(ORRERY_INTERNAL_SCAN64(__VA_ARGS__))))
#define ORRERY_INTERNAL_SCAN64(...) \
  ORRERY_INTERNAL_SCAN16(           \
      ORRERY_INTERNAL_SCAN16(ORRERY_INTERNAL_SCAN16(ORRERY_INTERNAL_SCAN16(__VA_ARGS__))))
#define ORRERY_INTERNAL_SCAN16(...) \
  ORRERY_INTERNAL_SCAN4(            \
      ORRERY_INTERNAL_SCAN4(ORRERY_INTERNAL_SCAN4(ORRERY_INTERNAL_SCAN4(__VA_ARGS__))))
#define ORRERY_INTERNAL_SCAN4(...) \
  ORRERY_INTERNAL_SCAN(ORRERY_INTERNAL_SCAN(ORRERY_INTERNAL_SCAN(__VA_ARGS__)))
#define ORRERY_INTERNAL_SCAN(...) __VA_ARGS__

namespace orrery {

template <class T>
struct FieldTraits;

namespace internal {

class FieldCollector;

// What ORRERY_COMPONENT says besides the fields. All members are null for a type without the macro.
struct Description {
  const char* spelling = nullptr;  // Of the type.
  const char* name = nullptr;      // Null unless ORRERY_COMPONENT_AS gave one.
  const char* file = nullptr;

  std::string ComponentName() const;
};

constexpr bool ClosesItsBrackets(std::string_view type) {
  return type.find('<') == std::string_view::npos || type.find('>') != std::string_view::npos;
}

template <class T>
concept Described = requires(const T& value, FieldCollector& visit) {
  OrreryDescribe(OrreryTag<T>(), value, visit);
};

template <class T>
concept Mapped = requires {
  typename FieldTraits<T>::StoredAs;
};

template <class T>
struct ArrayOf {
  static constexpr std::size_t kLength = 0;
  using Element = void;
};
template <class T, std::size_t N>
struct ArrayOf<T[N]> {
  static constexpr std::size_t kLength = N;
  using Element = T;
};
template <class T, std::size_t N>
struct ArrayOf<std::array<T, N>> : ArrayOf<T[N]> {};

template <class... Ts>
struct TypeList {};

template <class T>
concept IsKind = requires {
  typename T::OrreryMembers;
};

// One of a kind's members; kind.h has the other cases.
template <class T>
struct MemberTraits {
  using Type = T;
  static constexpr Presence kPresence = Presence::kRequired;
  static constexpr const char* kInitializer = "";
};

template <class T>
struct RefTraits : std::false_type {};
template <class K, OnDestroy kOnDestroy>
struct RefTraits<Ref<K, kOnDestroy>> : std::true_type {
  using Kind = K;

  // Avoids LayoutOf<K>(), whose initialization may be waiting for this component's layout.
  static Reference Describe() {
    if constexpr (std::is_void_v<K>) {
      return {"", kOnDestroy};
    } else {
      static_assert(IsKind<K>, "Ref<K> needs a kind, made with ORRERY_KIND");
      return {OrreryDescribe(OrreryTag<K>(), K(), 0).ComponentName(), kOnDestroy};
    }
  }
};

template <class K, OnDestroy kOnDestroy>
struct RefTraits<AcyclicRef<K, kOnDestroy>> : RefTraits<Ref<K, kOnDestroy>> {
  static Reference Describe() {
    Reference reference = RefTraits<Ref<K, kOnDestroy>>::Describe();
    reference.acyclic = true;
    return reference;
  }
};

// Adds each member that it visits to a layout.
class FieldCollector {
 public:
  FieldCollector(Layout& layout, const void* object, std::string prefix = "")
      : layout_(layout), object_(object), prefix_(std::move(prefix)) {}

  template <class M>
  void operator()(const char* name, const M& member) {
    using Element = typename ArrayOf<M>::Element;
    if constexpr (Mapped<M>) {
      using Stored = typename FieldTraits<M>::StoredAs;
      static_assert(sizeof(Stored) == sizeof(M) && alignof(Stored) <= alignof(M) &&
                        std::is_trivially_copyable_v<Stored>,
                    "FieldTraits<T>::StoredAs must be plain bytes of the same size as T");
      (*this)(name, *static_cast<const Stored*>(static_cast<const void*>(&member)));
    } else if constexpr (RefTraits<M>::value) {
      Add(name, {ScalarType::kEntity}, &member, RefTraits<M>::Describe());
    } else if constexpr (RefTraits<Element>::value) {
      Add(name, {ScalarType::kEntity, ArrayOf<M>::kLength}, &member,
          RefTraits<Element>::Describe());
    } else if constexpr (kIsScalar<M>) {
      Add(name, {ScalarTypeOf<M>()}, &member);
    } else if constexpr (ArrayOf<M>::kLength > 0) {
      Add(name, {ScalarTypeOf<Element>(), ArrayOf<M>::kLength}, &member);
    } else if constexpr (Described<M>) {
      OrreryDescribe(OrreryTag<M>(), member,
                     FieldCollector(layout_, object_, prefix_ + name + "."));
    } else {
      static_assert(Described<M>,
                    "this member can't be a field: give its type ORRERY_COMPONENT or "
                    "orrery::FieldTraits, or leave it out of the list");
    }
  }

 private:
  void Add(const char* name, FieldType type, const void* member,
           std::optional<Reference> reference = {});

  Layout& layout_;
  const void* object_;
  std::string prefix_;
};

template <class T>
inline constexpr Lifecycle kLifecycleOf = {
    .copy =
        [](const Layout&, std::byte* to, const std::byte* from, std::size_t count) {
          std::uninitialized_copy_n(reinterpret_cast<const T*>(from), count,
                                    reinterpret_cast<T*>(to));
        },
    .move = [](const Layout&, std::byte* to,
               std::byte* from) { new (to) T(std::move(*reinterpret_cast<T*>(from))); },
    .move_assign =
        [](const Layout&, std::byte* to, std::byte* from) {
          *reinterpret_cast<T*>(to) = std::move(*reinterpret_cast<T*>(from));
        },
    .destroy = [](const Layout&, std::byte* values,
                  std::size_t count) { std::destroy_n(reinterpret_cast<T*>(values), count); },
    .move_may_throw =
        !std::is_nothrow_move_constructible_v<T> || !std::is_nothrow_move_assignable_v<T>,
};

// Layout::key of T, once LayoutOf<T> has run in this shared library. Reading it needs no guard.
template <class T>
inline constinit std::atomic<TypeKey> type_key_of = kTypeNotSeenYet;

template <class T>
const std::type_info& TypeInfoOfTag() {
#ifdef __cpp_rtti
  return typeid(OrreryTag<T>);
#else
  // Even without RTTI, a thrown type has a type_info.
  try {
    throw OrreryTag<T>();
  } catch (...) {
    return *abi::__cxa_current_exception_type();
  }
#endif
}

// Gives the layout of a C++ type its name and key, and keeps it for the life of the process, along
// with the shared library that has its code.
const Layout& KeepLayout(Layout layout, Description description, const std::type_info& tag);

template <class T>
const Layout& LayoutOf();

template <class... Ms>
void AddMembers(TypeList<Ms...> /*members*/, Layout& kind) {
  kind.members = {&LayoutOf<typename MemberTraits<Ms>::Type>()...};
  kind.schema.members =
      std::vector<KindMember>{{LayoutOf<typename MemberTraits<Ms>::Type>().schema.name,
                               MemberTraits<Ms>::kPresence, MemberTraits<Ms>::kInitializer}...};
}

template <class T>
constexpr ComponentOptions OptionsOf() {
  if constexpr (requires { OrreryOptions(OrreryTag<T>()); }) return OrreryOptions(OrreryTag<T>());
  return {};
}

template <class T>
const Layout& BuildLayout() {
  static_assert(std::is_copy_constructible_v<T> &&
                    (std::is_trivially_copyable_v<T> || std::is_move_assignable_v<T>),
                "a component must be copyable, since views and forks copy what they share");
  static_assert(!std::is_pointer_v<T> && !std::is_array_v<T>,
                "wrap a pointer or array in a struct");
  static_assert(!std::is_base_of_v<Entity, T> || Described<T>,
                "an Entity is not a component; make it the member of one");
  static_assert(alignof(T) <= 64, "a component may be aligned to at most 64 bytes");
  Layout layout;
  layout.size = std::is_empty_v<T> ? 0 : sizeof(T);
  layout.alignment = alignof(T);
  if constexpr (std::is_copy_constructible_v<T> && !std::is_trivially_copyable_v<T> &&
                !std::is_empty_v<T>) {
    layout.lifecycle = &kLifecycleOf<T>;
  }
  if constexpr (std::is_default_constructible_v<T>) {
    layout.construct = [](std::byte* at) { new (at) T(); };
  }
  layout.schema.options = OptionsOf<T>();
  if constexpr (IsKind<T>) {
    static_assert(Described<T> && std::is_empty_v<T>, "a kind needs ORRERY_KIND, and no data");
    AddMembers(typename T::OrreryMembers(), layout);
  }
  Description description;
  if constexpr (Described<T>) {
    static_assert(std::is_default_constructible_v<T>,
                  "ORRERY_COMPONENT needs a default constructor, which gives the defaults");
    const auto value = std::make_unique<T>();
    description = OrreryDescribe(OrreryTag<T>(), *value, FieldCollector(layout, value.get()));
  }
  const Layout& kept = KeepLayout(std::move(layout), description, TypeInfoOfTag<T>());
  type_key_of<T>.store(kept.key, std::memory_order_relaxed);
  return kept;
}

template <class T>
const Layout& LayoutOf() {
  if constexpr (std::is_const_v<T>) {
    return LayoutOf<std::remove_const_t<T>>();
  } else {
    static const Layout& layout = BuildLayout<T>();
    return layout;
  }
}

// For the overloads that catch `Get<T&>` and `Find<T&>`.
template <class T>
concept ReferenceType = std::is_reference_v<T>;

template <class T>
std::remove_cvref_t<T>* RefuseReference() {
  static_assert(!ReferenceType<T>,
                "name the component without &: Get gives a copy, Find a pointer to read, and "
                "FindMutable one to write");
  return nullptr;
}

// Keeps the typed overloads from treating the run-time overloads' arguments as components.
template <class T>
concept ComponentValue = !std::same_as<T, Record> && !std::same_as<T, std::vector<Record>> &&
                         !std::same_as<T, std::vector<ComponentId>>;

}  // namespace internal
}  // namespace orrery

// Derives a query from a callback's parameter types, and calls the callback for each row.

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"

#include "orrery/filter.h"
#include "orrery/internal/kind_checks.h"

namespace orrery::internal {

// One component that an iteration asks for: by id if it has one, and else by its C++ type.
struct Term {
  const Layout* type;
  bool writes;
  bool optional;
  ComponentId id = ComponentId::kNone;
};

// A distinct type, so that the compiler knows that a write to a component can't alias it.
enum class RowLimit : std::size_t {};

template <class F>
struct Signature {
  static_assert(
      sizeof(F) == 0,
      "the callback's parameters pick the components, so spell out their types instead of `auto`");
  using Parameters = TypeList<>;
};
template <class F>
requires requires { &F::operator(); }
struct Signature<F> : Signature<decltype(&F::operator())> {};
template <class R, class... Ps, bool kNoexcept>
struct Signature<R (*)(Ps...) noexcept(kNoexcept)> {
  using Parameters = TypeList<Ps...>;
};
template <class R, class C, class... Ps, bool kNoexcept>
struct Signature<R (C::*)(Ps...) noexcept(kNoexcept)> : Signature<R (*)(Ps...)> {};
template <class R, class C, class... Ps, bool kNoexcept>
struct Signature<R (C::*)(Ps...) const noexcept(kNoexcept)> : Signature<R (*)(Ps...)> {};

template <class T>
inline constexpr bool kIsSpan = false;
template <class T>
inline constexpr bool kIsSpan<std::span<T>> = true;

// `T&`, `const T&`, `T` or a pointer.
template <class P>
struct RowParameter {
  using Bare = std::remove_reference_t<P>;
  static constexpr bool kOptional = std::is_pointer_v<Bare>;
  using Target = std::conditional_t<kOptional || std::is_lvalue_reference_v<P>,
                                    std::remove_pointer_t<Bare>, const Bare>;
  using Type = std::remove_const_t<Target>;
  static constexpr bool kWrites = !std::is_const_v<Target> && !std::is_empty_v<Type>;
  static_assert(!std::is_same_v<Type, Entity>, "Entity can only be the first parameter");
  static_assert(!kIsSpan<Type>, "Each gives one row at a time; for spans, use EachSpan");

  static decltype(auto) At(void* column, std::size_t row) {
    Target* const first = static_cast<Target*>(column);
    const std::size_t offset = std::is_empty_v<Type> ? 0 : row;
    if constexpr (kOptional) {
      return first == nullptr ? nullptr : first + offset;
    } else {
      return first[offset];
    }
  }
};

// `std::span<T>` or `std::span<const T>`, perhaps in a std::optional.
template <class P>
struct SpanParameter : RowParameter<P> {
  static_assert(sizeof(P) == 0, "the parameters must be std::span<T> or std::optional of one");
};
template <class T>
struct SpanParameter<std::span<T>> : RowParameter<T&> {
  static_assert(!std::is_empty_v<T>, "a tag has no values; put it in the filter");
  static std::span<T> At(void* column, std::size_t rows) { return {static_cast<T*>(column), rows}; }
};
template <class T>
struct SpanParameter<std::optional<std::span<T>>> : RowParameter<T*> {
  static std::optional<std::span<T>> At(void* column, std::size_t rows) {
    if (column == nullptr) return std::nullopt;
    return SpanParameter<std::span<T>>::At(column, rows);
  }
};

// `Handle` is the type of the first parameter if that is the entity, or else void.
template <class Handle, class... Ps>
struct Callback {
  static constexpr bool kWrites = (Ps::kWrites || ...);

  static auto Terms() {
    if constexpr (requires { typename RefTraits<Handle>::Kind::OrreryMembers; }) {
      using K = typename RefTraits<Handle>::Kind;
      CheckKind<InKind, K, typename Ps::Type...>();
      return std::array{TermOf<Ps>()..., Term{&LayoutOf<K>(), false, false}};
    } else {
      return std::array<Term, sizeof...(Ps)>{TermOf<Ps>()...};
    }
  }

  template <class P>
  static Term TermOf() {
    return {&LayoutOf<typename P::Type>(), P::kWrites, P::kOptional};
  }

  // `at` is a row, or the length of the spans. `entity` is called only if `fn` takes its result.
  template <class F, class E, std::size_t... kIs>
  [[gnu::always_inline]] static void Call(F& fn, [[maybe_unused]] const E& entity,
                                          [[maybe_unused]] void* const* columns,
                                          [[maybe_unused]] std::size_t at,
                                          std::index_sequence<kIs...> /*terms*/) {
    if constexpr (!std::is_void_v<Handle>) {
      fn(Handle(entity()), Ps::At(columns[kIs], at)...);
    } else {
      fn(Ps::At(columns[kIs], at)...);
    }
  }

  // Calls `fn` from `row` up to the run's limit, and returns where it stopped.
  template <class F, class R>
  static std::size_t Rows(F& fn, const R& run, std::size_t row) {
    std::array<void*, sizeof...(Ps)> columns;
    for (std::size_t i = 0; i != sizeof...(Ps); ++i) columns[i] = run.columns[i];
    for (; row < static_cast<std::size_t>(run.limit); ++row) {
      Call(
          fn, [&] { return run.EntityAt(row); }, columns.data(), row,
          std::index_sequence_for<Ps...>());
    }
    return row;
  }

  template <class F, class W>
  static void Spans(F& fn, W& walk) {
    Call(
        fn, [&] { return walk.Entities(); }, walk.run().columns, walk.run().rows,
        std::index_sequence_for<Ps...>());
  }
};

template <template <class> class Parameter, class Handle, class List>
struct CallbackFor {
  using Type = Callback<void>;
};
template <template <class> class Parameter, class Handle, class First, class... Rest>
struct CallbackFor<Parameter, Handle, TypeList<First, Rest...>> {
  using Bare = std::remove_cvref_t<First>;
  using Type = std::conditional_t<std::is_same_v<Bare, Handle> || RefTraits<Bare>::value,
                                  Callback<Bare, Parameter<Rest>...>,
                                  Callback<void, Parameter<First>, Parameter<Rest>...>>;
};

template <class F>
using ParametersOf = typename Signature<std::decay_t<F>>::Parameters;
template <class F>
using RowCallback = typename CallbackFor<RowParameter, Entity, ParametersOf<F>>::Type;
template <class F>
using SpanCallback =
    typename CallbackFor<SpanParameter, std::span<const Entity>, ParametersOf<F>>::Type;

// What a cursor's `T`, `const T` or pointer would be as a parameter.
template <class T>
using CursorParameter = RowParameter<std::conditional_t<std::is_pointer_v<T>, T, T&>>;

// Rearrange by a key, for any world.
template <class W, class F, class... Ps>
absl::Status RearrangeBy(W& world, const Filter& filter, F& key, TypeList<Ps...> /*parameters*/) {
  static_assert(!RowCallback<F>::kWrites, "a key only reads, so take `const T&`");
  std::vector<std::pair<std::decay_t<std::invoke_result_t<F&, Ps...>>, Entity>> keys;
  const absl::Status read = world.Each(
      filter, [&](Entity entity, Ps... values) { keys.emplace_back(key(values...), entity); });
  if (!read.ok()) return read;
  std::stable_sort(keys.begin(), keys.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<Entity> order;
  order.reserve(keys.size());
  for (const auto& entry : keys) order.push_back(entry.second);
  return world.Rearrange(order);
}

}  // namespace orrery::internal

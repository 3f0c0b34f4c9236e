// The arguments of a typed call, with their types turned into layouts.

#pragma once

#include <array>
#include <cstddef>
#include <iterator>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>

#include "orrery/component.h"

namespace orrery::internal {

// One value, which the call may move from, or `rows` values, which the call only reads.
struct Argument {
  static constexpr std::size_t kAnyRows = std::numeric_limits<std::size_t>::max();  // For a tag.

  const Layout* type;
  std::byte* value;
  std::size_t rows = 1;
  std::optional<Discriminant> isotope = {};
};

template <class T>
struct ComponentIn {
  using Type = T;
};
template <class T>
struct ComponentIn<Isotope<T>> : ComponentIn<T> {};
template <class T>
using ComponentOf = typename ComponentIn<T>::Type;

template <class T>
Argument ArgumentOf(T& value) {
  return {&LayoutOf<T>(), reinterpret_cast<std::byte*>(std::addressof(value))};
}

template <class T>
Argument ArgumentOf(Isotope<T>& isotope) {
  Argument argument = ArgumentOf(isotope.value);
  argument.isotope = isotope.discriminant;
  return argument;
}

template <class... Ts>
std::array<Argument, sizeof...(Ts)> Arguments(Ts&... values) {
  return {ArgumentOf(values)...};
}

template <class... Ts>
std::array<const Layout*, sizeof...(Ts)> LayoutsOf() {
  return {&LayoutOf<Ts>()...};
}

// What SpawnMany takes: a span, vector or array of components, or a tag.
template <class T>
concept Rows = std::is_empty_v<T> || requires(const T& rows) {
  std::data(rows);
  std::size(rows);
};

template <class T>
struct RowIn {
  using Type = T;
};
template <class T>
requires(!std::is_empty_v<T>) struct RowIn<T> {
  using Type = std::remove_cvref_t<decltype(*std::data(std::declval<const T&>()))>;
};

template <Rows T>
Argument RowArgument(const T& rows) {
  if constexpr (std::is_empty_v<T>) {
    return {&LayoutOf<T>(), nullptr, Argument::kAnyRows};
  } else {
    using Row = typename RowIn<T>::Type;
    static_assert(std::is_same_v<Row, ComponentOf<Row>>, "spawn isotopes one by one, in a Batch");
    return {&LayoutOf<Row>(),
            const_cast<std::byte*>(reinterpret_cast<const std::byte*>(std::data(rows))),
            std::size(rows)};
  }
}

template <Rows... Ts>
std::array<Argument, sizeof...(Ts)> RowArguments(const Ts&... rows) {
  static_assert((!std::is_empty_v<Ts> || ...), "SpawnMany needs a span, to know how many to spawn");
  return {RowArgument(rows)...};
}

// The length that the arguments share. Fails if they differ.
std::size_t CommonRows(std::span<const Argument> arguments);

}  // namespace orrery::internal

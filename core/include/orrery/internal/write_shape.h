// What a typed write does, apart from its entity and its values. A world remembers a route for each
// shape (storage/routes.h), and knows a shape by its address.

#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <type_traits>

#include "orrery/internal/argument.h"

namespace orrery::internal {

struct WriteShape {
  using Type = const Layout& (*)();

  std::span<const Type> removed;
  std::span<const Type> added;
};

template <class... Ts>
inline constexpr std::array<WriteShape::Type, sizeof...(Ts)> kShapeTypes = {&LayoutOf<Ts>...};

template <class Removed, class... Added>
inline constexpr WriteShape kShape;
template <class... Removed, class... Added>
inline constexpr WriteShape kShape<TypeList<Removed...>, Added...> = {kShapeTypes<Removed...>,
                                                                      kShapeTypes<Added...>};

// Only such values take a route.
template <class... Ts>
concept PlainBytes = ((std::is_trivially_copyable_v<Ts> &&
                       std::is_same_v<Ts, ComponentOf<Ts>>)&&...);

// Where a route has made room for each added value. The caller fills them in, since it knows their
// sizes when it is compiled.
template <class... Ts>
struct Cells {
  void Fill(const Ts&... values) const {
    [[maybe_unused]] std::size_t i = 0;
    (FillOne(at[i++], values), ...);
  }

  template <class T>
  static void FillOne(std::byte* cell, const T& value) {
    if constexpr (!std::is_empty_v<T>) std::memcpy(cell, std::addressof(value), sizeof(T));
  }

  std::array<std::byte*, sizeof...(Ts)> at;
};

}  // namespace orrery::internal

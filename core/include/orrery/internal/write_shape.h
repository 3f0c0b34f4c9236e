#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <type_traits>

#include "orrery/internal/argument.h"

namespace orrery::internal {

// What a typed write does, apart from its entity and its values. A world caches a route for each
// shape, keyed by the shape's address.
struct WriteShape {
  using Type = const Layout& (*)();

  std::span<const Type> removed;
  std::span<const Type> added;
  bool plain_bytes;  // Every added type is trivially copyable.
};

template <class... Ts>
inline constexpr std::array<WriteShape::Type, sizeof...(Ts)> kShapeTypes = {&LayoutOf<Ts>...};

template <class Removed, class... Added>
inline constexpr WriteShape kShape{};
template <class... Removed, class... Added>
inline constexpr WriteShape kShape<TypeList<Removed...>, Added...> = {
    kShapeTypes<Removed...>, kShapeTypes<ComponentOf<Added>...>,
    (std::is_trivially_copyable_v<Added> && ...)};

// A bare route is one step on plain bytes, which nothing observes.
enum class BareStep : std::uint8_t { kNo, kRow, kSideInsert, kSideErase };

// The bare step of an exchange, assuming that the world stores its types as they are declared.
template <class... Removed, class... Added>
constexpr BareStep LikelyStep(TypeList<Removed...> /*removed*/, TypeList<Added...> /*added*/) {
  if (((OptionsOf<Removed>().storage == Storage::kTable) && ...) &&
      ((OptionsOf<Added>().storage == Storage::kTable) && ...))
    return BareStep::kRow;
  return sizeof...(Added) > 0 ? BareStep::kSideInsert : BareStep::kSideErase;
}

// The values of a typed write, which the write may move from.
struct ValueList {
  std::byte* const* values;
  const std::optional<Discriminant>* isotopes;  // Null unless one of the values is an isotope.
};

template <class... Ts>
class ValuesOf {
 public:
  explicit ValuesOf(Ts&... values) : values_{AddressOf(values)...} {
    if constexpr (kHasIsotope) isotopes_ = {ArgumentOf(values).isotope...};
  }

  ValueList list() const { return {values_.data(), kHasIsotope ? isotopes_.data() : nullptr}; }

 private:
  static constexpr bool kHasIsotope = (!std::is_same_v<Ts, ComponentOf<Ts>> || ...);

  template <class T>
  static std::byte* AddressOf(T& value) {
    return reinterpret_cast<std::byte*>(std::addressof(value));
  }
  template <class T>
  static std::byte* AddressOf(Isotope<T>& isotope) {
    return AddressOf(isotope.value);
  }

  std::array<std::byte*, sizeof...(Ts)> values_;
  std::array<std::optional<Discriminant>, kHasIsotope ? sizeof...(Ts) : 0> isotopes_;
};

}  // namespace orrery::internal

#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "eval/lane.h"
#include "orrery/entity.h"

namespace orrery::internal {

// One value of a running program, in a lane that the program knows; or an address. In a null
// register, a number's bits are arbitrary, but an entity's or a text's are zero.
struct Register {
  template <class T>
  [[gnu::always_inline]] T As() const {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return bits == 0 ? T() : T(*As<const std::string*>());
    } else if constexpr (std::is_same_v<T, Entity>) {
      return Entity::FromBits(bits);
    } else if constexpr (std::is_same_v<T, CalendarDate>) {
      return CalendarDate::FromDays(static_cast<std::int32_t>(bits));
    } else if constexpr (std::is_same_v<T, float>) {
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    } else if constexpr (std::is_same_v<T, Flag>) {
      return static_cast<Flag>(bits);
    } else {
      return std::bit_cast<T>(bits);
    }
  }

  // Text is set by the address of a std::string, which the register doesn't own.
  template <class T>
  [[gnu::always_inline]] void Set(T value, bool is_null = false) {
    if constexpr (std::is_same_v<T, Entity>) {
      bits = value.bits();
    } else if constexpr (std::is_same_v<T, CalendarDate>) {
      bits = static_cast<std::uint64_t>(value.days());
    } else if constexpr (std::is_same_v<T, float>) {
      bits = std::bit_cast<std::uint32_t>(value);
    } else if constexpr (std::is_integral_v<T>) {
      bits = static_cast<std::uint64_t>(value);
    } else {
      bits = std::bit_cast<std::uint64_t>(value);
    }
    null = is_null;
  }

  // Copies member by member: one wide load would stall until both earlier stores finished.
  [[gnu::always_inline]] void Copy(const Register& other) { Set(other.bits, other.null); }
  void SetNull() { Set(0, true); }

  std::uint64_t bits = 0;
  bool null = true;
};

}  // namespace orrery::internal

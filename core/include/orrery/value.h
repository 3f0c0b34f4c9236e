#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "orrery/date.h"
#include "orrery/entity.h"

namespace orrery {

// The C++ type of a `bytes` field.
using Bytes = std::vector<std::uint8_t>;

// One value whose type is known only at run time: a field, a cell of a result, or a parameter.
class Value {
 public:
  using Array = std::vector<Value>;

  // An integer is an int64_t whenever it fits one. The null entity is null. A date is held as its
  // text, `2024-03-05`; If<CalendarDate> distinguishes it from a string.
  using Variant = std::variant<std::monostate, bool, std::int64_t, std::uint64_t, float, double,
                               std::string, Bytes, Entity, Array>;

  // NOLINTBEGIN(google-explicit-constructor): a literal should serve as a value.
  Value() = default;
  Value(std::nullptr_t) {}
  template <std::integral T>
  Value(T number) {
    if constexpr (std::same_as<T, bool>) {
      variant_ = number;
    } else if (std::in_range<std::int64_t>(+number)) {
      variant_ = static_cast<std::int64_t>(number);
    } else {
      variant_ = static_cast<std::uint64_t>(number);
    }
  }
  Value(float number) : variant_(number) {}
  Value(double number) : variant_(number) {}
  Value(const char* text) : variant_(std::string(text)) {}
  Value(std::string_view text) : variant_(std::string(text)) {}
  Value(std::string text) : variant_(std::move(text)) {}
  Value(Bytes bytes) : variant_(std::move(bytes)) {}
  Value(Entity entity) {
    if (entity) variant_ = entity;
  }
  Value(CalendarDate date) : variant_(date.ToString()), date_(date) {}
  Value(Array elements) : variant_(std::move(elements)) {}
  // NOLINTEND(google-explicit-constructor)

  bool is_null() const { return variant_.index() == 0; }
  const Variant& variant() const { return variant_; }

  // The value if it is held as exactly a T, else null.
  template <class T>
  const T* If() const {
    if constexpr (std::same_as<T, CalendarDate>) {
      return date_.has_value() ? &*date_ : nullptr;
    } else {
      return std::same_as<T, std::string> && date_.has_value() ? nullptr
                                                               : std::get_if<T>(&variant_);
    }
  }

  // The value as a bool, an integer of 8 to 64 bits, a float, a double, a std::string, Bytes, an
  // Entity or a CalendarDate. Throws OperationFailedError unless a field of that type could store
  // the value.
  template <class T>
  T As() const;

  // The value as a literal of the statement language.
  std::string ToString() const;

  friend bool operator==(const Value& a, const Value& b);

 private:
  Variant variant_;
  std::optional<CalendarDate> date_;
};

std::ostream& operator<<(std::ostream& out, const Value& value);

// The values of a script's `$name`s, without the dollar sign.
using Parameters = std::map<std::string, Value, std::less<>>;

}  // namespace orrery

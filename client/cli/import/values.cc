#include "import/values.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "absl/strings/escaping.h"

#include "import/forms/json_rows.h"
#include "import/forms/numerals.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "output/format.h"

namespace orrery::cli {
namespace {

template <class T>
void Put(T value, Column& column) {
  column.data.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

void PutText(std::string_view text, Column& column) {
  column.ends.push_back((column.data += text).size());
}

template <class T>
std::optional<T> Parse(std::string_view text) {
  T number{};
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  return parsed.ec == std::errc() && parsed.ptr == text.data() + text.size() ? std::optional(number)
                                                                             : std::nullopt;
}

template <class T>
std::optional<T> NumberOf(const Numeral& numeral) {
  if (const std::optional<T> exact = Parse<T>(numeral.plain)) return exact;
  const std::optional<double> number = Parse<double>(numeral.plain);
  if (!number.has_value()) return std::nullopt;
  if constexpr (std::is_floating_point_v<T>) {
    // Treat underflow of an f32 as ordinary rounding.
    if (std::abs(*number) < 1) return static_cast<T>(*number);
  } else if (std::abs(*number) < 0x1p53 && std::trunc(*number) == *number) {
    // Such as 12.0 or 1.2e3.
    if (const auto whole = static_cast<std::int64_t>(*number); std::in_range<T>(whole))
      return static_cast<T>(whole);
  }
  return std::nullopt;
}

// Returns null on success, or else what is wrong.
template <class T>
const char* AppendElement(const ValueReader& reader, const Cell& cell, Column& column) {
  if constexpr (std::is_same_v<T, bool>) {
    const std::optional<bool> value = ReadBool(cell.text, true);
    if (!value.has_value()) return "is not true or false";
    Put(*value, column);
  } else if constexpr (std::is_arithmetic_v<T>) {
    if (cell.shape == Shape::kWhole || (cell.shape == Shape::kPointed && reader.decimal == '.')) {
      if (const std::optional<T> number = Parse<T>(cell.text)) return Put(*number, column), nullptr;
    }
    std::string scratch;
    const std::optional<Numeral> numeral = ReadNumeral(cell.text, reader.decimal, scratch);
    if (!numeral.has_value())
      return IsNumeral(cell.text) ? "has the other decimal mark; --decimal says which"
                                  : "is not a number; --na names a word for a missing one";
    const std::optional<T> number = NumberOf<T>(*numeral);
    if (!number.has_value()) return "doesn't fit";
    Put(*number, column);
  } else if constexpr (std::is_same_v<T, CalendarDate>) {
    const DateReading reading = ReadDate(cell.text, reader.dates);
    if (!reading.date.has_value()) return reading.fault;
    Put(*reading.date, column);
  } else if constexpr (std::is_same_v<T, Entity>) {
    const Entity entity = cell.text.empty() ? Entity() : reader.find_entity(cell.text);
    if (!entity && !cell.text.empty())
      return "is not the id or the name of an entity, in the file or in the world";
    Put(entity, column);
  } else {
    std::string_view text = reader.from_csv ? Unguarded(cell.text) : cell.text;
    std::string bytes;
    if constexpr (std::is_same_v<T, Bytes>) {
      if (!absl::Base64Unescape(internal::ForAbseil(text), &bytes)) return "is not base64";
      text = bytes;
    }
    if (text.size() > kMaxTextBytes) return "is longer than a value may be";
    PutText(text, column);
  }
  return nullptr;
}

}  // namespace

bool ValueReader::MeansMissing(const Cell& cell) const {
  if (!internal::IsText(type.scalar) || type.length > 0 || was_not_text)
    return SaysMissing(cell.text) || IsAmong(cell.text, missing, decimal);
  const bool may_be_number = has_only_gaps && (from_csv || cell.mark == Mark::kBare);
  if (may_be_number ? IsAmong(cell.text, missing) : std::ranges::count(missing, cell.text) > 0)
    return true;
  return cell.mark == Mark::kBare && (cell.text.empty() || (quotes_its_text && cell.text == "NA"));
}

std::string ValueReader::Append(const Cell& cell, Column& column) const {
  ++column.rows;
  return internal::WithScalar(type.scalar, [&]<class T>() -> std::string {
    if (type.length == 0) {
      const char* why = AppendElement<T>(*this, cell, column);
      return why == nullptr ? std::string() : why;
    }
    const auto list = ReadList(cell.text);
    if (!list.has_value() || list->size() != type.length)
      return internal::Cat("is not a JSON array of ", type.length);
    const ValueReader of_json{.dates = dates, .from_csv = false, .find_entity = find_entity};
    for (const Element& element : *list) {
      if (const char* why = AppendElement<T>(of_json, {element.text, element.mark}, column))
        return internal::Cat("has ", Shown(element.text), ", which ", why);
    }
    return {};
  });
}

bool ValueReader::AppendMissing(Column& column) const {
  ++column.rows;
  return internal::WithScalar(type.scalar, [&]<class T>() {
    for (std::size_t i = 0; i < type.elements(); ++i) {
      if constexpr (std::is_floating_point_v<T>) {
        Put(std::numeric_limits<T>::quiet_NaN(), column);
      } else if constexpr (std::is_same_v<T, Entity>) {
        Put(Entity(), column);
      } else if constexpr (!std::is_trivially_copyable_v<T>) {
        PutText("", column);
      }
    }
    return !std::is_integral_v<T> && !std::is_same_v<T, CalendarDate>;
  });
}

}  // namespace orrery::cli

#include "output/format.h"

#include <utf8proc.h>

#include <cmath>

#include "absl/strings/escaping.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::cli {
namespace {

using internal::Cat;

std::string_view ViewOf(const Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Without quotes or escapes.
std::string PlainText(const Value& value) {
  if (const auto* number = value.If<float>()) return internal::FormatFloat(*number);
  if (const auto* number = value.If<double>()) return internal::FormatFloat(*number);
  if (const auto* text = value.If<std::string>()) return *text;
  if (const auto* bytes = value.If<Bytes>())
    return absl::Base64Escape(internal::ForAbseil(ViewOf(*bytes)));
  if (const auto* entity = value.If<Entity>()) return entity->ToString();
  if (const auto* date = value.If<CalendarDate>()) return date->ToString();
  if (value.If<Value::Array>() != nullptr) return ToJson(value);
  return value.is_null() ? "" : value.ToString();
}

bool NeedsGuard(std::string_view text) {
  const std::size_t first = text.find_first_not_of('\'');
  return first != std::string::npos &&
         std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos;
}

// Whether every reader of JSON would read the value exactly as a number.
bool IsJsonNumber(const Value& value) {
  constexpr std::int64_t kExact = std::int64_t{1} << 53;
  if (const auto* integer = value.If<std::int64_t>())
    return *integer >= -kExact && *integer <= kExact;
  if (const auto* number = value.If<float>()) return std::isfinite(*number);
  return value.If<double>() != nullptr && std::isfinite(*value.If<double>());
}

}  // namespace

std::string ToJson(const Value& value) {
  if (value.is_null()) return "null";
  if (const auto* elements = value.If<Value::Array>()) {
    std::string json;
    for (const Value& element : *elements) json += (json.empty() ? "" : ", ") + ToJson(element);
    return "[" + json + "]";
  }
  std::string text = PlainText(value);
  if (value.If<bool>() == nullptr && !IsJsonNumber(value)) return internal::QuoteJson(text);
  return text == "-0" ? "-0.0" : text;  // As an integer it would lose its sign.
}

std::string ToCsv(const Value& value) {
  std::string text = PlainText(value);
  const bool is_text = value.If<std::string>() != nullptr || value.If<Bytes>() != nullptr;
  if (is_text && NeedsGuard(text)) text.insert(0, "'");
  // Readers trim a bare cell, take NA for a null, and may split cells at any of these characters,
  // so quote such text.
  if (value.is_null() || (!text.empty() && text.find_first_of(",;|\t\"\r\n") == std::string::npos &&
                          text != "NA" && text.front() != ' ' && text.back() != ' '))
    return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string_view Unguarded(std::string_view cell) {
  return cell.substr(cell.starts_with('\'') && NeedsGuard(cell) ? 1 : 0);
}

std::string ToCell(const Value& value) {
  if (const auto* bytes = value.If<Bytes>()) return "\\x" + internal::ToHex(ViewOf(*bytes));
  return value.is_null() ? "NULL" : internal::Printable(PlainText(value));
}

std::string PrintableLines(std::string_view text) {
  std::string safe;
  for (std::size_t end = 0; (end = text.find_first_of("\n\t\r")) != std::string_view::npos;
       text.remove_prefix(end + 1)) {
    safe += internal::Printable(text.substr(0, end));
    if (text[end] != '\r') {
      safe += text[end];
    } else if (text.substr(end, 2) != "\r\n") {
      safe += '\n';
    }
  }
  return safe + internal::Printable(text);
}

std::size_t DisplayWidth(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                         std::ssize(text), &character);
    width += length > 0 ? utf8proc_charwidth(character) : 1;
    text.remove_prefix(length > 0 ? length : 1);
  }
  return width;
}

std::string WithThousands(std::uint64_t number) {
  if (number < 1000) return Cat(number);
  return absl::StrCat(WithThousands(number / 1000), ",", absl::Dec(number % 1000, absl::kZeroPad3));
}

std::string Counted(std::uint64_t number, std::string_view one, std::string_view many) {
  return Cat(WithThousands(number), " ", number == 1 ? one : many);
}

std::string FormatSeconds(double seconds) {
  const auto tenths = [](double x) {
    return Cat(std::llround(x * 10) / 10, ".", std::llround(x * 10) % 10);
  };
  if (seconds < 1e-3) return tenths(seconds * 1e6) + " µs";
  return seconds < 1 ? tenths(seconds * 1e3) + " ms" : tenths(seconds) + " s";
}

JsonObject& JsonObject::Add(std::string_view key, const std::vector<JsonObject>& objects) {
  std::string json;
  for (const JsonObject& object : objects) json += (json.empty() ? "" : ", ") + object.Text();
  return AddJson(key, "[" + json + "]");
}

JsonObject& JsonObject::AddJson(std::string_view key, std::string_view json) {
  members_ += Cat(members_.empty() ? "" : ", ", internal::QuoteJson(key), ": ", json);
  return *this;
}

}  // namespace orrery::cli

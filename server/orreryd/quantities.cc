#include "quantities.h"

#include <cmath>
#include <cstdlib>
#include <map>

#include "absl/strings/ascii.h"

namespace orrery::daemon {
namespace {

using Units = std::map<std::string, long double>;

// A number, which a leading 0 doesn't make octal, times its unit.
std::optional<long double> Parse(const std::string& text, const Units& units, long double most) {
  char* end = nullptr;
  const long double number = std::strtold(text.c_str(), &end);
  const auto unit = units.find(absl::AsciiStrToLower(absl::StripAsciiWhitespace(end)));
  if (end == text.c_str() || unit == units.end() || !(number >= 0 && number * unit->second <= most))
    return std::nullopt;
  return number * unit->second;
}

}  // namespace

std::optional<std::uint64_t> ParseCount(const std::string& text) {
  const std::optional<long double> count = Parse(text, {{"", 1}}, 1e9);
  if (!count.has_value() || *count != std::floor(*count)) return std::nullopt;
  return static_cast<std::uint64_t>(*count);
}

std::optional<std::uint64_t> ParseSize(const std::string& text) {
  Units units = {{"", 1}, {"b", 1}};
  int power = 0;
  for (const std::string prefix : {"k", "m", "g", "t", "p", "e"}) {
    units[prefix] = units[prefix + "b"] = std::pow(1000.0L, ++power);
    units[prefix + "i"] = units[prefix + "ib"] = std::pow(1024.0L, power);
  }
  const std::optional<long double> bytes = Parse(text, units, std::nextafter(0x1p64L, 0.0L));
  if (!bytes.has_value()) return std::nullopt;
  return static_cast<std::uint64_t>(std::round(*bytes));
}

std::optional<std::chrono::milliseconds> ParseTime(const std::string& text) {
  const std::optional<long double> time =
      Parse(text, {{"ms", 1}, {"", 1e3}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}}, 1e9);
  if (!time.has_value()) return std::nullopt;
  return std::chrono::milliseconds(
      static_cast<std::int64_t>(std::ceil(static_cast<double>(*time))));
}

}  // namespace orrery::daemon

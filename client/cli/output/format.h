// How values are written in each format.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "orrery/value.h"

namespace orrery::cli {

enum class Format { kTable, kJson, kCsv };
inline constexpr std::array<std::string_view, 3> kFormatNames = {"table", "json", "csv"};

std::string ToJson(const Value& value);

// One cell, quoted if need be. A null is empty, and an empty string is "". A string that a
// spreadsheet would run as a formula gets a ' before it, as does such a string that already begins
// with '.
std::string ToCsv(const Value& value);

// Removes the ' that ToCsv put before a formula.
std::string_view Unguarded(std::string_view cell);

// For a terminal: control characters are spelled out.
std::string ToCell(const Value& value);

// The same for text of several lines, which keeps its line breaks.
std::string PrintableLines(std::string_view text);

// How many columns of a terminal the text takes.
std::size_t DisplayWidth(std::string_view text);

std::string WithThousands(std::uint64_t number);
std::string Counted(std::uint64_t number, std::string_view one, std::string_view many);
std::string FormatSeconds(double seconds);

// Builds a JSON object whose keys stay in order.
class JsonObject {
 public:
  JsonObject& Add(std::string_view key, const Value& value) { return AddJson(key, ToJson(value)); }
  JsonObject& Add(std::string_view key, const JsonObject& object) {
    return AddJson(key, object.Text());
  }
  JsonObject& Add(std::string_view key, const std::vector<JsonObject>& objects);

  std::string Text() const { return "{" + members_ + "}"; }

 private:
  JsonObject& AddJson(std::string_view key, std::string_view json);

  std::string members_;
};

}  // namespace orrery::cli

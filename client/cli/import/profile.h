// What a column's cells could be, going by all of them.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "import/forms/sheet.h"
#include "orrery/schema.h"

namespace orrery::cli {

// The first cell of some sort.
struct Witness {
  explicit operator bool() const { return line != 0; }
  void See(std::uint64_t at, std::string_view cell) {
    if (line == 0) *this = {at, std::string(cell.substr(0, 100))};
  }
  // "line 7 has 'abc'".
  std::string ToString() const;

  std::uint64_t line = 0;
  std::string text;
};

// Cells that say they are missing count for nothing here.
struct Profile {
  // With one decimal mark.
  struct Reading {
    Witness other;    // Not a number. After this, the rest are not looked for.
    Witness marked;   // Has a point or a comma.
    Witness altered;  // No type of number would give it back.
    Witness large;    // A whole number that an f64 can't hold.
    bool fraction = false;
    bool negative = false;
    bool beyond_i64 = false;
  };

  const Reading& With(char decimal) const { return readings[decimal == ',' ? 1 : 0]; }

  std::array<Reading, 2> readings;
  bool any = false;
  bool any_bare = false;
  bool some_numbers = false;
  bool not_bool = false;
  bool not_handle = false;
  bool not_list = false;
  std::uint32_t shortest = -1;  // Of the lists, whose elements the rest is about.
  std::uint32_t longest = 0;
};

// `missing` are words that say so besides the usual ones.
std::vector<Profile> ProfileColumns(const Sheet& sheet, const std::vector<std::string>& missing);

struct Inference {
  FieldType type;
  std::string why = {};  // If the type may be a surprise.
};

// The type that loses nothing. With `gaps`, it must also be able to say that a value is missing.
Inference Infer(const Profile& profile, const Sheet& sheet, char decimal, bool gaps);

}  // namespace orrery::cli

// What a column's cells could be, judging by all of them.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "import/forms/sheet.h"
#include "orrery/schema.h"

namespace orrery::cli {

// The first cell that has some property, kept for messages.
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

// What is known about one column. Missing cells are ignored.
struct Profile {
  // The cells as numbers, assuming one decimal mark.
  struct Reading {
    Witness other;    // Not a number. Once set, the other members are not updated.
    Witness marked;   // Has a point or a comma.
    Witness altered;  // Would not round-trip through any numeric type.
    Witness large;    // A whole number that an f64 can't hold.
    bool fraction = false;
    bool negative = false;
    bool beyond_i64 = false;
  };

  const Reading& With(char decimal) const { return readings[decimal == ',' ? 1 : 0]; }

  std::array<Reading, 2> readings;
  // A date that must have its day first, one that must have its month first, and an ambiguous one.
  Witness day_first;
  Witness month_first;
  Witness either_first;
  std::uint64_t given = 0;  // Cells that are not missing, whatever the decimal mark.
  bool not_date = false;    // If so, the date witnesses cover only earlier cells.
  bool any = false;
  bool any_bare = false;
  bool some_numbers = false;
  bool not_bool = false;
  bool not_handle = false;
  bool not_list = false;
  std::uint32_t shortest = -1;  // List lengths. For lists, the other members describe the elements.
  std::uint32_t longest = 0;
};

// The profiles of all columns, over the blocks so far.
class Survey {
 public:
  // `missing` lists extra words that mean a missing value. The arguments must outlive the Survey.
  Survey(const Sheet& sheet, const std::vector<std::string>& missing)
      : sheet_(sheet), missing_(missing) {}

  void Add(std::span<const Block> blocks);

  std::span<const Profile> profiles() const { return profiles_; }
  std::uint64_t rows() const { return rows_; }
  // If the last row so far seems to be one of totals: a note that says so.
  const std::string& totals() const { return totals_; }

  // Whether `longer`, which has seen more rows, leads to the same decisions as this survey.
  bool AgreesWith(const Survey& longer) const;

 private:
  const Sheet& sheet_;
  const std::vector<std::string>& missing_;
  std::vector<Profile> profiles_;
  std::uint64_t rows_ = 0;
  std::string totals_;
};

struct Inference {
  FieldType type;
  std::string why = {};  // An explanation, if the type may be a surprise.
};

// The type that loses nothing. With `gaps`, it must also be able to say that a value is missing.
Inference Infer(const Profile& profile, const Sheet& sheet, char decimal, bool gaps);

}  // namespace orrery::cli

// What a column's cells could be, going by all of them.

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
  // Dates whose day or month can only be the first, and one that could be either way.
  Witness day_first;
  Witness month_first;
  Witness either_first;
  std::uint64_t given = 0;  // Cells that are not missing.
  bool not_date = false;    // Then the witnesses are of the cells before that.
  bool any = false;
  bool any_bare = false;
  bool some_numbers = false;
  bool not_bool = false;
  bool not_handle = false;
  bool not_list = false;
  std::uint32_t shortest = -1;  // Of the lists, whose elements the rest is about.
  std::uint32_t longest = 0;
};

// The profiles of all columns, over the blocks so far.
class Survey {
 public:
  // `missing` are words that say so besides the usual ones. Both must outlive it.
  Survey(const Sheet& sheet, const std::vector<std::string>& missing)
      : sheet_(sheet), missing_(missing) {}

  void Add(std::span<const Block> blocks);

  std::span<const Profile> profiles() const { return profiles_; }
  std::uint64_t rows() const { return rows_; }
  // If the last row so far seems to be one of totals: a note that says so.
  const std::string& totals() const { return totals_; }

  // Whether all that is decided by the one would be decided so by the other, which has seen more.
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
  std::string why = {};  // If the type may be a surprise.
};

// The type that loses nothing. With `gaps`, it must also be able to say that a value is missing.
Inference Infer(const Profile& profile, const Sheet& sheet, char decimal, bool gaps);

}  // namespace orrery::cli

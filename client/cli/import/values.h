#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "import/forms/block.h"
#include "import/forms/dates.h"
#include "orrery/table.h"

namespace orrery::cli {

// How one column's cells are read.
struct ValueReader {
  bool IsMissing(const Cell& cell) const {
    return (cell.shape <= Shape::kOther || !missing.empty()) && MeansMissing(cell);
  }
  bool MeansMissing(const Cell& cell) const;

  // Adds a row. Returns an empty string, or what is wrong, as in "is not a number".
  std::string Append(const Cell& cell, Column& column) const;
  // Adds NaN, null or an empty string. False for a type that has no such value.
  bool AppendMissing(Column& column) const;

  FieldType type;
  char decimal = '.';
  DateFormat dates = {};
  bool from_csv = true;
  // In a string, NA and its like are text, unless one of these says otherwise.
  bool quotes_its_text = false;           // As R does, which leaves only NA bare.
  bool was_not_text = false;              // It is a string only because it has gaps.
  bool has_only_gaps = false;             // It is a new string only because it has no values.
  std::vector<std::string> missing = {};  // Words that always mean a missing value.
  // Returns null for an unknown entity.
  std::function<Entity(std::string_view)> find_entity = {};
};

}  // namespace orrery::cli

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "import/mapping.h"
#include "import/values.h"

namespace orrery::cli {

struct ValueOptions {
  std::optional<char> decimal;
  std::vector<std::string> missing;  // Words that stand for an empty cell.
  std::vector<std::string> dates;    // Each is a header, perhaps with `=` and a format.
};

// Decides how each column's cells are read, and so the types of new fields.
class ColumnReaders {
 public:
  // Fails if the file leaves the decimal mark, or the order of day and month, ambiguous. The sheet
  // and the profiles must outlive this object.
  ColumnReaders(const Sheet& sheet, std::span<const Profile> profiles, const Mapping& mapping,
                const ValueOptions& options,
                const std::function<Entity(std::string_view)>& find_entity);

  const ValueReader& operator[](std::size_t column) const { return readers_[column]; }

  // Gives the fields of a new target their types. `gaps` counts each column's missing cells in the
  // rows that have its target.
  void SettleTypes(Target& target, std::span<const std::uint64_t> gaps, Notes& notes);

 private:
  char ChooseDecimal(const Mapping& mapping) const;
  void ReadDateOptions(const std::vector<std::string>& options);
  DateFormat ChooseDateFormat(std::size_t column) const;

  const Sheet& sheet_;
  const std::span<const Profile> profiles_;
  std::map<std::size_t, DateFormat> dates_;  // For the columns that --date names.
  std::vector<ValueReader> readers_;
};

}  // namespace orrery::cli

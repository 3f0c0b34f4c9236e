// Asks a world and SQLite, and spells their rows alike.

#pragma once

#include <sqlite3.h>

#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"

#include "support/rows.h"

namespace orrery::test {

using Lines = std::vector<std::string>;

inline std::string SpellNumber(double number) { return absl::StrCat(std::llround(number * 1e6)); }

inline Lines AskOurs(World& world, const std::string& statement) {
  const Table table = OrThrow(world.Execute(statement)).back().rows;
  Lines lines(table.size());
  for (std::size_t row = 0; row < table.size(); ++row) {
    for (const Value& value : table.Row(row)) {
      const auto* flag = value.If<bool>();
      const auto* text = value.If<std::string>();
      lines[row] += value.is_null()   ? "NULL"
                    : text != nullptr ? "'" + *text
                                      : SpellNumber(flag != nullptr ? *flag : value.As<double>());
      lines[row] += '|';
    }
  }
  return lines;
}

inline Lines AskTheirs(sqlite3* database, const std::string& statement) {
  sqlite3_stmt* prepared = nullptr;
  EXPECT_EQ(sqlite3_prepare_v2(database, statement.c_str(), -1, &prepared, nullptr), SQLITE_OK)
      << sqlite3_errmsg(database) << "\n"
      << statement;
  Lines lines;
  while (sqlite3_step(prepared) == SQLITE_ROW) {
    std::string& line = lines.emplace_back();
    for (int i = 0; i < sqlite3_column_count(prepared); ++i) {
      const int type = sqlite3_column_type(prepared, i);
      line +=
          type == SQLITE_NULL ? "NULL"
          : type == SQLITE_TEXT
              ? absl::StrCat("'", reinterpret_cast<const char*>(sqlite3_column_text(prepared, i)))
              : SpellNumber(sqlite3_column_double(prepared, i));
      line += '|';
    }
  }
  EXPECT_EQ(sqlite3_finalize(prepared), SQLITE_OK) << statement;
  return lines;
}

}  // namespace orrery::test

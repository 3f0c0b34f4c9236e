// Dates as people write them.

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "orrery/date.h"

namespace orrery::cli {

// What is known of how a column's dates are written.
struct DateFormat {
  // The order applies only to cells that are ambiguous by themselves.
  enum class Order : std::uint8_t { kUnknown, kDayFirst, kMonthFirst, kYearFirst };

  // Reads `dmy`, `DD/MM/YY`, `%d/%m/%Y`, `serial` and their like.
  static std::optional<DateFormat> Parse(std::string_view text);

  Order order = Order::kUnknown;
  bool short_years = false;  // 69 to 99 are then of the 1900s, and the others of the 2000s.
  // If the cells are a spreadsheet's serial numbers: the year that they count from, 1900 or 1904.
  int serials_from = 0;
};

struct DateReading {
  std::optional<CalendarDate> date;
  const char* fault = nullptr;  // If `date` is empty: why, as in "is not a date".
  // The order that the cell proves, or kUnknown if it proves none.
  DateFormat::Order shows = DateFormat::Order::kUnknown;
  bool ambiguous = false;  // Another order would give another date.
};

// If the format has no order, an ambiguous date is read with its day first.
DateReading ReadDate(std::string_view text, const DateFormat& format);

// Whether the text is a date in any order. A plain number doesn't count.
bool LooksLikeDate(std::string_view text);

}  // namespace orrery::cli

// Dates as people write them.

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "orrery/date.h"

namespace orrery::cli {

// What is known of how a column's dates are written.
struct DateFormat {
  // It settles only what a cell leaves open.
  enum class Order : std::uint8_t { kUnknown, kDayFirst, kMonthFirst, kYearFirst };

  // Reads `dmy`, `DD/MM/YY`, `%d/%m/%Y`, `serial` and their like.
  static std::optional<DateFormat> Parse(std::string_view text);

  Order order = Order::kUnknown;
  bool short_years = false;  // 69 to 99 are then of the 1900s, and the others of the 2000s.
  // If all are a spreadsheet's serial numbers: the year that they count from, 1900 or 1904.
  int serials_from = 0;
};

struct DateReading {
  std::optional<CalendarDate> date;
  const char* fault = nullptr;  // If there is none: why, as in "is not a date".
  // Whether the cell says what the file's order is, or else leaves it open.
  DateFormat::Order shows = DateFormat::Order::kUnknown;
  bool ambiguous = false;  // Another order would give another date.
};

// Without an order, a day that could be the month comes first.
DateReading ReadDate(std::string_view text, const DateFormat& format);

// In any order, and not as a plain number.
bool LooksLikeDate(std::string_view text);

}  // namespace orrery::cli

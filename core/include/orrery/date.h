#pragma once

#include <compare>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace orrery {

// A day of the Gregorian calendar, without a time or a zone: the C++ type of a `date` field. Every
// day count is valid, and the year before 1 is year 0.
class CalendarDate {
 public:
  // 1970-01-01.
  constexpr CalendarDate() = default;

  // The representation in a packed column: the number of days since 1970-01-01.
  static constexpr CalendarDate FromDays(std::int32_t days) { return CalendarDate(days); }
  constexpr std::int32_t days() const { return days_; }

  // Empty if there is no such day.
  static std::optional<CalendarDate> Of(std::int64_t year, std::int64_t month, std::int64_t day);

  // Parses and formats `2024-03-05`.
  static std::optional<CalendarDate> Parse(std::string_view text);
  std::string ToString() const;

  // All but the year count from 1.
  int year() const;
  int month() const;
  int day() const;
  int day_of_year() const;

  friend constexpr auto operator<=>(CalendarDate, CalendarDate) = default;

 private:
  constexpr explicit CalendarDate(std::int32_t days) : days_(days) {}

  std::int32_t days_ = 0;
};

std::ostream& operator<<(std::ostream& out, CalendarDate date);

}  // namespace orrery

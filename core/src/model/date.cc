#include "orrery/date.h"

#include <charconv>
#include <cstdlib>
#include <ostream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/civil_time.h"

namespace orrery {
namespace {

constexpr absl::CivilDay kFirstDay(1970, 1, 1);

absl::CivilDay CivilDayOf(CalendarDate date) { return kFirstDay + date.days(); }

}  // namespace

std::optional<CalendarDate> CalendarDate::Of(std::int64_t year, std::int64_t month,
                                             std::int64_t day) {
  if (!std::in_range<std::int32_t>(year) || month < 1 || month > 12 || day < 1 || day > 31)
    return std::nullopt;
  const absl::CivilDay civil(year, month, day);
  const std::int64_t days = civil - kFirstDay;
  if (civil.day() != day || !std::in_range<std::int32_t>(days)) return std::nullopt;
  return CalendarDate(static_cast<std::int32_t>(days));
}

std::optional<CalendarDate> CalendarDate::Parse(std::string_view text) {
  const auto read = [](std::string_view digits, std::int64_t& number) {
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return error == std::errc() && end == digits.data() + digits.size();
  };
  // Require a year of at least four digits: two digits could be a day, or a year of any century.
  if (text.size() < (text.starts_with('-') ? 11U : 10U)) return std::nullopt;
  const std::size_t dash = text.size() - 6;
  std::int64_t year = 0;
  std::int64_t month = 0;
  std::int64_t day = 0;
  const bool sound = text[dash] == '-' && text[dash + 3] == '-' &&
                     read(text.substr(0, dash), year) && read(text.substr(dash + 1, 2), month) &&
                     read(text.substr(dash + 4), day);
  return sound ? Of(year, month, day) : std::nullopt;
}

std::string CalendarDate::ToString() const {
  const absl::CivilDay civil = CivilDayOf(*this);
  return absl::StrCat(
      civil.year() < 0 ? "-" : "", absl::Dec(std::abs(civil.year()), absl::kZeroPad4), "-",
      absl::Dec(civil.month(), absl::kZeroPad2), "-", absl::Dec(civil.day(), absl::kZeroPad2));
}

int CalendarDate::year() const { return static_cast<int>(CivilDayOf(*this).year()); }
int CalendarDate::month() const { return CivilDayOf(*this).month(); }
int CalendarDate::day() const { return CivilDayOf(*this).day(); }
int CalendarDate::day_of_year() const { return absl::GetYearDay(CivilDayOf(*this)); }

std::ostream& operator<<(std::ostream& out, CalendarDate date) { return out << date.ToString(); }

}  // namespace orrery

#include "import/forms/dates.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "absl/container/inlined_vector.h"
#include "absl/strings/ascii.h"

#include "import/forms/numerals.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::cli {
namespace {

using Order = DateFormat::Order;

constexpr const char* kNoDate = "is not a date";

// A run of digits, or a month's name.
struct DatePart {
  int number = 0;
  std::size_t digits = 0;
};
using DateParts = absl::InlinedVector<DatePart, 4>;

DatePart PartOfDigits(std::string_view digits) {
  DatePart part{0, digits.size()};
  std::from_chars(digits.data(), digits.data() + digits.size(), part.number);
  return part;
}

// Returns the month's number, or 0 if the word names no month. Three letters are enough.
int MonthNamed(std::string_view word) {
  static constexpr std::array<std::string_view, 12> kMonths = {
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  for (std::size_t i = 0; word.size() >= 3 && i < kMonths.size(); ++i) {
    if (internal::EqualsIgnoringCase(word, kMonths[i].substr(0, word.size())))
      return static_cast<int>(i) + 1;
  }
  return 0;
}

// Returns fewer than three parts if the text has an unexpected word or sign.
DateParts PartsOfDate(std::string_view text) {
  DateParts parts;
  while (!text.empty() && parts.size() <= 3) {
    const bool digit = absl::ascii_isdigit(text[0]);
    std::size_t size = 0;
    while (size < text.size() &&
           (digit ? absl::ascii_isdigit(text[size]) : absl::ascii_isalpha(text[size])))
      ++size;
    const std::string_view run = text.substr(0, std::max<std::size_t>(size, 1));
    text.remove_prefix(run.size());
    if (digit) {
      parts.push_back(PartOfDigits(run));
    } else if (const int month = MonthNamed(run)) {
      parts.push_back({month, 0});
    } else if (std::ranges::count(
                   std::array<std::string_view, 9>{" ", "/", "-", ".", ",", "st", "nd", "rd", "th"},
                   run) == 0 ||
               parts.empty()) {
      return {};
    }
  }
  return parts;
}

// Strips a time of day from the end, if there is one. Returns false if that time is not midnight.
bool TakeMidnight(std::string_view& text) {
  const std::size_t colon = text.find(':');
  const std::size_t gap = colon == std::string_view::npos ? colon : text.find_last_of(" T", colon);
  if (gap == std::string_view::npos) return true;
  std::string_view time = text.substr(gap + 1);
  text = Trimmed(text.substr(0, gap));
  const bool twelve = time.starts_with("12:") && time.size() > 2 &&
                      internal::EqualsIgnoringCase(time.substr(time.size() - 2), "am");
  if (twelve) time = time.substr(2, time.size() - 4);
  // Ignore the time zone.
  return time.substr(0, time.find_first_of("+-ZUG")).find_first_not_of("0:., ") ==
         std::string_view::npos;
}

// Spreadsheets count a 29 February 1900.
DateReading OfSerial(int number, int from) {
  constexpr int kLeapDay = 60;
  if (from == 1904) return {CalendarDate::FromDays(CalendarDate::Of(1904, 1, 1)->days() + number)};
  if (number == 0 || number == kLeapDay) return {{}, kNoDate};
  return {CalendarDate::FromDays(CalendarDate::Of(1899, 12, 31)->days() + number -
                                 (number > kLeapDay ? 1 : 0))};
}

DateReading OfParts(DateParts parts, bool dotted, const DateFormat& format) {
  if (parts.size() != 3) return {{}, kNoDate};
  DateReading reading;
  const bool year_first =
      parts[0].digits > 2 || (format.order == Order::kYearFirst && parts[2].digits <= 2);
  if (year_first) std::swap(parts[0], parts[2]);
  auto [day, month, year] = std::tuple(parts[0], parts[1], parts[2]);
  if (day.digits == 0) {
    std::swap(day, month);
  } else if (month.digits > 0 && !year_first) {
    reading.shows = day.number > 12     ? Order::kDayFirst
                    : month.number > 12 ? Order::kMonthFirst
                                        : Order::kUnknown;
    // A date with dots has its day first, unless other cells show otherwise for this file.
    reading.ambiguous = reading.shows == Order::kUnknown && day.number != month.number && !dotted;
    if ((format.order == Order::kUnknown ? reading.shows : format.order) == Order::kMonthFirst)
      std::swap(day, month);
  }
  const bool short_year = year.digits == 2;
  if ((year.digits != 4 && !short_year) || day.digits == 0 || day.digits > 2 || month.digits > 2)
    return {{}, kNoDate};
  if (short_year) year.number += year.number < 69 ? 2000 : 1900;
  reading.date = CalendarDate::Of(year.number, month.number, day.number);
  if (short_year && !format.short_years)
    return {{},
            "has a year of two digits, which could be of any century; a format such as --date "
            "COLUMN=DD/MM/YY or MM/DD/YY takes it for one from 1969 to 2068"};
  if (!reading.date.has_value())
    reading.fault = reading.shows != Order::kUnknown && format.order != Order::kUnknown &&
                            reading.shows != format.order
                        ? "has its day and month the other way round than the column's format"
                        : kNoDate;
  return reading;
}

DateReading OfNumber(std::string_view text, const DateFormat& format) {
  const std::string_view digits = text.substr(0, text.find_first_of(".,"));
  if (text.find_first_not_of('0', digits.size() + 1) != std::string_view::npos)
    return {{}, "has a time of day, which a date would lose"};
  const std::size_t size = digits.size();
  const bool ordered = format.order != Order::kUnknown;
  // Restore the leading zero that a spreadsheet strips from 010224.
  if (ordered && size == (format.short_years ? 5 : 7))
    return OfNumber("0" + std::string(digits), format);
  if (format.serials_from != 0 ? size <= 7 : size == 5)
    return OfSerial(PartOfDigits(digits).number, format.serials_from);
  if (size != 8 && !(size == 6 && ordered))
    return {
        {},
        "is not a date, unless it is a spreadsheet's serial number; --date COLUMN=serial says so"};
  const std::size_t first = size == 8 && (!ordered || format.order == Order::kYearFirst) ? 4 : 2;
  if (size == 8 && digits[first == 4 ? 0 : 4] == '0') return {{}, kNoDate};
  return OfParts({PartOfDigits(digits.substr(0, first)), PartOfDigits(digits.substr(first, 2)),
                  PartOfDigits(digits.substr(first + 2))},
                 false, format);
}

bool IsPlainNumber(std::string_view text) {
  const auto marks = std::ranges::count_if(text, [](char c) { return c == '.' || c == ','; });
  return !text.empty() && absl::ascii_isdigit(text[0]) && marks <= 1 &&
         text.find_first_not_of("0123456789.,") == std::string_view::npos;
}

}  // namespace

std::optional<DateFormat> DateFormat::Parse(std::string_view text) {
  const std::string lower = absl::AsciiStrToLower(internal::ForAbseil(text));
  if (lower == "serial" || lower == "serial1904")
    return DateFormat{.serials_from = lower == "serial" ? 1900 : 1904};
  std::string letters;
  for (const char c : lower) {
    const char letter = c == 'b' ? 'm' : c == 'e' ? 'd' : c;
    if (absl::ascii_isalpha(letter) && !letters.ends_with(letter)) letters += letter;
  }
  const bool short_years =
      text.find("%y") != std::string_view::npos || std::ranges::count(lower, 'y') == 2;
  for (const auto& [its, order] : {std::pair("dmy", Order::kDayFirst),
                                   {"mdy", Order::kMonthFirst},
                                   {"ymd", Order::kYearFirst}}) {
    if (letters == its) return DateFormat{order, short_years};
  }
  return std::nullopt;
}

DateReading ReadDate(std::string_view text, const DateFormat& format) {
  text = Trimmed(text);
  if (const std::optional<CalendarDate> date = CalendarDate::Parse(text)) return {date};
  if (IsPlainNumber(text)) return OfNumber(text, format);
  const bool midnight = TakeMidnight(text);
  const DateReading reading =
      OfParts(PartsOfDate(text), text.find('.') != std::string_view::npos, format);
  return midnight || !reading.date.has_value()
             ? reading
             : DateReading{{}, "has a time of day, which a date would lose"};
}

bool LooksLikeDate(std::string_view text) {
  return !IsPlainNumber(Trimmed(text)) && ReadDate(text, {}).date.has_value();
}

}  // namespace orrery::cli

#include "import/forms/numerals.h"

#include <algorithm>

#include "orrery/internal/text.h"

namespace orrery::cli {
namespace {

constexpr std::string_view kNoBreakSpace = "\u00A0";

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool IsAnyOf(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::any_of(words.begin(), words.end(), [&](std::string_view word) {
    return internal::EqualsIgnoringCase(text, word);
  });
}

bool Take(std::string_view& text, std::string_view start) {
  if (text.empty() || text[0] != start[0] || !text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

std::size_t TakeDigits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && IsDigit(text[count])) ++count;
  text.remove_prefix(count);
  return count;
}

}  // namespace

std::optional<Numeral> ReadNumeral(std::string_view text, char decimal, std::string& scratch) {
  text = Trimmed(text);
  Numeral numeral{text};
  std::string_view rest = text;
  const bool plus = Take(rest, "+");
  const bool typographic = !plus && Take(rest, "\u2212");
  const bool minus = typographic || (!plus && Take(rest, "-"));
  if (rest.empty()) return std::nullopt;
  if (rest[0] > '9') {
    if (IsAnyOf(rest, {"nan"})) return Numeral{"nan", false};
    if (IsAnyOf(rest, {"inf", "infinity"})) return Numeral{minus ? "-inf" : "inf", false};
    return std::nullopt;
  }

  const std::string_view unsigned_text = rest;
  std::size_t digits = TakeDigits(rest);
  const bool zero_first = unsigned_text[0] == '0';
  bool grouped = false;
  while (!rest.empty() && rest[0] != decimal && digits > 0 &&
         (grouped || (digits <= 3 && !zero_first))) {
    const bool by_mark = Take(rest, decimal == '.' ? "," : ".");
    if (!by_mark && !Take(rest, kNoBreakSpace) && !Take(rest, "\u202F")) break;
    if (TakeDigits(rest) != 3) return std::nullopt;
    grouped = true;
    numeral.marked |= by_mark;
  }
  numeral.padded = zero_first && digits > 1;
  const bool fraction = Take(rest, {&decimal, 1});
  if (fraction) digits += TakeDigits(rest);
  const bool exponent = Take(rest, "e") || Take(rest, "E");
  if (exponent && !Take(rest, "-")) Take(rest, "+");
  if (digits == 0 || (exponent && TakeDigits(rest) == 0) || !rest.empty()) return std::nullopt;
  numeral.whole = !fraction && !exponent && !(minus && zero_first);
  numeral.marked |= fraction;
  numeral.padded |= plus && numeral.whole;
  if (!plus && !typographic && !grouped && (!fraction || decimal == '.')) return numeral;

  scratch.assign(minus ? 1 : 0, '-');
  for (const char c : unsigned_text) {
    if (c == decimal || IsDigit(c) || c == 'e' || c == 'E' || c == '-')
      scratch += c == decimal ? '.' : c;
  }
  numeral.plain = scratch;
  return numeral;
}

bool IsNumeral(std::string_view text) {
  std::string scratch;
  return ReadNumeral(text, '.', scratch).has_value() || ReadNumeral(text, ',', scratch).has_value();
}

std::optional<bool> ReadBool(std::string_view text, bool loosely) {
  text = Trimmed(text);
  if (IsAnyOf(text, {"true"}) || (loosely && IsAnyOf(text, {"1", "yes", "y", "t"}))) return true;
  if (IsAnyOf(text, {"false"}) || (loosely && IsAnyOf(text, {"0", "no", "n", "f"}))) return false;
  return std::nullopt;
}

bool SaysMissing(std::string_view text) {
  text = Trimmed(text);
  if (!text.empty() && (text[0] | ' ') != 'n' && text[0] != '#' && text[0] != '<') return false;
  return IsAnyOf(text, {"", "NA", "N/A", "#N/A", "<NA>", "null", "None"});
}

std::string_view Trimmed(std::string_view text) {
  if (!text.empty() && text.front() > ' ' && text.back() > ' ') return text;
  while (Take(text, " ") || Take(text, "\t") || Take(text, kNoBreakSpace)) continue;
  while (text.ends_with(' ') || text.ends_with('\t') || text.ends_with(kNoBreakSpace))
    text.remove_suffix(text.ends_with(kNoBreakSpace) ? kNoBreakSpace.size() : 1);
  return text;
}

bool IsAmong(std::string_view text, std::span<const std::string> words,
             std::optional<char> decimal) {
  const auto without_zeros = [&](std::string_view number) {
    const std::size_t mark = number.find_last_not_of('0');
    if (mark == std::string::npos || mark == 0 || mark + 1 == number.size() ||
        (number[mark] != '.' && number[mark] != ','))
      return number;
    const std::string_view digits = number.substr(0, mark).substr(number.starts_with('-') ? 1 : 0);
    const bool may_be_thousands =
        decimal != number[mark] && digits.size() <= 3 && number.size() - mark == 4;
    return may_be_thousands || digits.find_first_not_of("0123456789") != std::string::npos
               ? number
               : number.substr(0, mark);
  };
  return std::ranges::any_of(
      words, [&](const std::string& word) { return without_zeros(word) == without_zeros(text); });
}

}  // namespace orrery::cli

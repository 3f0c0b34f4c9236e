// Numbers and other plain values, as people write them.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace orrery::cli {

struct Numeral {
  std::string_view plain;  // As std::from_chars takes it.
  bool whole = true;       // It has no fraction and no exponent, and is not NaN or infinite.
  bool padded = false;     // It would not round-trip as a number: 00501, +4930.
  bool marked = false;     // It has a point or a comma.
};

// `decimal` is '.' or ','; the other one, or a no-break space, may separate the thousands. The
// result may point into `scratch`.
std::optional<Numeral> ReadNumeral(std::string_view text, char decimal, std::string& scratch);

// Most cells of a large file are numbers as programs print them: at most 15 digits, with no padding
// and no exponent. A single pass classifies those.
enum class Shape : std::uint8_t {
  kUnknown,
  kOther,
  kWhole,    // 12 or -7, but not -0.
  kPointed,  // 0.25 or -7.0.
};

// A short text's tally is the sum of these over its characters. A digit counts 0.
inline constexpr unsigned kOnePoint = 1;
inline constexpr unsigned kOneOther = 1 << 8;
constexpr unsigned TallyOf(char c) {
  return c >= '0' && c <= '9' ? 0 : c == '.' ? kOnePoint : kOneOther;
}

inline Shape ShapeOf(std::string_view text, unsigned tally) {
  const bool minus = text.starts_with('-');
  text.remove_prefix(minus ? 1 : 0);
  tally -= minus ? kOneOther : 0;
  if (text.empty() || text.size() > 15 || tally > kOnePoint) return Shape::kOther;
  const bool zero_first = text[0] == '0';
  if (tally == 0) return zero_first && (minus || text.size() > 1) ? Shape::kOther : Shape::kWhole;
  return text[0] != '.' && text.back() != '.' && (!zero_first || text[1] == '.') ? Shape::kPointed
                                                                                 : Shape::kOther;
}

inline Shape ShapeOf(std::string_view text) {
  unsigned tally = 0;
  for (const char c : text.substr(0, 17)) tally += TallyOf(c);
  return ShapeOf(text, tally);
}

// With either decimal mark.
bool IsNumeral(std::string_view text);

// `true` or `false` in any case; with `loosely`, also yes, no, 1, 0 and their like.
std::optional<bool> ReadBool(std::string_view text, bool loosely);

// Whether the text is empty, or a word such as NA.
bool SaysMissing(std::string_view text);
// Whether a cell is one of the words of --na. `-9999` also stands for `-9999.0` and `-9999,00`.
// It takes the `decimal` mark to tell whether `-999` stands for `-999.000`.
bool IsAmong(std::string_view text, std::span<const std::string> words,
             std::optional<char> decimal = std::nullopt);

std::string_view Trimmed(std::string_view text);

}  // namespace orrery::cli

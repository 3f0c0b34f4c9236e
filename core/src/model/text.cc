#include "orrery/internal/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/interrupt.h"
#include "orrery/limits.h"

namespace orrery::internal {
namespace {

unsigned ByteAt(std::string_view text, std::size_t at) {
  return static_cast<unsigned char>(text[at]);
}

// C0 and C1 controls, DEL, and the marks that reorder text on a screen.
bool IsControl(std::string_view character) {
  const unsigned first = ByteAt(character, 0);
  if (character.size() == 1) return first < 0x20 || first == 0x7F;
  if (character.size() == 2) return first == 0xC2 && ByteAt(character, 1) < 0xA0;
  if (character.size() != 3 || first != 0xE2) return false;
  const unsigned code = 0x2000 | (ByteAt(character, 1) & 0x3F) << 6 | (ByteAt(character, 2) & 0x3F);
  return (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

std::string Quote(std::string_view text, char quote) {
  std::string quoted(1, quote);
  for (const char c : text) quoted.append(c == quote ? 2 : 1, c);
  return quoted + quote;
}

bool IsPlainWord(std::string_view name) {
  const auto plain = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::all_of(name.begin(), name.end(), plain);
}

template <class T>
std::string Format(T number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
  std::array<char, 64> buffer{};
  // Choose the format, since by default to_chars would write 100000 as 1e+05.
  const T size = std::abs(number);
  const bool plain = size == 0 || (size >= T(1e-4) && size < (sizeof(T) == 4 ? T(1e7) : T(1e15)));
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  return {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number, format).ptr};
}

// The number of edits that turn `a` into `b`, ignoring case. Swapping two adjacent characters
// counts as one edit.
std::size_t EditDistance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return absl::ascii_tolower(a[i - 1]) == absl::ascii_tolower(b[j - 1]);
  };
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old = older;
  std::vector<std::size_t> row = older;
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::size_t CharacterLength(std::string_view text) {
  if (text.empty()) return 0;
  const unsigned first = ByteAt(text, 0);
  if (first < 0x80) return 1;
  if (first < 0xC2 || first > 0xF4) return 0;
  const std::size_t length = first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
  if (text.size() < length) return 0;
  for (std::size_t i = 1; i < length; ++i) {
    if ((ByteAt(text, i) & 0xC0) != 0x80) return 0;
  }
  const unsigned second = ByteAt(text, 1);
  const bool overlong = (first == 0xE0 && second < 0xA0) || (first == 0xF0 && second < 0x90);
  const bool unassignable = (first == 0xED && second > 0x9F) || (first == 0xF4 && second > 0x8F);
  return overlong || unassignable ? 0 : length;
}

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    if (std::uint64_t eight = 0; text.size() >= sizeof(eight)) {
      std::memcpy(&eight, text.data(), sizeof(eight));
      if ((eight & 0x8080'8080'8080'8080) == 0) {
        text.remove_prefix(sizeof(eight));
        continue;
      }
    }
    const std::size_t length = CharacterLength(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string ToUtf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const std::size_t length = CharacterLength(text);
    valid += length == 0 ? "\xEF\xBF\xBD" : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return valid;
}

std::string QuoteJson(std::string_view text) {
  std::string json = "\"";
  for (std::size_t length = 0; !text.empty();
       text.remove_prefix(std::max<std::size_t>(length, 1))) {
    length = CharacterLength(text);
    const std::string_view character = text.substr(0, length);
    if (length == 0) {
      json += "\xEF\xBF\xBD";
    } else if (text[0] == '"' || text[0] == '\\') {
      (json += '\\') += text[0];
    } else if (text[0] == '\n' || text[0] == '\t') {
      json += text[0] == '\n' ? "\\n" : "\\t";
    } else if (length <= 2 && IsControl(character)) {
      json += "\\u00" + ToHex(character.substr(length - 1));
    } else {
      json += character;
    }
  }
  return json + '"';
}

std::string Printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const std::size_t length = CharacterLength(text);
    const std::string_view character = text.substr(0, std::max<std::size_t>(length, 1));
    if (length > 0 && !IsControl(character)) {
      safe += character;
    } else if (character == "\n" || character == "\t" || character == "\r") {
      safe += character == "\n" ? "\\n" : character == "\t" ? "\\t" : "\\r";
    } else {
      for (const char byte : character) safe += "\\x" + ToHex({&byte, 1});
    }
    text.remove_prefix(character.size());
  }
  return safe;
}

std::string Excerpt(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return Printable(text);
  while (max_bytes > 0 && (ByteAt(text, max_bytes) & 0xC0) == 0x80) --max_bytes;
  return Printable(text.substr(0, max_bytes)) + "...";
}

void CheckName(std::string_view what, std::string_view name) {
  if (name.empty()) Fail(Reason::kInvalidValue, "the ", what, " name is empty");
  if (name.size() > kMaxNameBytes) {
    Fail(Reason::kLimitExceeded, "the ", what, " name ", Excerpt(name), " is longer than ",
         kMaxNameBytes, " bytes");
  }
  if (Printable(name) != name) {
    Fail(Reason::kInvalidValue, "the ", what, " name ", Excerpt(name),
         " must be UTF-8 without control characters");
  }
}

bool IsReserved(std::string_view word) {
  static constexpr auto kWords = std::to_array<std::string_view>(
      {"case", "distinct", "false", "not", "null", "select", "true", "where", "with", "without"});
  return std::any_of(kWords.begin(), kWords.end(),
                     [&](std::string_view keyword) { return EqualsIgnoringCase(word, keyword); });
}

std::string QuoteName(std::string_view name) {
  return IsPlainWord(name) && !IsReserved(name) ? std::string(name) : Quote(name, '"');
}

std::string QuoteFieldName(std::string_view name) {
  for (std::string_view rest = name;;) {
    const std::size_t dot = rest.find('.');
    if (!IsPlainWord(rest.substr(0, dot))) return Quote(name, '"');
    if (dot == std::string_view::npos) return std::string(name);
    rest.remove_prefix(dot + 1);
  }
}

std::string QuoteString(std::string_view text) { return Quote(text, '\''); }

bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  return a.size() == b.size() && absl::EqualsIgnoreCase(ForAbseil(a), ForAbseil(b));
}

std::string FormatFloat(double number) { return Format(number); }
std::string FormatFloat(float number) { return Format(number); }

std::string FormatBytes(std::uint64_t bytes) {
  if (bytes < 1024) return Cat(bytes, " B");
  static constexpr std::array kUnits = {" KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
  double size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1023.95; size /= 1024) ++unit;
  const auto tenths = std::llround(size * 10);
  return Cat(tenths / 10, ".", tenths % 10, kUnits.at(unit));
}

std::string ToHex(std::string_view bytes) { return absl::BytesToHexString(ForAbseil(bytes)); }

std::string Suggest(std::string_view name, std::span<const std::string_view> candidates) {
  constexpr std::size_t kLongestWorthComparing = 64;
  if (name.size() > kLongestWorthComparing) return "";
  std::string_view best;
  std::size_t least = name.size() / 3 + 1;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() > name.size() + least) continue;
    Spend(4 * name.size() * candidate.size());
    const std::size_t distance = EditDistance(name, candidate);
    if (distance < least || (distance == least && !best.empty() && candidate < best)) {
      best = candidate;
      least = distance;
    }
  }
  return best.empty() ? "" : Cat("; did you mean ", best, "?");
}

}  // namespace orrery::internal

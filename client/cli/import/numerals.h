// Numbers and other plain values, as people write them.

#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace orrery::cli {

struct Numeral {
  std::string_view plain;  // As std::from_chars takes it.
  bool whole = true;       // It has no fraction and no exponent, and is not NaN or infinite.
  bool padded = false;     // A number would not give it back: 00501, +4930.
  bool marked = false;     // It has a point or a comma.
};

// `decimal` is '.' or ','; the other one, or a no-break space, may part the thousands. The result
// may point into `scratch`.
std::optional<Numeral> ReadNumeral(std::string_view text, char decimal, std::string& scratch);

// With either decimal mark.
bool IsNumeral(std::string_view text);

// `true` or `false` in any case; with `loosely`, also yes, no, 1, 0 and their like.
std::optional<bool> ReadBool(std::string_view text, bool loosely);

// Whether it is empty, or a word such as NA.
bool SaysMissing(std::string_view text);

std::string_view Trimmed(std::string_view text);

}  // namespace orrery::cli

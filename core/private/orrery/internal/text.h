// Checking, quoting and printing text.

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace orrery::internal {

// The length of the well-formed UTF-8 character that `text` starts with, or 0.
std::size_t CharacterLength(std::string_view text);

bool IsUtf8(std::string_view text);

// Replaces each byte that is not UTF-8 with U+FFFD.
std::string ToUtf8(std::string_view text);

// Escapes control characters and invalid UTF-8, so that the text is safe on a terminal.
std::string Printable(std::string_view text);

// Printable, and cut short if it is long: for users' text inside a message.
std::string Excerpt(std::string_view text, std::size_t max_bytes = 80);

// Fails unless `name` can name a `what`, such as "component".
void CheckName(std::string_view what, std::string_view name);

// Whether a statement takes the word for a keyword where an expression could begin.
bool IsReserved(std::string_view word);

// These quote a name or a string as a statement requires.
std::string QuoteName(std::string_view name);
std::string QuoteFieldName(std::string_view name);
std::string QuoteString(std::string_view text);

// A JSON string that is also safe on a terminal. A byte that is not UTF-8 becomes U+FFFD.
std::string QuoteJson(std::string_view text);

bool EqualsIgnoringCase(std::string_view a, std::string_view b);

// The shortest text that reads back the same, or NaN, Infinity or -Infinity.
std::string FormatFloat(double number);
std::string FormatFloat(float number);

// "512 B", "1.5 MiB".
std::string FormatBytes(std::uint64_t bytes);

std::string ToHex(std::string_view bytes);

// "; did you mean Position?" if a candidate is close to `name`, else nothing.
std::string Suggest(std::string_view name, std::span<const std::string_view> candidates);

}  // namespace orrery::internal

#include "syntax/source.h"

#include <algorithm>

#include "orrery/internal/text.h"

namespace orrery::internal {
namespace {

// How much of a long line is shown on each side of where the span begins.
constexpr std::size_t kContextBytes = 60;

bool ContinuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

std::string Shown(std::string_view text) {
  std::string spaced(text);
  std::replace(spaced.begin(), spaced.end(), '\t', ' ');
  return Printable(spaced);
}

std::size_t Width(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), ContinuesCharacter);
}

}  // namespace

absl::Status Source::Pointing(Span span, const absl::Status& status) const {
  const Reason reason = ReasonOf(status);
  const std::string message = MessageOf(status);
  if (text_.empty() || message.ends_with('^') || reason == Reason::kDeadlineExceeded ||
      reason == Reason::kCancelled) {
    return status;
  }
  const std::size_t begin = std::min<std::size_t>(span.begin, text_.size());
  const std::size_t line_begin = begin == 0 ? 0 : text_.rfind('\n', begin - 1) + 1;
  const std::size_t line_end = std::min(text_.find_first_of("\r\n", begin), text_.size());
  std::size_t first = begin - std::min(begin - line_begin, kContextBytes);
  std::size_t last = std::min(line_end, begin + kContextBytes);
  while (first < begin && ContinuesCharacter(text_[first])) ++first;
  while (last > begin && last < line_end && ContinuesCharacter(text_[last])) --last;
  const std::size_t end = std::clamp<std::size_t>(span.end, begin, last);

  const std::string before =
      (first > line_begin ? "..." : "") + Shown(text_.substr(first, begin - first));
  const std::string marked = Shown(text_.substr(begin, end - begin));
  const std::string after = Shown(text_.substr(end, last - end)) + (last < line_end ? "..." : "");
  const bool many_lines = text_.find('\n') < text_.find_last_not_of("\r\n");
  const auto line = 1 + std::count(text_.begin(), text_.begin() + line_begin, '\n');
  return Reword(status, Cat(many_lines ? Cat("line ", line, ": ") : "", message, "\n  ", before,
                            marked, after, "\n  ", std::string(Width(before), ' '),
                            std::string(std::max<std::size_t>(1, Width(marked)), '^')));
}

}  // namespace orrery::internal

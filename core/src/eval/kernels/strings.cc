// Positions and lengths count characters, from 1. Letter case is ASCII's alone, since Unicode's
// tables change between versions and results must not.

#include <algorithm>
#include <cstring>

#include "absl/strings/ascii.h"

#include "eval/evaluator.h"
#include "eval/kernels.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"

namespace orrery::internal::kernels {
namespace {

using Text = std::string_view;

bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

std::int64_t CountCharacters(Text text) {
  return std::count_if(text.begin(), text.end(), StartsCharacter);
}

// The byte offset after the first `count` characters.
std::size_t Skip(Text text, Wide count) {
  std::size_t at = 0;
  for (; count > 0 && at < text.size(); --count) {
    for (++at; at < text.size() && !StartsCharacter(text[at]);) ++at;
  }
  return at;
}

// In linear time, which string_view::find doesn't promise.
std::size_t Find(Text text, Text wanted) {
  if (wanted.empty()) return 0;
  if (text.empty()) return Text::npos;
  const void* found = memmem(text.data(), text.size(), wanted.data(), wanted.size());
  return found == nullptr ? Text::npos : static_cast<const char*>(found) - text.data();
}

// Calls `fn(text, row)` for the rows that count, with the first argument's text.
template <class Out, class F>
void EachText(Call& call, F fn) {
  const Text* in = call.In<Text>(0);
  Out* out = call.Out<Out>();
  for (std::size_t i = 0; i < call.count(); ++i) {
    Spend(in[i].size());
    out[i] = call.Counts(i) ? fn(in[i], i) : Out();
  }
}

void CheckLength(Call& call, std::size_t row, Wide bytes) {
  if (bytes > Wide{kMaxTextBytes}) {
    call.Reject(row, Reason::kLimitExceeded, "the result would be longer than ",
                FormatBytes(kMaxTextBytes));
  }
}

// On a mismatch, the last % takes one more character and the rest is tried again.
bool Matches(Text text, Text pattern) {
  std::size_t t = 0;
  std::size_t p = 0;
  std::size_t retry_t = 0;
  std::size_t retry_p = Text::npos;
  while (t < text.size()) {
    Spend(1);
    const bool more = p < pattern.size();
    const std::size_t escape = more && pattern[p] == '\\' && p + 1 < pattern.size() ? 1 : 0;
    if (more && pattern[p] == '%') {
      retry_p = ++p;
      retry_t = t;
    } else if (more && pattern[p] == '_') {
      t += Skip(text.substr(t), 1);
      ++p;
    } else if (more && pattern[p + escape] == text[t]) {
      p += escape + 1;
      ++t;
    } else if (retry_p != Text::npos) {
      t = retry_t += Skip(text.substr(retry_t), 1);
      p = retry_p;
    } else {
      return false;
    }
  }
  Spend(pattern.size());
  return pattern.find_first_not_of('%', p) == Text::npos;
}

void TrimEnds(Call& call, bool left, bool right) {
  EachText<Text>(call, [&](Text text, std::size_t i) {
    const Text unwanted = call.arguments() > 1 ? call.In<Text>(1)[i] : " ";
    const auto goes = [&](Text character) {
      Spend(unwanted.size());
      return Find(unwanted, character) != Text::npos;
    };
    while (left && !text.empty() && goes(text.substr(0, Skip(text, 1)))) {
      text.remove_prefix(Skip(text, 1));
    }
    while (right && !text.empty()) {
      std::size_t last = text.size() - 1;
      while (last > 0 && !StartsCharacter(text[last])) --last;
      if (!goes(text.substr(last))) break;
      text = text.substr(0, last);
    }
    return text;
  });
}

}  // namespace

void Concat(Call& call) {
  EachText<Text>(call, [&](Text text, std::size_t i) {
    CheckLength(call, i, text.size() + call.In<Text>(1)[i].size());
    return call.evaluator().Keep(Cat(text, call.In<Text>(1)[i]));
  });
}

void Like(Call& call) {
  EachText<Flag>(call,
                 [&](Text text, std::size_t i) { return Matches(text, call.In<Text>(1)[i]); });
}

void Unescape(Call& call) {
  EachText<Text>(call, [&](Text rest, std::size_t i) {
    const Text escape = call.In<Text>(1)[i];
    if (Skip(escape, 1) < escape.size())
      call.Reject(i, Reason::kInvalidValue, "ESCAPE takes one character, or none");
    std::string pattern;
    while (!rest.empty()) {
      const bool escaped = !escape.empty() && rest.starts_with(escape);
      if (escaped && rest.size() == escape.size())
        call.Reject(i, Reason::kInvalidValue, "a pattern can't end with its ESCAPE character");
      if (escaped) rest.remove_prefix(escape.size());
      if (escaped || rest[0] == '\\') pattern += '\\';
      pattern += rest[0];
      rest.remove_prefix(1);
    }
    return call.evaluator().Keep(std::move(pattern));
  });
}

void Length(Call& call) {
  EachText<std::int64_t>(call, [&](Text text, std::size_t) {
    return call.lane(0) == Lane::kBytes ? std::ssize(text) : CountCharacters(text);
  });
}

void Lower(Call& call) {
  EachText<Text>(call, [&](Text text, std::size_t) {
    return call.evaluator().Keep(absl::AsciiStrToLower(ForAbseil(text)));
  });
}

void Upper(Call& call) {
  EachText<Text>(call, [&](Text text, std::size_t) {
    return call.evaluator().Keep(absl::AsciiStrToUpper(ForAbseil(text)));
  });
}

void Substr(Call& call) {
  EachText<Text>(call, [&](Text text, std::size_t i) {
    const Wide before = call.Integer(1, i) - 1;
    if (call.arguments() > 2) {
      if (call.Integer(2, i) < 0)
        call.Reject(i, Reason::kInvalidValue, "a length can't be negative");
      text = text.substr(0, Skip(text, before + call.Integer(2, i)));
    }
    return text.substr(Skip(text, before));
  });
}

void Left(Call& call) {
  EachText<Text>(call, [&](Text text, std::size_t i) {
    const Wide count = call.Integer(1, i);
    return text.substr(0, Skip(text, count < 0 ? CountCharacters(text) + count : count));
  });
}

void Right(Call& call) {
  EachText<Text>(call, [&](Text text, std::size_t i) {
    const Wide count = call.Integer(1, i);
    return text.substr(Skip(text, count < 0 ? -count : CountCharacters(text) - count));
  });
}

void Trim(Call& call) { TrimEnds(call, true, true); }
void LeftTrim(Call& call) { TrimEnds(call, true, false); }
void RightTrim(Call& call) { TrimEnds(call, false, true); }

void Replace(Call& call) {
  EachText<Text>(call, [&](Text text, std::size_t i) {
    const Text from = call.In<Text>(1)[i];
    if (from.empty()) return text;
    std::string result;
    for (std::size_t at = 0; (at = Find(text, from)) != Text::npos;) {
      Spend(16);
      (result += text.substr(0, at)) += call.In<Text>(2)[i];
      text.remove_prefix(at + from.size());
      CheckLength(call, i, result.size());
    }
    CheckLength(call, i, result.size() + text.size());
    return call.evaluator().Keep(std::move(result += text));
  });
}

void RepeatText(Call& call) {
  EachText<Text>(call, [&](Text text, std::size_t i) {
    const Wide bytes = std::max<Wide>(call.Integer(1, i), 0) * static_cast<Wide>(text.size());
    CheckLength(call, i, bytes);
    const auto size = static_cast<std::size_t>(bytes);
    std::string result;
    result.reserve(size);
    result = text.substr(0, size);
    while (result.size() < size) result.append(result, 0, size - result.size());
    return call.evaluator().Keep(std::move(result));
  });
}

void Strpos(Call& call) {
  EachText<std::int64_t>(call, [&](Text text, std::size_t i) {
    const std::size_t at = Find(text, call.In<Text>(1)[i]);
    return at == Text::npos ? 0 : CountCharacters(text.substr(0, at)) + 1;
  });
}

void StartsWith(Call& call) {
  EachText<Flag>(call,
                 [&](Text text, std::size_t i) { return text.starts_with(call.In<Text>(1)[i]); });
}

void EndsWith(Call& call) {
  EachText<Flag>(call,
                 [&](Text text, std::size_t i) { return text.ends_with(call.In<Text>(1)[i]); });
}

}  // namespace orrery::internal::kernels

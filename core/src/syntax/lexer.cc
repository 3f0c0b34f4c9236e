#include "syntax/lexer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"

#include "orrery/entity.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/text.h"

namespace orrery::internal {
namespace {

using Kind = Token::Kind;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool InWord(char c) { return absl::ascii_isalnum(c) || c == '_' || (c & 0x80) != 0; }

}  // namespace

Lexer::Lexer(Source source) : source_(source), text_(source.text()) {
  while (at_ < text_.size()) {
    const std::size_t length = CharacterLength(text_.substr(at_));
    at_ += std::max<std::size_t>(length, 1);
    if (length == 0) source_.Fail(From(at_ - 1), Reason::kSyntax, "statements must be UTF-8");
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  at_ = text_.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
}

Token Lexer::Next() {
  Spend(256);
  const std::size_t previous_end = at_;
  SkipBlanksAndComments();
  Token token;
  if (at_ == text_.size()) {
    token.span = {From(previous_end).begin, From(previous_end).begin};
    return token;
  }
  const std::size_t begin = at_;
  token.kind = Read(token.text);
  token.span = From(begin);
  return token;
}

void Lexer::SkipBlanksAndComments() {
  while (true) {
    if (absl::ascii_isspace(Peek())) {
      ++at_;
    } else if (Peek() == '-' && Peek(1) == '-') {
      at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
    } else if (Peek() == '/' && Peek(1) == '*') {
      SkipBlockComment();
    } else {
      return;
    }
  }
}

// Block comments nest, as in PostgreSQL.
void Lexer::SkipBlockComment() {
  const auto begin = static_cast<std::uint32_t>(at_);
  std::size_t depth = 0;
  do {
    if (at_ >= text_.size())
      source_.Fail({begin, begin + 2}, Reason::kSyntax, "this comment is never closed");
    const bool opens = Peek() == '/' && Peek(1) == '*';
    const bool closes = Peek() == '*' && Peek(1) == '/';
    depth = opens ? depth + 1 : closes ? depth - 1 : depth;
    at_ += opens || closes ? 2 : 1;
  } while (depth > 0);
}

Kind Lexer::Read(std::string& text) {
  const char first = Peek();
  if (IsDigit(first) || (first == '.' && IsDigit(Peek(1)))) return ReadNumber(text);
  if (first == '$' || first == '@') return ReadReference(text);
  if ((first == 'x' || first == 'X') && Peek(1) == '\'') {
    text = ReadHex();
    return Kind::kBytes;
  }
  if (first == '\'' || first == '"') {
    text = ReadQuoted();
    return first == '"' ? Kind::kQuotedName : Kind::kString;
  }
  text = InWord(first) ? ReadWord() : ReadSymbol();
  return InWord(first) ? Kind::kWord : Kind::kSymbol;
}

Kind Lexer::ReadNumber(std::string& text) {
  const std::size_t begin = at_;
  const auto digits = [&] {
    while (IsDigit(Peek()) || (Peek() == '_' && IsDigit(Peek(1)))) {
      if (text_[at_++] != '_') text += text_[at_ - 1];
    }
  };
  Kind kind = Kind::kInteger;
  digits();
  if (Peek() == '.') {
    kind = Kind::kFloat;
    text += text_[at_++];
    digits();
  }
  const std::size_t sign = Peek(1) == '+' || Peek(1) == '-' ? 1 : 0;
  if ((Peek() == 'e' || Peek() == 'E') && IsDigit(Peek(1 + sign))) {
    kind = Kind::kFloat;
    text += text_.substr(at_, 1 + sign);
    at_ += 1 + sign;
    digits();
  }
  if (InWord(Peek())) {
    text += ReadWord();
    source_.Fail(From(begin), Reason::kSyntax, Excerpt(text), " is not a number",
                 Entity::Parse(text).has_value() ? "; an entity is written @" + text : "");
  }
  return kind;
}

Kind Lexer::ReadReference(std::string& text) {
  const std::size_t begin = at_;
  const bool parameter = text_[at_++] == '$';
  const bool quoted = Peek() == '"' || Peek() == '\'';
  text = quoted ? ReadQuoted() : ReadWord();
  if (text.empty()) {
    source_.Fail(
        From(begin), Reason::kSyntax,
        parameter ? "expected a parameter's name after $" : "expected a name or handle after @");
  }
  if (parameter) return Kind::kParameter;
  return !quoted && Entity::Parse(text).has_value() ? Kind::kHandle : Kind::kEntityName;
}

std::string Lexer::ReadWord() {
  const std::size_t begin = at_;
  while (InWord(Peek())) ++at_;
  return std::string(text_.substr(begin, at_ - begin));
}

std::string Lexer::ReadQuoted() {
  const std::size_t begin = at_;
  const char quote = text_[at_++];
  std::string text;
  while (true) {
    const std::size_t close = text_.find(quote, at_);
    if (close == std::string_view::npos) {
      at_ = begin + 1;
      source_.Fail(From(begin), Reason::kSyntax, "this quote is never closed");
    }
    text += text_.substr(at_, close - at_);
    at_ = close + 1;
    if (Peek() != quote) return text;
    text += text_[at_++];
  }
}

std::string Lexer::ReadHex() {
  const std::size_t begin = at_++;
  const std::string hex = ReadQuoted();
  if (hex.size() % 2 != 0 || !std::all_of(hex.begin(), hex.end(), absl::ascii_isxdigit)) {
    source_.Fail(From(begin), Reason::kSyntax, "bytes are written as pairs of hex digits");
  }
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  }
  return bytes;
}

std::string Lexer::ReadSymbol() {
  for (const std::string_view symbol : {"->", "<=", ">=", "<>", "!=", "||=", "||", "::", "<<", ">>",
                                        "+=", "-=", "*=", "/=", "%=", "&=", "|="}) {
    if (text_.substr(at_, symbol.size()) == symbol) {
      at_ += symbol.size();
      return std::string(symbol == "<>" ? "!=" : symbol);
    }
  }
  std::string symbol(1, text_[at_++]);
  if (std::string_view("()[]{},;:.?+-*/%^=<>&|").find(symbol) == std::string_view::npos) {
    source_.Fail(From(at_ - 1), Reason::kSyntax, "unexpected character ", Printable(symbol));
  }
  return symbol;
}

}  // namespace orrery::internal

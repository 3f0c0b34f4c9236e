#pragma once

#include <cstddef>
#include <string>

#include "syntax/source.h"

namespace orrery::internal {

struct Token {
  enum class Kind : std::uint8_t {
    kEnd,
    kWord,  // A keyword or a name: only the grammar tells them apart.
    kQuotedName,
    kInteger,
    kFloat,
    kString,
    kBytes,
    kParameter,
    kHandle,      // @12v3
    kEntityName,  // @base
    kSymbol,
  };

  Kind kind = Kind::kEnd;
  Span span;
  std::string text;  // Without quotes, escapes and the leading $ or @.
};

// Splits a script into tokens, one at a time. Fails with kSyntax.
class Lexer {
 public:
  explicit Lexer(Source source);

  Token Next();

 private:
  char Peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  Span From(std::size_t begin) const {
    return {static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(at_)};
  }

  void SkipBlanksAndComments();
  void SkipBlockComment();
  Token::Kind Read(std::string& text);
  Token::Kind ReadNumber(std::string& text);
  Token::Kind ReadReference(std::string& text);
  std::string ReadWord();
  std::string ReadQuoted();
  std::string ReadHex();
  std::string ReadSymbol();

  Source source_;
  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace orrery::internal

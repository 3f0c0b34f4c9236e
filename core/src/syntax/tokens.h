#pragma once

#include <cstddef>
#include <deque>
#include <string_view>

#include "orrery/internal/memory.h"
#include "syntax/ast.h"
#include "syntax/lexer.h"

namespace orrery::internal {

// A place where a script may name a component.
struct Mention {
  enum class Kind : std::uint8_t {
    kComponent,
    kWord,   // A path of one word, which could also be an alias or a built-in value.
    kAlias,  // After AS.
  };

  Kind kind;
  ast::Name name;
  ast::Name field = {};
};

// The tokens that a parser has yet to consume. `what` is always a symbol, or a keyword in capitals.
class Tokens {
 public:
  explicit Tokens(Source source) : source_(source), lexer_(source) {}

  const Source& source() const { return source_; }
  // Roughly the size of the syntax tree for the tokens consumed so far.
  MemoryCharge& memory() { return memory_; }

  // From now on, parsers append each Mention to this list.
  void NoteMentions(std::vector<Mention>& mentions) { mentions_ = &mentions; }
  std::vector<Mention>* mentions() const { return mentions_; }

  const Token& Peek(std::size_t ahead = 0);
  Token Take();

  bool Is(std::string_view what, std::size_t ahead = 0);
  bool IsName(std::size_t ahead = 0);
  bool Accept(std::string_view what);
  void Expect(std::string_view what);

  // `noun` says what is wanted, such as "a component".
  ast::Name ExpectName(std::string_view noun);
  ast::Name ExpectFieldName();

  // From `begin` to the end of the last token that was taken.
  Span Since(std::uint32_t begin) const { return {begin, std::max(begin, taken_end_)}; }

  // Fails at the next token. A word that is close to one of `keywords` gets a suggestion.
  [[noreturn]] void Unexpected(std::string_view expected,
                               std::initializer_list<std::string_view> keywords = {});

 private:
  Source source_;
  Lexer lexer_;
  std::deque<Token> ahead_;
  MemoryCharge memory_;
  std::vector<Mention>* mentions_ = nullptr;
  std::uint32_t taken_end_ = 0;
};

}  // namespace orrery::internal

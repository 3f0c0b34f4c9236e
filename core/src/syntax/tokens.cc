#include "syntax/tokens.h"

#include "orrery/internal/text.h"

namespace orrery::internal {

using Kind = Token::Kind;

const Token& Tokens::Peek(std::size_t ahead) {
  while (ahead_.size() <= ahead) {
    ahead_.push_back(!ahead_.empty() && ahead_.back().kind == Kind::kEnd ? ahead_.back()
                                                                         : lexer_.Next());
  }
  return ahead_[ahead];
}

Token Tokens::Take() {
  if (Peek().kind == Kind::kEnd) return Peek();
  Token token = std::move(ahead_.front());
  ahead_.pop_front();
  taken_end_ = token.span.end;
  memory_.Gather(sizeof(ast::Expr) + token.text.size());
  return token;
}

bool Tokens::Is(std::string_view what, std::size_t ahead) {
  const Token& token = Peek(ahead);
  return (token.kind == Kind::kSymbol || token.kind == Kind::kWord) &&
         EqualsIgnoringCase(token.text, what);
}

bool Tokens::IsName(std::size_t ahead) {
  return Peek(ahead).kind == Kind::kWord || Peek(ahead).kind == Kind::kQuotedName;
}

bool Tokens::Accept(std::string_view what) {
  if (!Is(what)) return false;
  Take();
  return true;
}

void Tokens::Expect(std::string_view what) {
  if (!Accept(what)) Unexpected(what.size() == 1 ? Cat("'", what, "'") : std::string(what));
}

ast::Name Tokens::ExpectName(std::string_view noun) {
  if (!IsName()) Unexpected(noun);
  Token token = Take();
  if (token.text.empty()) source_.Fail(token.span, Reason::kSyntax, "a name can't be empty");
  return {std::move(token.text), token.span, token.kind == Kind::kQuotedName};
}

ast::Name Tokens::ExpectFieldName() {
  ast::Name name = ExpectName("a field");
  while (Accept(".")) name.text += "." + ExpectName("a field").text;
  name.span = Since(name.span.begin);
  return name;
}

void Tokens::Unexpected(std::string_view expected,
                        std::initializer_list<std::string_view> keywords) {
  const Token& token = Peek();
  const std::string found =
      token.kind == Kind::kEnd ? "the end" : Excerpt(source_.Text(token.span), 40);
  std::string hint = token.kind == Kind::kWord ? Suggest(token.text, keywords) : "";
  if (hint == Cat("; did you mean ", token.text, "?")) hint.clear();
  // Habits from SQL and C.
  static constexpr std::pair<std::string_view, const char*> kAdvice[] = {
      {"FROM", "; there is no FROM: a statement covers the entities that have its components"},
      {"SET", "; write UPDATE Position.x = 1"},
      {"INSERT", "; SPAWN makes entities"},
      {"DELETE", "; DESTROY ends entities, and REMOVE takes components away"},
      {"TABLE", "; a COMPONENT is the nearest thing"},
      {"=", "; one = compares"}};
  for (const auto& [word, advice] : kAdvice) {
    if (Is(word) && (word != "=" || expected == "a value")) hint = advice;
  }
  source_.Fail(token.span, Reason::kSyntax, "expected ", expected, ", but found ", found, hint);
}

}  // namespace orrery::internal

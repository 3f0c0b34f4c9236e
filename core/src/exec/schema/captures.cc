#include "exec/schema/captures.h"

#include <algorithm>
#include <map>

#include "orrery/internal/literals.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "syntax/lexer.h"

namespace orrery::internal {
namespace {

// Casts a number, which would otherwise adopt the other operand's type.
std::string TypedLiteral(const Value& value, ScalarType scalar) {
  const std::string literal = PrintableLiteral(value);
  if (!value.is_null() && !IsInteger(scalar) && !IsFloat(scalar)) return literal;
  return Cat(literal.starts_with('-') ? "(" + literal + ")" : literal,
             "::", FieldType{scalar}.ToString());
}

// The literals of the field or nested struct `member`, or of all fields if that is empty. Returns
// an empty string if there is no such member.
std::string Elements(const vm::ScriptVariable& variable, const std::string& member, bool& scalar) {
  const VariableType& type = variable.type;
  std::string list;
  std::size_t next = 0;
  for (const Operand::Part& part :
       type.parts.empty() ? std::vector<Operand::Part>(1) : type.parts) {
    const std::size_t first = std::exchange(next, next + std::max(1U, part.length));
    if (!member.empty() && part.field != member && !part.field.starts_with(member + ".")) continue;
    scalar = part.field == member && part.length == 0;
    for (std::size_t i = first; i < next; ++i)
      list += Cat(list.empty() ? "" : ", ", TypedLiteral(variable.values[i], type.scalars[i]));
  }
  return list;
}

}  // namespace

Parameters Captured(const std::vector<ast::Name>& used, const DefinitionContext& context) {
  Parameters parameters;
  for (const ast::Name& name : used) {
    if (context.variables.contains(name.text)) continue;
    if (const auto given = context.parameters.find(name.text); given != context.parameters.end())
      parameters.insert(*given);
  }
  return parameters;
}

std::string WithVariables(Span body, const std::vector<ast::Name>& used,
                          const DefinitionContext& context) {
  const std::string_view written = context.environment.source.Text(body);
  std::map<std::uint32_t, const vm::ScriptVariable*> by_offset;
  for (const ast::Name& name : used) {
    if (const auto found = context.variables.find(name.text); found != context.variables.end())
      by_offset[name.span.begin - body.begin] = &found->second;
  }
  std::string text;
  std::size_t copied = 0;
  Lexer lexer{Source(written)};
  for (Token token, before; !by_offset.empty() && (token = lexer.Next()).kind != Token::Kind::kEnd;
       before = token) {
    const auto found = by_offset.find(token.span.begin);
    if (found == by_offset.end()) continue;
    std::string member;
    std::uint32_t end = token.span.end;
    Lexer ahead = lexer;
    for (Token dot; (dot = ahead.Next()).kind == Token::Kind::kSymbol && dot.text == ".";) {
      const Token field = ahead.Next();
      member += (member.empty() ? "" : ".") + field.text;
      end = field.span.end;
    }
    bool scalar = false;
    const std::string list = Elements(*found->second, member, scalar);
    if (list.empty()) {
      context.environment.source.Fail({body.begin + token.span.begin, body.begin + end},
                                      Reason::kUnknownField, "$", Excerpt(token.text),
                                      " has no field named ", Excerpt(member));
    }
    const bool after_word = before.kind == Token::Kind::kWord;
    const auto follows = [&](const char* word) {
      return after_word && EqualsIgnoringCase(before.text, word);
    };
    // Add parentheses: IN takes a list, and after DESTROY a bare word such as NULL doesn't parse as
    // a value.
    const bool parenthesised = follows("IN") || (scalar && follows("DESTROY"));
    text += written.substr(copied, token.span.begin - copied);
    copied = end;
    if (after_word && before.span.end == token.span.begin) text += ' ';
    text += parenthesised ? "(" + list + ")" : scalar ? list : "[" + list + "]";
    Spend(list.size());
    if (text.size() > kMaxScriptBytes)
      Fail(Reason::kLimitExceeded, "with its variables, this is longer than ",
           FormatBytes(kMaxScriptBytes));
  }
  return text += written.substr(copied);
}

}  // namespace orrery::internal

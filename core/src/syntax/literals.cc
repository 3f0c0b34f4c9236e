#include "orrery/internal/literals.h"

#include <algorithm>

#include "orrery/internal/interrupt.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "syntax/lexer.h"

namespace orrery::internal {
namespace {

std::string List(const Value::Array& elements, std::string (*spell)(const Value&)) {
  std::string list;
  for (const Value& element : elements) list += (list.empty() ? "" : ", ") + spell(element);
  return list;
}

// A literal that keeps the parameter's type, and is safe beside any operator.
std::string Operand(const Value& value) {
  if (const auto* elements = value.If<Value::Array>()) return "[" + List(*elements, Operand) + "]";
  const std::string literal = PrintableLiteral(value);
  if (value.If<float>() != nullptr) return "CAST(" + literal + " AS f32)";
  const bool compound = literal.starts_with('-') || literal.starts_with("CAST");
  return compound ? "(" + literal + ")" : literal;
}

// A string that spells a handle counts, since it may be converted to one.
bool IsHandle(const Value& value) {
  if (const auto* elements = value.If<Value::Array>())
    return std::any_of(elements->begin(), elements->end(), IsHandle);
  const auto* text = value.If<std::string>();
  return value.If<Entity>() != nullptr || (text != nullptr && Entity::Parse(*text).has_value());
}

}  // namespace

bool NamesHandles(std::string_view statements, const Parameters& parameters) {
  Lexer lexer{Source(statements)};
  for (Token token; (token = lexer.Next()).kind != Token::Kind::kEnd;) {
    if (token.kind == Token::Kind::kHandle ||
        (token.kind == Token::Kind::kString && IsHandle(token.text)))
      return true;
  }
  return std::any_of(parameters.begin(), parameters.end(),
                     [](const auto& entry) { return IsHandle(entry.second); });
}

std::string PrintableLiteral(const Value& value) {
  if (const auto* elements = value.If<Value::Array>())
    return "[" + List(*elements, PrintableLiteral) + "]";
  const auto* text = value.If<std::string>();
  if (text == nullptr || Printable(*text) == *text) return value.ToString();
  return Cat("CAST(x'", ToHex(*text), "' AS string)");
}

std::string SignatureOf(const RoutineInfo& routine) {
  std::string list;
  for (const RoutineInfo::Argument& argument : routine.arguments) {
    const bool bare = IsReserved(argument.name);  // After $, a keyword needs no quotes.
    list += Cat(list.empty() ? "$" : ", $", bare ? argument.name : QuoteName(argument.name), " ",
                argument.type);
  }
  return Cat(QuoteName(routine.name), "(", list, ")");
}

std::string WithParameters(std::string_view statements, const Parameters& parameters) {
  Lexer lexer{Source(statements)};
  std::string text;
  std::size_t copied = 0;
  for (Token token, before; (token = lexer.Next()).kind != Token::Kind::kEnd; before = token) {
    // A `$name` that is not among the parameters is a variable.
    if (token.kind != Token::Kind::kParameter || !parameters.contains(token.text)) continue;
    const Value& value = parameters.at(token.text);
    const auto* elements = value.If<Value::Array>();
    text += statements.substr(copied, token.span.begin - copied);
    if (before.kind == Token::Kind::kWord && before.span.end == token.span.begin) text += ' ';
    if (before.kind != Token::Kind::kWord || !EqualsIgnoringCase(before.text, "IN")) {
      text += Operand(value);
    } else if (elements != nullptr && elements->empty()) {
      text += "(SELECT NULL WHERE false)";
    } else {
      text += "(" + List(elements != nullptr ? *elements : Value::Array{value}, Operand) + ")";
    }
    copied = token.span.end;
    CheckInterrupt();
    if (text.size() > kMaxScriptBytes)
      Fail(Reason::kLimitExceeded, "with its parameters, this is longer than ",
           FormatBytes(kMaxScriptBytes));
  }
  return text += statements.substr(copied);
}

}  // namespace orrery::internal

// Variables, branches, loops and calls.

#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "syntax/statement_parser.h"

namespace orrery::internal {

ast::Block StatementParser::Block() {
  if (around_.blocks == kMaxBlockNesting) {
    tokens_.source().Fail(tokens_.Peek().span, Reason::kLimitExceeded,
                          "blocks are nested more than ", kMaxBlockNesting, " deep");
  }
  tokens_.Expect("{");
  const DeclaredNames::Block scope(around_.variables);
  ++around_.blocks;
  ast::Block block = Statements(tokens_, around_);
  --around_.blocks;
  tokens_.Take();
  return block;
}

ast::Block StatementParser::LoopBody() {
  ++around_.loops;
  ast::Block body = Block();
  --around_.loops;
  return body;
}

ast::Declaration StatementParser::Declaration(Tokens& tokens) {
  if (tokens.Peek().kind != Token::Kind::kParameter) tokens.Unexpected("a variable, such as $a");
  Token token = tokens.Take();
  ast::Declaration declaration{{std::move(token.text), token.span}};
  if (!tokens.IsName()) return declaration;
  ast::Name type = tokens.ExpectName("a type");
  std::string text = type.text;
  const bool array = tokens.Accept("[");
  if (array) {
    if (tokens.Peek().kind != Token::Kind::kInteger) tokens.Unexpected("the array's length");
    text += "[" + tokens.Take().text + "]";
    tokens.Expect("]");
  }
  if (!type.quoted) declaration.type = FieldType::Parse(text);
  if (declaration.type.has_value()) return declaration;
  if (array) {
    tokens.source().Fail(tokens.Since(type.span.begin), Reason::kSyntax, "no type named ",
                         Excerpt(text));
  }
  if (tokens.mentions() != nullptr) tokens.mentions()->push_back({Mention::Kind::kComponent, type});
  declaration.component = std::move(type);
  return declaration;
}

void StatementParser::Declare(const ast::Name& variable) {
  if (around_.variables.Add(variable.text)) return;
  tokens_.source().Fail(variable.span, Reason::kInvalidStatement, "there is already a variable $",
                        Excerpt(variable.text), "; UPDATE changes it");
}

ast::Let StatementParser::Let() {
  ast::Let let;
  do {
    let.variables.push_back(Declaration(tokens_));
  } while (tokens_.Accept(","));
  tokens_.Expect("=");
  if (tokens_.Accept("SPAWN")) {
    let.spawn = std::make_unique<const ast::Spawn>(Spawn());
  } else {
    let.value = query_.Expression();
  }
  for (const ast::Declaration& variable : let.variables) Declare(variable.name);
  return let;
}

ast::If StatementParser::If() {
  ast::If choice;
  do {
    ast::ExprPtr condition = query_.Expression();
    choice.branches.push_back({std::move(condition), Block()});
    if (!tokens_.Accept("ELSE")) return choice;
  } while (tokens_.Accept("IF"));
  choice.branches.push_back({nullptr, Block()});
  return choice;
}

ast::Repeat StatementParser::Repeat() {
  if (tokens_.Is("{")) tokens_.Unexpected("how many rounds there may be at most");
  ast::Repeat repeat;
  repeat.count = query_.Expression();
  repeat.body = LoopBody();
  if (!tokens_.Accept("UNTIL")) return repeat;
  if (tokens_.Is("UNCHANGED") && AtEnd(1)) {
    repeat.unchanged = tokens_.Take().span;
  } else {
    repeat.until = query_.Expression();
  }
  return repeat;
}

ast::ForEach StatementParser::ForEach() {
  tokens_.Expect("EACH");
  if (tokens_.Peek().kind != Token::Kind::kParameter) tokens_.Unexpected("a variable, such as $a");
  Token token = tokens_.Take();
  const bool of_events = tokens_.Accept("IN");
  ast::ForEach each{{std::move(token.text), token.span},
                    of_events ? query_.Events() : query_.Entities(token.span),
                    {},
                    of_events};
  for (const ast::Name& used : query_.parameters()) {
    if (used.text != each.variable.text) continue;
    if (of_events) {
      tokens_.source().Fail(used.span, Reason::kInvalidStatement,
                            "the clauses of FOR EACH read each event as a SELECT does: as ",
                            Excerpt(each.rows.items[0].value->name.text), ", and not $",
                            Excerpt(used.text));
    }
    tokens_.source().Fail(used.span, Reason::kInvalidStatement,
                          "the clauses of FOR EACH read each entity as a SELECT does: as id, and "
                          "its components without $",
                          Excerpt(used.text), "->");
  }
  if (!tokens_.Is("{")) {
    tokens_.Unexpected("'{' or a clause of SELECT",
                       {"WITH", "WITHOUT", "WHERE", "SAMPLE", "ORDER", "LIMIT", "OFFSET"});
  }
  const DeclaredNames::Block scope(around_.variables);
  Declare(each.variable);
  each.body = LoopBody();
  return each;
}

ast::Jump StatementParser::LoopJump() {
  const bool breaks = tokens_.Is("BREAK");
  const Span word = tokens_.Take().span;
  if (around_.loops == 0) {
    tokens_.source().Fail(word, Reason::kInvalidStatement, breaks ? "BREAK" : "CONTINUE",
                          " stands only in a loop; RETURN ends the whole");
  }
  return breaks ? ast::Jump::kBreak : ast::Jump::kContinue;
}

ast::Call StatementParser::Call() {
  ast::Call call{tokens_.ExpectName("a procedure or a query"), {}};
  tokens_.Expect("(");
  if (tokens_.Accept(")")) return call;
  do {
    call.arguments.push_back(query_.Expression());
  } while (tokens_.Accept(","));
  tokens_.Expect(")");
  return call;
}

}  // namespace orrery::internal

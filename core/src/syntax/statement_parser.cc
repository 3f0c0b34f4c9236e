#include "syntax/statement_parser.h"

#include <algorithm>

#include "orrery/internal/text.h"
#include "syntax/schema_parser.h"

namespace orrery::internal {

ast::Block StatementParser::Statements(Tokens& tokens, Surroundings& around) {
  const bool braces = around.in_braces || around.blocks > 0;
  ast::Block statements;
  while (braces ? !tokens.Is("}") : tokens.Peek().kind != Token::Kind::kEnd) {
    if (tokens.Accept(";")) continue;
    if (tokens.Peek().kind == Token::Kind::kEnd) tokens.Unexpected("'}'");
    // Charge three times the size: a growing vector holds both its old and its doubled buffer.
    tokens.memory().Gather(3 * sizeof(ast::Statement));
    statements.push_back(StatementParser(tokens, around).Parse());
  }
  return statements;
}

ast::Statement StatementParser::Parse() {
  const Span first = tokens_.Peek().span;
  ExpectAllowed(first);
  const bool explained = tokens_.Accept("EXPLAIN");
  const auto unplanned = {"GRANT", "REVOKE", "CREATE", "ALTER",  "DROP",    "SHRINK",
                          "RESET", "LET",    "BREAK",  "RETURN", "CONTINUE"};
  if (explained && std::ranges::any_of(unplanned, [&](auto word) { return tokens_.Is(word); }))
    tokens_.Unexpected("a statement that covers entities");
  ast::Statement statement{{}, ParseBody(), explained};
  statement.span = tokens_.Since(first.begin);
  const bool has_block = statement.Is<ast::If, ast::Repeat, ast::ForEach>();
  const auto* routine = std::get_if<ast::CreateRoutine>(&statement.body);
  const bool has_body = statement.Is<ast::CreateSystem>() ||
                        (routine != nullptr && routine->object == ast::Object::kProcedure);
  if (!AtEnd() && !has_body &&
      !(has_block && tokens_.source().Text(statement.span).ends_with('}'))) {
    tokens_.Unexpected(statement.Is<ast::Select>() ? "';', the next clause, or AS before an alias"
                                                   : "';' or a clause that this statement takes",
                       {"WITH", "WITHOUT", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET",
                        "SAMPLE", "NAMED"});
  }
  statement.is_program = has_block || statement.Is<ast::Let, ast::Jump, ast::Call>() ||
                         names_entity_ || query_.met_variable();
  if (around_.owner != Surroundings::Owner::kScript) {
    around_.parameters.insert(around_.parameters.end(), query_.parameters().begin(),
                              query_.parameters().end());
  }
  return statement;
}

bool StatementParser::AtEnd(std::size_t ahead) {
  return tokens_.Is(";", ahead) || tokens_.Peek(ahead).kind == Token::Kind::kEnd ||
         ((around_.in_braces || around_.blocks > 0) && tokens_.Is("}", ahead));
}

void StatementParser::ExpectAllowed(Span word) {
  using enum Surroundings::Owner;
  if (around_.owner == kScript && around_.blocks == 0) return;
  const char* place = around_.owner == kSystem      ? "a system"
                      : around_.owner == kProcedure ? "a procedure"
                                                    : "a block";
  for (const char* keyword :
       {"CREATE", "ALTER", "DROP", "GRANT", "REVOKE", "REARRANGE", "SHRINK", "RESET", "EXPLAIN"}) {
    if (tokens_.Is(keyword))
      tokens_.source().Fail(word, Reason::kInvalidStatement, place,
                            " can have only what reads and writes values, and not ", keyword);
  }
  if (around_.owner == kSystem && tokens_.Is("SELECT")) {
    tokens_.source().Fail(word, Reason::kInvalidStatement,
                          "a system can have only statements that return no rows; EMIT an event, "
                          "use LET with a subquery, or read after the tick");
  }
}

StatementParser::Body StatementParser::ParseBody() {
  if (tokens_.Accept("SELECT")) return query_.Select();
  if (tokens_.Accept("SPAWN")) return Spawn();
  if (tokens_.Accept("EMIT")) return Emit();
  if (tokens_.Accept("UPDATE")) return Update();
  if (tokens_.Accept("ADD")) return Add();
  if (tokens_.Accept("REMOVE")) return Remove();
  if (tokens_.Is("DESTROY")) return Destroy();
  if (tokens_.Accept("REQUIRE")) return Require();
  if (tokens_.Accept("LET")) return Let();
  if (tokens_.Accept("IF")) return If();
  if (tokens_.Accept("REPEAT")) return Repeat();
  if (tokens_.Accept("FOR")) return ForEach();
  if (tokens_.Is("BREAK") || tokens_.Is("CONTINUE")) return LoopJump();
  if (tokens_.Accept("RETURN")) return ast::Jump::kReturn;
  if (tokens_.Accept("CALL")) return Call();
  if (tokens_.Accept("CREATE")) return SchemaParser(tokens_).Create();
  if (tokens_.Accept("ALTER")) return SchemaParser(tokens_).Alter();
  if (tokens_.Accept("DROP")) return SchemaParser(tokens_).Drop();
  if (tokens_.Accept("GRANT")) return SchemaParser(tokens_).Grant(true);
  if (tokens_.Accept("REVOKE")) return SchemaParser(tokens_).Grant(false);
  if (tokens_.Is("REARRANGE")) return Rearrange();
  if (tokens_.Accept("SHRINK")) return ast::Shrink();
  if (tokens_.Accept("RESET")) return ast::Reset();
  if (tokens_.Peek().kind == Token::Kind::kParameter)
    tokens_.Unexpected(Cat("a statement; LET makes a variable, and UPDATE $",
                           Excerpt(tokens_.Peek().text), "... changes it, or its entity"));
  if (tokens_.Is("WHILE")) tokens_.Unexpected("a statement; a loop is REPEAT n { ... } UNTIL ...");
  // Never suggest a destructive statement, such as DESTROY or DROP, for a typo.
  tokens_.Unexpected("a statement", {"SELECT", "SPAWN", "EMIT", "UPDATE", "ADD", "REQUIRE", "LET",
                                     "IF", "REPEAT", "FOR", "BREAK", "CONTINUE", "RETURN", "CALL",
                                     "CREATE", "ALTER", "REARRANGE", "SHRINK", "EXPLAIN"});
}

ast::Rearrange StatementParser::Rearrange() {
  auto id = std::make_unique<ast::Expr>();
  id->kind = ast::Expr::Kind::kPath;
  id->span = tokens_.Take().span;
  id->name = {"id", id->span};
  ast::Rearrange rearrange;
  rearrange.order.items.push_back({std::move(id), std::nullopt});
  rearrange.order.coverage = query_.Coverage();
  tokens_.Expect("BY");
  rearrange.order.order_by = query_.Order();
  return rearrange;
}

ast::Spawn StatementParser::Spawn() {
  ast::Spawn spawn;
  const auto at_for_each = [&](std::size_t ahead) {
    return tokens_.Is("FOR", ahead) && tokens_.Is("EACH", ahead + 1);
  };
  bool components = tokens_.IsName();
  if (!components && !AtEnd()) {
    spawn.count = query_.Expression();
    components = tokens_.Accept("OF");
  } else if (components) {
    // A component may be called Named.
    const bool named = tokens_.Is("NAMED") && !AtEnd(1) && !tokens_.Is("{", 1) &&
                       !tokens_.Is("=", 1) && !tokens_.Is(",", 1) && !tokens_.Is("NAMED", 1) &&
                       !at_for_each(1);
    components = !named && !at_for_each(0);
  }
  if (components) spawn.components = query_.Initializers();
  if (tokens_.Accept("NAMED")) spawn.name = query_.Expression();
  if (tokens_.Accept("FOR")) {
    tokens_.Expect("EACH");
    spawn.for_each = query_.Coverage();
  }
  if (spawn.name == nullptr && tokens_.Accept("NAMED")) spawn.name = query_.Expression();
  return spawn;
}

ast::Emit StatementParser::Emit() {
  std::vector<ast::Initializer> events = query_.Initializers();
  if (events.size() > 1)
    tokens_.source().Fail(events[1].component.span, Reason::kSyntax, "each event takes an EMIT");
  ast::Emit emit{std::move(events[0]), std::nullopt};
  if (tokens_.Accept("FOR")) {
    tokens_.Expect("EACH");
    emit.for_each = query_.Coverage();
  }
  return emit;
}

ast::Update StatementParser::Update() {
  if (tokens_.Is("SET") && tokens_.IsName(1)) tokens_.Unexpected("a field");
  ast::Update update;
  do {
    ast::ExprPtr target = query_.Operand();
    const ast::Expr& root = ast::RootOf(*target);
    names_entity_ |= root.kind == ast::Expr::Kind::kPath && !root.args.empty();
    const auto operators = {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "||="};
    if (std::ranges::none_of(operators, [&](auto symbol) { return tokens_.Is(symbol); }))
      tokens_.Unexpected("'='");
    Token op = tokens_.Take();
    op.text.pop_back();
    update.assignments.push_back({std::move(target), {op.text, op.span}, query_.Expression()});
  } while (tokens_.Accept(","));
  update.coverage = query_.Coverage();
  return update;
}

ast::Coverage StatementParser::CoverageOf(ast::ExprPtr entity) {
  ast::Coverage coverage = query_.Coverage();
  names_entity_ = entity != nullptr;
  coverage.entity = std::move(entity);
  return coverage;
}

ast::Add StatementParser::Add() {
  ast::Add add{query_.Initializers(), {}};
  add.coverage = CoverageOf(tokens_.Accept("TO") ? query_.Expression() : nullptr);
  return add;
}

ast::Remove StatementParser::Remove() {
  ast::Remove remove;
  do {
    remove.components.push_back(query_.Component());
  } while (tokens_.Accept(","));
  remove.coverage = CoverageOf(tokens_.Accept("FROM") ? query_.Expression() : nullptr);
  return remove;
}

ast::Destroy StatementParser::Destroy() {
  const Span word = tokens_.Take().span;
  const bool clause = tokens_.Is("WITH") || tokens_.Is("WITHOUT") || tokens_.Is("WHERE");
  if (!clause && !AtEnd() && (!tokens_.IsName() || tokens_.Is("(", 1) || tokens_.Is(".", 1)))
    return {CoverageOf(query_.Expression())};
  if (!clause && !tokens_.Accept("ALL")) {
    if (!AtEnd()) tokens_.Unexpected("WITH, WITHOUT, WHERE or ALL");
    tokens_.source().Fail(word, Reason::kSyntax,
                          "DESTROY needs WITH, WITHOUT or WHERE; to destroy every entity, say "
                          "DESTROY ALL");
  }
  return {query_.Coverage()};
}

ast::Require StatementParser::Require() {
  ast::Require require{query_.Expression(), nullptr};
  if (tokens_.Accept("ELSE")) require.message = query_.Expression();
  return require;
}

}  // namespace orrery::internal

#include "syntax/parser.h"

#include <algorithm>

#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "syntax/statement_parser.h"

namespace orrery::internal {
namespace {

using Owner = Surroundings::Owner;

std::shared_ptr<const ast::Script> ParseStatements(std::string text, Surroundings around) {
  if (text.size() > kMaxScriptBytes) {
    Fail(Reason::kLimitExceeded, "a script of ", FormatBytes(text.size()),
         " is longer than the limit of ", FormatBytes(kMaxScriptBytes));
  }
  auto script = std::make_shared<ast::Script>();
  script->text = std::move(text);
  Tokens tokens(script->source());
  script->statements = StatementParser::Statements(tokens, around);
  script->writes = std::ranges::any_of(script->statements,
                                       [](const ast::Statement& one) { return one.writes(); });
  script->changes_schema = std::ranges::any_of(script->statements, &ast::Statement::changes_schema);
  script->memory = std::move(tokens.memory());
  return script;
}

DeclaredNames NamesOf(std::span<const RoutineInfo::Argument> arguments) {
  DeclaredNames names;
  for (const RoutineInfo::Argument& argument : arguments) {
    if (!names.Add(argument.name)) Fail(Reason::kSyntax, "two arguments have one name");
  }
  return names;
}

std::shared_ptr<const ast::Script> ParseWhole(std::string text,
                                              std::span<const RoutineInfo::Argument> arguments,
                                              ast::ExprPtr (QueryParser::*parse)()) {
  auto script = std::make_shared<ast::Script>();
  script->text = std::move(text);
  Tokens tokens(script->source());
  const DeclaredNames variables = NamesOf(arguments);
  ast::ExprPtr value = (QueryParser(tokens, &variables).*parse)();
  if (tokens.Peek().kind != Token::Kind::kEnd) tokens.Unexpected("the end of the expression");
  script->statements.push_back({value->span, ast::Require{std::move(value), nullptr}});
  script->memory = std::move(tokens.memory());
  return script;
}

}  // namespace

std::shared_ptr<const ast::Script> ParseScript(std::string text) {
  return ParseStatements(std::move(text), {});
}

std::shared_ptr<const ast::Script> ParseSystem(std::string text) {
  return ParseStatements(std::move(text), {Owner::kSystem});
}

std::shared_ptr<const ast::Script> ParseProcedure(const RoutineInfo& procedure) {
  return ParseStatements(procedure.body,
                         {.owner = Owner::kProcedure, .variables = NamesOf(procedure.arguments)});
}

std::shared_ptr<const ast::Script> ParseExpression(
    std::string text, std::span<const RoutineInfo::Argument> arguments) {
  return ParseWhole(std::move(text), arguments, &QueryParser::Expression);
}

std::shared_ptr<const ast::Script> ParseQuery(const RoutineInfo& query) {
  return ParseWhole(query.body, query.arguments, &QueryParser::WholeSelect);
}

const ast::Expr& ExpressionOf(const ast::Script& script) {
  return *std::get<ast::Require>(script.statements.front().body).condition;
}

ast::Declaration ParseArgument(const RoutineInfo::Argument& argument) {
  const std::string text = "$a " + argument.type;
  Tokens tokens{Source(text)};
  ast::Declaration declaration = StatementParser::Declaration(tokens);
  if (!declaration.typed() || tokens.Peek().kind != Token::Kind::kEnd) tokens.Unexpected("a type");
  declaration.name = {argument.name, {}};
  if (declaration.component.has_value()) declaration.component->span = {};
  return declaration;
}

std::string SpellType(const ast::Declaration& declaration) {
  if (declaration.type.has_value()) return declaration.type->ToString();
  const std::string& name = declaration.component->text;
  return FieldType::Parse(name).has_value() ? Cat("\"", name, "\"") : QuoteName(name);
}

std::vector<Mention> MentionsIn(std::string_view text, Fragment fragment) {
  std::vector<Mention> mentions;
  const std::string closed = Cat(text, fragment == Fragment::kFieldValues ? "\n}" : "");
  Tokens tokens{Source(closed)};
  tokens.NoteMentions(mentions);
  if (fragment == Fragment::kExpression) QueryParser(tokens).Expression();
  if (fragment == Fragment::kFieldValues) QueryParser(tokens).FieldValues();
  if (Surroundings around; fragment == Fragment::kStatements)
    StatementParser::Statements(tokens, around);
  return mentions;
}

}  // namespace orrery::internal

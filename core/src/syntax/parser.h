#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "syntax/ast.h"
#include "syntax/tokens.h"

namespace orrery::internal {

// Fails with kSyntax or kLimitExceeded, and the error points into the text.
std::shared_ptr<const ast::Script> ParseScript(std::string text);

// These parse the body of a system or a procedure, without its braces.
std::shared_ptr<const ast::Script> ParseSystem(std::string text);
std::shared_ptr<const ast::Script> ParseProcedure(const RoutineInfo& procedure);

// One expression, as a script whose only statement is a REQUIRE.
std::shared_ptr<const ast::Script> ParseExpression(
    std::string text, std::span<const RoutineInfo::Argument> arguments = {});
// The same for the SELECT of a named query, as a subquery.
std::shared_ptr<const ast::Script> ParseQuery(const RoutineInfo& query);
const ast::Expr& ExpressionOf(const ast::Script& script);

// Convert between a stored argument and a parsed declaration. ParseArgument leaves spans empty.
ast::Declaration ParseArgument(const RoutineInfo::Argument& argument);
std::string SpellType(const ast::Declaration& declaration);

// The kinds of text that a world stores: statements (a system, a procedure or a query), an
// expression (a CHECK or a function), or field values (an initializer).
enum class Fragment { kStatements, kExpression, kFieldValues };

// In the order of the text.
std::vector<Mention> MentionsIn(std::string_view text, Fragment fragment);

}  // namespace orrery::internal

#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "syntax/ast.h"
#include "syntax/tokens.h"

namespace orrery::internal {

// Fails with kSyntax or kLimitExceeded, pointing at the place.
std::shared_ptr<const ast::Script> ParseScript(std::string text);

// One expression, as a script whose only statement is a REQUIRE.
std::shared_ptr<const ast::Script> ParseCondition(std::string text);

// What a world stores as text: a system, a CHECK, an initializer.
enum class Fragment { kStatements, kCondition, kFieldValues };

// In the order of the text.
std::vector<Mention> MentionsIn(std::string_view text, Fragment fragment);

}  // namespace orrery::internal

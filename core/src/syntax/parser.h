#pragma once

#include <memory>
#include <string>

#include "syntax/ast.h"

namespace orrery::internal {

// Fails with kSyntax or kLimitExceeded, pointing at the place.
std::shared_ptr<const ast::Script> ParseScript(std::string text);

}  // namespace orrery::internal

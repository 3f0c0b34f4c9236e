// What a definition keeps of the script that creates it.

#pragma once

#include <string>
#include <vector>

#include "exec/schema/definitions.h"

namespace orrery::internal {

// `used` has each `$name` of the definition's body that is not its own.

// The parameters among them.
Parameters Captured(const std::vector<ast::Name>& used, const DefinitionContext& context);

// The body, with the values of the script's variables in their places, as literals of their types.
std::string WithVariables(Span body, const std::vector<ast::Name>& used,
                          const DefinitionContext& context);

}  // namespace orrery::internal

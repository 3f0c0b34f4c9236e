// What a definition keeps of the script that creates it.

#pragma once

#include <string>
#include <vector>

#include "exec/schema/definitions.h"

namespace orrery::internal {

// `used` has each `$name` in the definition's body that the body doesn't declare.

// The values of the parameters in `used`.
Parameters Captured(const std::vector<ast::Name>& used, const DefinitionContext& context);

// The body, with the script's variables replaced by their values, as typed literals.
std::string WithVariables(Span body, const std::vector<ast::Name>& used,
                          const DefinitionContext& context);

}  // namespace orrery::internal

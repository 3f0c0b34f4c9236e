#pragma once

#include "bind/context.h"

namespace orrery::internal {

// A call of a world's function, or else of a built-in one.
Operand BindCall(BindContext& context, const ast::Expr& call, Scope& scope);

}  // namespace orrery::internal

// descendants(), ancestors(), reachable() and depth().

#pragma once

#include "bind/context.h"

namespace orrery::internal {

// `x IN descendants(...)`, ancestors() or reachable().
NodePtr BindRelated(BindContext& context, const ast::Expr& expr, Scope& scope);

Operand BindDepth(BindContext& context, const ast::Expr& call, Scope& scope);

}  // namespace orrery::internal
